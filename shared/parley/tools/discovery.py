"""The three tools through which a model reaches a catalog too large to show it."""

from msgspec import json

from parley.core.schemas import Json
from parley.tools.tool import Tool, ToolFailure, ToolOutput, ToolScope, arguments, text

_MATCHES = 8
_SUMMARY_CHARACTERS = 300


def unknown_tool() -> ToolFailure:
    return ToolFailure("unknown_tool", "There is no such tool in this run. Use one that is listed, by its exact name.")


async def _search(scope: ToolScope, given: Json) -> ToolOutput:
    matches = [
        {
            "tool_id": tool.name,
            "description": tool.description[:_SUMMARY_CHARACTERS],
            "arguments": list(tool.parameters.get("properties", ())),
        }
        for tool in scope.catalog.search(given["query"], _MATCHES)
    ]
    return ToolOutput(json.encode(matches).decode() if matches else "No tool matches. Try other words.")


async def _describe(scope: ToolScope, given: Json) -> ToolOutput:
    tool = scope.catalog.granted.get(given["tool_id"])
    if tool is None:
        raise unknown_tool()
    described = {"tool_id": tool.name, "description": tool.description, "parameters": tool.parameters}
    return ToolOutput(json.encode(described).decode())


async def _never_run(scope: ToolScope, given: Json) -> ToolOutput:
    raise AssertionError("a tool_call is replaced by its target when the round is planned")


_TOOL_ID = text("A tool_id that tool_search gave.", 200)

SEARCH = Tool(
    "tool_search",
    "Find more tools, by name or by what they do.",
    arguments({"query": text("A few words on the task, or a tool's name.")}),
    _search,
    read_only=True,
)
DESCRIBE = Tool(
    "tool_describe",
    "Get the full description and argument schema of a tool that tool_search found.",
    arguments({"tool_id": _TOOL_ID}),
    _describe,
    read_only=True,
)
CALL = Tool(
    "tool_call",
    "Run a tool that tool_search found.",
    arguments(
        {"tool_id": _TOOL_ID},
        {"arguments": {"type": "object", "description": "That tool's arguments.", "additionalProperties": True}},
    ),
    _never_run,
)
DISCOVERY = {SEARCH.name, DESCRIBE.name}
