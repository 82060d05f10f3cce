"""Adding, refreshing and removing MCP servers. Discovery happens here, and never at the start of a turn."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, StringConstraints

from parley.backends.due import Due
from parley.backends.store import Change, Store
from parley.core import clock, limits
from parley.core.errors import InvalidRequest, NotFound, ParleyError, Unavailable, WrongState
from parley.core.ids import new_id
from parley.core.schemas import Input, Secret
from parley.tools.mcp.access import Link, ServerAccess
from parley.tools.mcp.failures import McpFailure, NotAuthorized
from parley.tools.mcp.listing import ListedTool, Listing, listed, mark_changes
from parley.tools.settings import SavedServer, ToolSettings

if TYPE_CHECKING:
    from parley.tools.mcp.session import Session

REFRESH_SERVER = "refresh_mcp_server"
DROP_LISTING = "drop_listing"
_STALE_SECONDS = 24 * 3600
_DISCOVERY_SECONDS = 40
_OLD_LISTING_SECONDS = 30 * 24 * 3600
"""A run that began with a listing may go on waiting for approvals after it has been replaced."""

HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,100}$", to_lower=True)]
Headers = Annotated[dict[HeaderName, Secret], Field(max_length=10, description="Kept in the vault, and never shown.")]


class NewServer(Input):
    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9]+([_-][A-Za-z0-9]+)*$", max_length=32)] = Field(
        description="Starts each of its tools' names. Letters and digits, with single - or _ between them."
    )
    url: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
    headers: Headers | None = None


class ServerUpdate(Input):
    headers: Headers


@dataclass
class _Discovery:
    tools: list[ListedTool] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    mode: str = "auto"
    failure: ParleyError | None = None


class McpServers:
    def __init__(self, store: Store, access: ServerAccess) -> None:
        self._store, self._access, self._settings = store, access, access.settings

    async def add(self, owner: str, new: NewServer) -> SavedServer:
        """A server that wants OAuth is saved, to be authorized next. One that cannot be reached is not saved."""
        await self._access.outbound.vet(new.url)
        server = SavedServer(id=new_id("mcp"), name=new.name, url=new.url)
        _check_room(await self._settings.get(owner), server)
        await self._set_headers(owner, server, new.headers or {})
        found = await self.discover(owner, server)
        if found.failure and (new.headers or not isinstance(found.failure, NotAuthorized)):
            raise found.failure

        async def edit(settings: ToolSettings) -> list[Change]:
            _check_room(settings, server)
            saved = settings.servers[server.id] = server.model_copy()
            return [_refresh_due(owner, server.id), *await self._record(owner, saved, found)]

        return (await self._settings.change(owner, edit)).server(server.id)

    async def update(self, owner: str, server_id: str, update: ServerUpdate) -> SavedServer:
        async def edit(settings: ToolSettings) -> None:
            await self._set_headers(owner, settings.server(server_id), update.headers)

        await self._settings.change(owner, edit)
        return await self.refresh(owner, server_id)

    async def refresh(self, owner: str, server_id: str) -> SavedServer:
        """If the server fails, its status says so, and its last tools stay."""
        found = await self.discover(owner, (await self._settings.get(owner)).server(server_id))

        async def edit(settings: ToolSettings) -> list[Change]:
            return await self._record(owner, settings.server(server_id), found)

        return (await self._settings.change(owner, edit)).server(server_id)

    async def review(self, owner: str, server_id: str, listing_id: str) -> SavedServer:
        async def edit(settings: ToolSettings) -> list[Change]:
            server = settings.server(server_id)
            former = await self.listing(owner, server)
            if former is None or former.id != listing_id:
                raise WrongState("The server's tools have changed again. Read them, and review the new listing_id.")
            tools = [tool.model_copy(update={"reviewed": True}) for tool in former.tools]
            return _relist(owner, server, former, tools, former.skipped)

        return (await self._settings.change(owner, edit)).server(server_id)

    async def remove(self, owner: str, server_id: str) -> None:
        async def edit(settings: ToolSettings) -> list[Change]:
            listing = await self.listing(owner, settings.server(server_id))
            del settings.servers[server_id]
            return [_refresh_due(owner, server_id).removal(), *([listing.removal()] if listing else [])]

        await self._settings.change(owner, edit)

    async def listing(self, owner: str, server: SavedServer) -> Listing | None:
        return await self._store.get(Listing, Listing.key_of(owner, server.listing_id)) if server.listing_id else None

    async def refresh_when_stale(self, due: Due) -> datetime | None:
        try:
            await self.refresh(due.owner, due.target)
        except NotFound:
            return None
        return clock.after(_STALE_SECONDS)

    async def drop_listing(self, due: Due) -> None:
        if listing := await self._store.get(Listing, Listing.key_of(due.owner, due.target)):
            await self._store.commit(listing.removal())

    async def discover(self, owner: str, server: SavedServer) -> _Discovery:
        async def ask(session: "Session") -> _Discovery:
            tools, skipped = await asyncio.to_thread(listed, server.name, await session.list_tools())
            return _Discovery(tools, skipped, await session.mode())

        try:
            async with AsyncExitStack() as cleanup, asyncio.timeout(_DISCOVERY_SECONDS):
                return await Link(self._access, owner, server.model_copy(update={"mode": "auto"}), cleanup).use(ask)
        except TimeoutError:
            return _Discovery(failure=McpFailure(f"The MCP server did not list its tools in {_DISCOVERY_SECONDS} s."))
        except Unavailable:
            raise  # The fault is ours, and says nothing of the server.
        except ParleyError as failure:
            return _Discovery(failure=failure)

    async def _record(self, owner: str, server: SavedServer, found: _Discovery) -> list[Change]:
        if found.failure:
            server.status = "needs_authorization" if isinstance(found.failure, NotAuthorized) else "unreachable"
            server.problem = found.failure.message
            return []
        server.status, server.problem, server.mode, server.discovered_at = "ready", None, found.mode, clock.now()
        former, tools = await self.listing(owner, server), [tool.model_copy() for tool in found.tools]
        if former:
            mark_changes(tools, former)
        return _relist(owner, server, former, tools, found.skipped)

    async def _set_headers(self, owner: str, server: SavedServer, headers: dict[str, str]) -> None:
        if reserved := headers.keys() & {"host", "content-length", "content-type", "transfer-encoding", "connection"}:
            raise InvalidRequest(f"headers: Parley sets {min(reserved)} itself.")
        server.header_names = sorted(headers)
        server.headers = await self._access.seal(owner, server, headers) if headers else None


def _relist(
    owner: str, server: SavedServer, former: Listing | None, tools: list[ListedTool], skipped: list[str]
) -> list[Change]:
    if former and (former.tools, former.skipped) == (tools, skipped):
        return []
    listing = Listing(owner=owner, server_id=server.id, server_name=server.name, tools=tools, skipped=skipped)
    server.listing_id = listing.id
    if former is None:
        return [listing]
    return [listing, Due(kind=DROP_LISTING, owner=owner, target=former.id, at=clock.after(_OLD_LISTING_SECONDS))]


def _refresh_due(owner: str, server_id: str) -> Due:
    return Due(kind=REFRESH_SERVER, owner=owner, target=server_id, at=clock.after(_STALE_SECONDS))


def _check_room(settings: ToolSettings, server: SavedServer) -> None:
    if any(other.name.lower() == server.name.lower() for other in settings.servers.values()):
        raise WrongState(f"You already have an MCP server named {server.name}. Choose another name.")
    if len(settings.servers) >= limits.MCP_SERVERS_PER_USER:
        raise WrongState(f"You have {limits.MCP_SERVERS_PER_USER} MCP servers, which is the limit. Remove one.")
