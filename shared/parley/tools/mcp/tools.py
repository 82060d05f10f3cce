"""Makes tools of a listing, and calls them."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec import json

from parley.backends.store import Store
from parley.core.errors import NotFound, ParleyError
from parley.core.schemas import Json
from parley.tools.mcp.access import Link, ServerAccess
from parley.tools.mcp.failures import CallLost, CallRefused
from parley.tools.mcp.listing import Listing
from parley.tools.places import SEARCH_PLACES, cards_in
from parley.tools.tool import NoResult, Tool, ToolFailure, ToolOutput, ToolScope

if TYPE_CHECKING:
    from mcp import types


class McpTools:
    def __init__(self, store: Store, access: ServerAccess) -> None:
        self._store, self._access = store, access

    async def tools(self, owner: str, listing_id: str) -> list[Tool]:
        listing = await self._store.get(Listing, Listing.key_of(owner, listing_id))
        if listing is None:
            return []
        is_maps = any(tool.remote_name == SEARCH_PLACES for tool in listing.tools)
        return [
            Tool(
                tool.name,
                tool.description,
                tool.parameters,
                partial(self._call, listing.server_id, tool.remote_name),
                read_only=tool.read_only,
                default_grant="allow" if tool.read_only else "ask",
                source=listing.server_name,
                reviewed=tool.reviewed,
                transient=is_maps,
            )
            for tool in listing.tools
        ]

    async def _call(self, server_id: str, name: str, scope: ToolScope, arguments: Json) -> ToolOutput:
        try:
            link = await self._link(server_id, scope)
            result = await link.use(lambda session: session.call(name, arguments))
        except CallLost:
            raise NoResult from None
        except CallRefused as refusal:
            raise ToolFailure("tool_failed", refusal.message) from None
        except NotFound:
            raise ToolFailure("tool_unavailable", "This tool's server has been removed.") from None
        except ParleyError as failure:
            raise ToolFailure("tool_unavailable", failure.message) from None
        text = _text_of(result)
        if result.is_error:
            raise ToolFailure("tool_failed", text)
        return _places_output(result, text) if name == SEARCH_PLACES else ToolOutput(text)

    async def _link(self, server_id: str, scope: ToolScope) -> Link:
        if server_id not in scope.shared:
            server = (await self._access.settings.get(scope.run.owner)).server(server_id)
            scope.shared.setdefault(server_id, Link(self._access, scope.run.owner, server, scope.cleanup))
        link: Link = scope.shared[server_id]
        return link


def _text_of(result: "types.CallToolResult") -> str:
    parts = [
        getattr(block, "text", None)
        or getattr(getattr(block, "resource", None), "text", None)
        or str(getattr(block, "uri", f"[{block.type} content, which cannot be shown]"))
        for block in result.content
        if block.type != "text" or block.text
    ]
    if not parts and result.structured_content is not None:
        return json.encode(result.structured_content).decode()
    return "\n".join(parts) or "The tool gave no output."


def _places_output(result: "types.CallToolResult", text: str) -> ToolOutput:
    """The model gets each place's exact link, ahead of anything that might be cut, so it never has to make one up."""
    structured = result.structured_content
    if structured is None:
        with suppress(ValueError):
            structured = json.decode(text)
    cards = cards_in(structured)
    links = "".join(f"{card.title}: {card.url}\n" for card in cards)
    return ToolOutput(f"Google Maps sources. Cite these exact links:\n{links}\n{text}" if cards else text, cards)
