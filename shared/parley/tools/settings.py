"""What a user has connected: MCP servers, and a backend for web search."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from parley.accounts.vault import Sealed
from parley.backends.records import Record, user_partition
from parley.backends.store import Change, Store, retrying
from parley.backends.table import Key
from parley.core.errors import NotFound
from parley.core.schemas import Schema

SearchBackend = Literal["searxng", "tavily", "mcp"]
ServerStatus = Literal["ready", "needs_authorization", "unreachable"]


class SavedServer(Schema):
    id: str
    name: str
    url: str
    headers: Sealed | None = None
    header_names: list[str] = Field(default_factory=list)
    oauth: Sealed | None = None
    authorizing: Sealed | None = None
    """An OAuth authorization that has been begun, and not completed."""
    mode: str = "auto"
    """How the server last spoke, which spares each call the probe."""
    listing_id: str | None = None
    """Of the last discovery that succeeded."""
    status: ServerStatus = "ready"
    problem: str | None = None
    discovered_at: datetime | None = None


class SavedSearch(Schema):
    backend: SearchBackend
    url: str | None = None
    api_key: Sealed | None = None
    tool: str | None = None


class ToolSettings(Record):
    """One item, which every turn reads. The tools themselves are in listings, which are cached."""

    owner: str
    servers: dict[str, SavedServer] = Field(default_factory=dict)
    search: SavedSearch | None = None

    @staticmethod
    def key_of(owner: str) -> Key:
        return Key(user_partition(owner), "TOOLS")

    def table_key(self) -> Key:
        return self.key_of(self.owner)

    def server(self, server_id: str) -> SavedServer:
        if server_id not in self.servers:
            raise NotFound("MCP server", server_id)
        return self.servers[server_id]


class SettingsStore:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def get(self, owner: str) -> ToolSettings:
        return await self._store.get(ToolSettings, ToolSettings.key_of(owner)) or ToolSettings(owner=owner)

    async def change(
        self, owner: str, edit: Callable[[ToolSettings], Awaitable[Sequence[Change] | None]]
    ) -> ToolSettings:
        """`edit` changes the settings in place, may return more to commit with them, and may be called again."""

        async def attempt() -> ToolSettings:
            settings = await self.get(owner)
            more = await edit(settings)
            await self._store.commit(settings, *(more or ()))
            return settings

        return await retrying(attempt)
