"""Freezes what a run may use into a policy, and turns a policy back into tools. It never contacts a server."""

import asyncio

from cachetools import LRUCache

from parley.agents.models import Agent
from parley.runs.models import ToolPolicy
from parley.tools.catalog import Catalog
from parley.tools.mcp.tools import McpTools
from parley.tools.settings import ToolSettings
from parley.tools.tool import Occasion, Tool
from parley.tools.web_search import WEB_SEARCH, WebSearch

_CACHED_TOOLS = 50_000


class Toolbox:
    def __init__(self, mcp: McpTools, web_search: WebSearch) -> None:
        self._mcp, self._web_search = mcp, web_search
        self._built_in: dict[str, Tool] = {}
        self._catalogs: LRUCache[tuple[str, str], Catalog] = LRUCache(_CACHED_TOOLS, lambda each: len(each.known) + 1)

    def add(self, *tools: Tool) -> None:
        self._built_in |= {tool.name: tool for tool in tools}

    def policy(self, agent: Agent, settings: ToolSettings | None, occasion: Occasion) -> ToolPolicy:
        servers, search = (settings.servers.values(), settings.search) if settings else ((), None)
        return ToolPolicy(
            grants=agent.grants,
            preferred=agent.preferred_tools,
            built_in=[name for name, tool in self._built_in.items() if tool.offered(occasion)]
            + [WEB_SEARCH] * bool(search),
            listings={server.name: server.listing_id for server in servers if server.listing_id},
            search_through=search.tool if search else None,
        )

    async def catalog(self, owner: str, policy: ToolPolicy) -> Catalog:
        """Listings never change, so a catalog is good for as long as anyone has its policy."""
        identity = (owner, policy.model_dump_json())
        if (catalog := self._catalogs.get(identity)) is None:
            listed = await asyncio.gather(*(self._mcp.tools(owner, listing) for listing in policy.listings.values()))
            remote = {tool.name: tool for tools in listed for tool in tools}
            built_in = [self._built_in[name] for name in policy.built_in if name in self._built_in]
            through = remote.get(policy.search_through or "")
            if WEB_SEARCH in policy.built_in and (through or not policy.search_through):
                built_in.append(self._web_search.tool(through))
            catalog = self._catalogs[identity] = Catalog(policy, [*built_in, *remote.values()])
        return catalog
