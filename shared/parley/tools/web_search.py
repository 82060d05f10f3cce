"""The tool that searches the web, through whichever backend its user has set up."""

from dataclasses import replace
from typing import Annotated

from msgspec import Struct, json
from pydantic import Field, StringConstraints
from yarl import URL

from parley.accounts.vault import Vault
from parley.core.errors import InvalidRequest
from parley.core.grants import ToolName
from parley.core.outbound import NETWORK_ERRORS, Outbound, read_at_most
from parley.core.schemas import Input, Json, Secret
from parley.tools.settings import SavedSearch, SearchBackend, SettingsStore, ToolSettings
from parley.tools.tool import Tool, ToolFailure, ToolOutput, ToolScope, arguments, text

WEB_SEARCH = "web_search"
_TAVILY = "https://api.tavily.com"
_RESULTS = 8
_SNIPPET_CHARACTERS = 600
_ANSWER_BYTES = 2 * 2**20


class SearchSettings(Input):
    backend: SearchBackend
    url: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] | None = Field(
        default=None, description="The base URL of a SearXNG instance, or of a service with Tavily's API."
    )
    api_key: Secret | None = Field(default=None, description="For Tavily.")
    tool: ToolName | None = Field(default=None, description="For `mcp`: a tool that takes one required string.")


class _Result(Struct):
    url: str = ""
    title: str | None = None
    content: str | None = None


class _Answer(Struct):
    results: list[_Result]


class WebSearch:
    def __init__(self, settings: SettingsStore, vault: Vault, outbound: Outbound) -> None:
        self._settings, self._vault, self._outbound = settings, vault, outbound
        parameters = arguments({"query": text("What to search for.", 400)})
        self._tool = Tool(
            WEB_SEARCH,
            "Search the web for current facts and sources.",
            parameters,
            self._search,
            read_only=True,
            needs_no_chat=True,
        )

    def tool(self, through: Tool | None = None) -> Tool:
        """Through an MCP tool, it is no more trusted than that tool is."""
        if through is None:
            return self._tool

        async def search(scope: ToolScope, given: Json) -> ToolOutput:
            return await through.run(scope, {query_field(through) or "query": given["query"]})

        return replace(
            self._tool, run=search, stands_for=through.name, read_only=through.read_only, transient=through.transient
        )

    async def save(self, owner: str, new: SearchSettings, known_tools: dict[str, Tool]) -> ToolSettings:
        needed = {"searxng": "url", "tavily": "api_key", "mcp": "tool"}[new.backend]
        if not getattr(new, needed):
            raise InvalidRequest(f"{needed}: the backend {new.backend} needs one.")
        saved = SavedSearch(backend=new.backend)
        if new.backend == "mcp":
            target = known_tools.get(new.tool or "")
            if target is None or "__" not in target.name or query_field(target) is None:
                raise InvalidRequest("tool: name a tool of one of your MCP servers that takes one required string.")
            saved.tool = target.name
        elif new.url:
            await self._outbound.vet(new.url)
            saved.url = str(URL(new.url).with_query(None).with_fragment(None)).rstrip("/").removesuffix("/search")
        if new.api_key:
            saved.api_key = await self._vault.seal(new.api_key.encode(), owner=owner, purpose=WEB_SEARCH)
        return await self._set(owner, saved)

    async def remove(self, owner: str) -> None:
        await self._set(owner, None)

    async def _set(self, owner: str, saved: SavedSearch | None) -> ToolSettings:
        async def edit(settings: ToolSettings) -> None:
            settings.search = saved

        return await self._settings.change(owner, edit)

    async def _search(self, scope: ToolScope, given: Json) -> ToolOutput:
        owner = scope.run.owner
        saved = (await self._settings.get(owner)).search
        if saved is None or saved.backend == "mcp":
            raise ToolFailure("tool_unavailable", "The web search settings have changed since this run began.")
        try:
            results = await self._ask(saved, owner, given["query"])
        except (*NETWORK_ERRORS, ValueError):
            raise ToolFailure(
                "tool_failed", "The search service could not be reached, or gave no results list."
            ) from None
        found = [
            f"{result.title or result.url}\n{result.url}\n{(result.content or '')[:_SNIPPET_CHARACTERS]}"
            for result in results[:_RESULTS]
        ]
        return ToolOutput("\n\n".join(found) or "Nothing was found.")

    async def _ask(self, saved: SavedSearch, owner: str, query: str) -> list[_Result]:
        url, headers, body = URL(f"{saved.url or _TAVILY}/search"), {"accept": "application/json"}, None
        if saved.api_key:
            key = await self._vault.open(saved.api_key, owner=owner, purpose=WEB_SEARCH)
            headers["authorization"] = f"Bearer {key.decode()}"
        if saved.backend == "tavily":
            headers["content-type"], body = "application/json", json.encode({"query": query, "max_results": _RESULTS})
        else:
            url = url.with_query(q=query, format="json")
        method = "POST" if body else "GET"
        async with self._outbound.request(method, str(url), headers=headers, body=body, silence_seconds=20) as response:
            if response.status != 200:
                fix = "its key" if saved.backend == "tavily" else "that its settings allow the json format"
                raise ToolFailure("tool_failed", f"The search service answered {response.status}. Check {fix}.")
            return json.decode(await read_at_most(response, _ANSWER_BYTES), type=_Answer).results


def query_field(tool: Tool) -> str | None:
    properties = tool.parameters.get("properties", {})
    match tool.parameters.get("required") or [name for name in ("query", "q") if name in properties]:
        case [str(name)] if isinstance(properties.get(name), dict) and properties[name].get("type") == "string":
            return name
    return None
