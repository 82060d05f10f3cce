"""The tools that an agent has, and the backend for web search."""

from collections.abc import Awaitable, Callable, Collection
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from parley.agents.models import DEFAULT_AGENT
from parley.agents.service import Agents
from parley.core.access import Admin, Reader
from parley.core.errors import InvalidRequest
from parley.core.grants import Grant
from parley.core.schemas import Page, PageCursor, PageLimit, Schema
from parley.tools.catalog import Catalog
from parley.tools.settings import SearchBackend, SettingsStore, ToolSettings
from parley.tools.tool import Occasion
from parley.tools.toolbox import Toolbox
from parley.tools.web_search import SearchSettings, WebSearch

ProvidersOf = Callable[[str], Awaitable[Collection[str]]]
AgentId = Annotated[str, Query(max_length=200, description="The agent whose grants are shown.")]


class ToolView(Schema):
    name: str = Field(description="As the model sees it, and as a grant names it.")
    description: str
    source: str = Field(description="`built-in`, or the name of an MCP server.")
    read_only: bool
    reviewed: bool = Field(description="False for a tool that its server added or changed. Until reviewed, it asks.")
    grant: Grant
    default_grant: Grant


class WebSearchView(Schema):
    backend: SearchBackend | None = None
    url: str | None = None
    tool: str | None = None
    has_key: bool = False


class ToolViews:
    def __init__(self, toolbox: Toolbox, settings: SettingsStore, agents: Agents, providers_of: ProvidersOf) -> None:
        self._toolbox, self._settings, self._agents, self._providers_of = toolbox, settings, agents, providers_of

    async def catalog(self, owner: str, agent_id: str = DEFAULT_AGENT) -> Catalog:
        agent, settings = await self._agents.get(owner, agent_id), await self._settings.get(owner)
        occasion = Occasion("turn", "web_chat", await self._providers_of(owner))
        return await self._toolbox.catalog(owner, self._toolbox.policy(agent, settings, occasion))

    async def all(self, owner: str, agent_id: str = DEFAULT_AGENT) -> list[ToolView]:
        catalog = await self.catalog(owner, agent_id)
        shown = ("name", "description", "source", "read_only", "reviewed", "default_grant")
        return [
            ToolView(grant=catalog.grants[name], **{field: getattr(tool, field) for field in shown})
            for name, tool in catalog.known.items()
        ]


def router(views: ToolViews, settings: SettingsStore, web_search: WebSearch) -> APIRouter:
    routes = APIRouter(prefix="/api/tools", tags=["tools"])

    @routes.get("")
    async def list_tools(
        caller: Reader, agent_id: AgentId = DEFAULT_AGENT, limit: PageLimit = 50, cursor: PageCursor = None
    ) -> Page[ToolView]:
        """Every tool that you have, with the grant that this agent gives it. Built-in tools come first."""
        if cursor and not (cursor.isascii() and cursor.isdigit()):
            raise InvalidRequest("cursor: pass the `next_cursor` of the page before, unchanged.")
        tools, start = await views.all(caller.id, agent_id), int(cursor or 0)
        end = start + limit
        return Page(items=tools[start:end], next_cursor=str(end) if end < len(tools) else None)

    @routes.get("/web-search")
    async def get_web_search(caller: Reader) -> WebSearchView:
        """The backend of the `web_search` tool. `backend` is null until you choose one."""
        return _search_view(await settings.get(caller.id))

    @routes.put("/web-search")
    async def save_web_search(body: SearchSettings, caller: Admin) -> WebSearchView:
        """Choose the backend, which switches the tool on."""
        return _search_view(await web_search.save(caller.id, body, (await views.catalog(caller.id)).known))

    @routes.delete("/web-search", status_code=204)
    async def remove_web_search(caller: Admin) -> None:
        """Forget the backend, and its key."""
        await web_search.remove(caller.id)

    return routes


def _search_view(settings: ToolSettings) -> WebSearchView:
    if search := settings.search:
        return WebSearchView(backend=search.backend, url=search.url, tool=search.tool, has_key=bool(search.api_key))
    return WebSearchView()
