"""Opens sessions with a user's servers, with their headers and a token that still works."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, TypeVar

from msgspec import json
from pydantic import BaseModel

from parley.accounts.vault import Sealed, Vault
from parley.core import clock
from parley.core.outbound import Outbound
from parley.tools.mcp.failures import NotAuthorized
from parley.tools.mcp.sdk import load_sdk
from parley.tools.mcp.tokens import Tokens
from parley.tools.settings import SavedServer, SettingsStore, ToolSettings

if TYPE_CHECKING:
    from parley.tools.mcp.session import Session

T = TypeVar("T")


class ServerAccess:
    def __init__(self, settings: SettingsStore, vault: Vault, outbound: Outbound) -> None:
        self.settings, self.outbound, self._vault = settings, outbound, vault

    async def seal(self, owner: str, server: SavedServer, secret: BaseModel | dict[str, str]) -> Sealed:
        plain = secret.model_dump_json().encode() if isinstance(secret, BaseModel) else json.encode(secret)
        return await self._vault.seal(plain, owner=owner, purpose=server.id)

    async def unseal(self, owner: str, server: SavedServer, sealed: Sealed) -> bytes:
        return await self._vault.open(sealed, owner=owner, purpose=server.id)

    async def headers(self, owner: str, server: SavedServer, *, rejected: bool = False) -> dict[str, str]:
        headers = (
            json.decode(await self.unseal(owner, server, server.headers), type=dict[str, str]) if server.headers else {}
        )
        if server.oauth:
            tokens = Tokens.model_validate_json(await self.unseal(owner, server, server.oauth))
            if rejected or (tokens.expires_at and tokens.expires_at < clock.now()):
                return await self._refreshed(owner, server, tokens)
            headers["authorization"] = f"Bearer {tokens.access_token}"
        return headers

    async def _refreshed(self, owner: str, server: SavedServer, tokens: Tokens) -> dict[str, str]:
        from parley.tools.mcp import oauth

        try:
            fresh = await oauth.refresh(self.outbound, tokens)
        except NotAuthorized:
            # A refresh token may be good only once, and another run may just have used it.
            current = (await self.settings.get(owner)).server(server.id)
            if current.oauth == server.oauth:
                raise
            server.oauth = current.oauth
            return await self.headers(owner, server)
        server.oauth = await self.seal(owner, server, fresh)

        async def save(settings: ToolSettings) -> None:
            settings.server(server.id).oauth = server.oauth

        await self.settings.change(owner, save)
        headers = await self.headers(owner, server.model_copy(update={"oauth": None}))
        return headers | {"authorization": f"Bearer {fresh.access_token}"}


class Link:
    """One session with a server, opened on first use and shared by the calls that follow."""

    def __init__(self, access: ServerAccess, owner: str, server: SavedServer, cleanup: AsyncExitStack) -> None:
        self._access, self._owner, self._server, self._cleanup = access, owner, server, cleanup
        self._session: Session | None = None
        self._opening = asyncio.Lock()

    async def use(self, work: Callable[["Session"], Awaitable[T]]) -> T:
        session = await self._open()
        try:
            return await work(session)
        except NotAuthorized:
            if self._server.oauth is None:
                raise
        return await work(await self._open(rejected=session))  # A 401 means that nothing ran.

    async def _open(self, rejected: "Session | None" = None) -> "Session":
        async with self._opening:
            if self._session is None or self._session is rejected:
                await load_sdk()
                from parley.tools.mcp.session import Session

                headers = await self._access.headers(self._owner, self._server, rejected=rejected is not None)
                self._session = Session(self._access.outbound, self._server.url, headers, self._server.mode)
                self._cleanup.push_async_callback(self._session.close)
            return self._session
