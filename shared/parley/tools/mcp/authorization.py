"""Authorizes Parley with a server that wants OAuth.

The user's own client receives the redirect and hands in the code with its bearer token. So nobody can be tricked, by
a link, into connecting their account at the server to someone else's Parley.
"""

import hmac
from typing import Annotated

from pydantic import Field, StringConstraints

from parley.core import clock
from parley.core.errors import InvalidRequest
from parley.core.schemas import Input, Secret
from parley.tools.mcp.access import ServerAccess
from parley.tools.mcp.failures import McpFailure, NotAuthorized
from parley.tools.mcp.sdk import load_sdk
from parley.tools.mcp.service import McpServers
from parley.tools.mcp.tokens import Authorizing
from parley.tools.settings import SavedServer, ToolSettings


class BeginAuthorization(Input):
    redirect_uri: Annotated[str, StringConstraints(pattern=r"^[A-Za-z][\w+.-]*:[!-~]+$", max_length=2000)] = Field(
        description="A page or app of yours, which will receive `code` and `state`."
    )
    client_id: Secret | None = Field(default=None, description="For a server that does not register clients itself.")
    client_secret: Secret | None = None


class CompleteAuthorization(Input):
    code: Secret
    state: Secret
    iss: Secret | None = Field(default=None, description="Pass it on if the redirect had one.")


class Authorizer:
    def __init__(self, servers: McpServers, access: ServerAccess) -> None:
        self._servers, self._access = servers, access

    async def begin(self, owner: str, server_id: str, request: BeginAuthorization) -> str:
        server = (await self._access.settings.get(owner)).server(server_id)
        refusal = (await self._servers.discover(owner, server.model_copy(update={"oauth": None}))).failure
        await load_sdk()
        from parley.tools.mcp import oauth

        challenge = refusal.challenge if isinstance(refusal, NotAuthorized) else ""
        url, begun = await oauth.begin(
            self._access.outbound, server.url, challenge, request.redirect_uri, request.client_id, request.client_secret
        )
        sealed = await self._access.seal(owner, server, begun)

        async def edit(settings: ToolSettings) -> None:
            settings.server(server_id).authorizing = sealed

        await self._access.settings.change(owner, edit)
        return url

    async def complete(self, owner: str, server_id: str, answer: CompleteAuthorization) -> SavedServer:
        server = (await self._access.settings.get(owner)).server(server_id)
        begun = await self._begun(owner, server, answer)
        await load_sdk()
        from parley.tools.mcp import oauth

        try:
            tokens = await oauth.complete(self._access.outbound, begun, answer.code)
        except NotAuthorized:
            raise McpFailure("The authorization server refused the code. Begin the authorization again.") from None
        sealed = await self._access.seal(owner, server, tokens)

        async def edit(settings: ToolSettings) -> None:
            saved = settings.server(server_id)
            saved.oauth, saved.authorizing = sealed, None

        await self._access.settings.change(owner, edit)
        return await self._servers.refresh(owner, server_id)

    async def _begun(self, owner: str, server: SavedServer, answer: CompleteAuthorization) -> Authorizing:
        if server.authorizing:
            begun = Authorizing.model_validate_json(await self._access.unseal(owner, server, server.authorizing))
            same_issuer = answer.iss is None or answer.iss.rstrip("/") == begun.client.issuer.rstrip("/")
            if hmac.compare_digest(begun.state, answer.state) and same_issuer and clock.now() < begun.expires_at:
                return begun
        raise InvalidRequest(
            "state: this is not the authorization that was last begun, or it has expired. Begin again."
        )
