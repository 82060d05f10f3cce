"""Checks what a model wrote, before any tool sees it."""

import re
from collections.abc import Iterator

from msgspec import json

from parley.core.schemas import Json
from parley.tools.tool import Tool, ToolFailure

INVALID = "invalid_arguments"
_LONGEST = 100_000
_AUTHORITY_FIELDS = {
    *("userid", "ownerid", "agentid", "runid", "chatid"),
    *("apikey", "accesstoken", "refreshtoken", "authtoken", "bearertoken", "authorization"),
    *("password", "secret", "clientsecret", "credential", "credentials"),
}


def parse_arguments(written: str) -> Json:
    if len(written) > _LONGEST:
        raise ToolFailure(INVALID, f"The arguments are longer than {_LONGEST:,} characters.")
    try:
        arguments = json.decode(written, type=Json)
        forbidden = [
            name for name in _field_names(arguments) if re.sub(r"[\W_]", "", name.lower()) in _AUTHORITY_FIELDS
        ]
    except (ValueError, RecursionError):
        raise ToolFailure(INVALID, "The arguments must be one JSON object, of modest depth.") from None
    if forbidden:
        raise ToolFailure(INVALID, f"Leave out {forbidden[0]}: Parley supplies identities and credentials itself.")
    return arguments


def check_arguments(tool: Tool, arguments: Json) -> None:
    from parley.tools.validation import UnusableSchema, mismatch  # jsonschema is slow to import.

    try:
        problem = mismatch(arguments, tool.parameters)
    except UnusableSchema:
        raise ToolFailure("tool_unavailable", "This tool's schema is broken, so it cannot be called.") from None
    if problem:
        raise ToolFailure(INVALID, f"The arguments do not fit the tool's schema. {problem}")


def _field_names(value: object, depth: int = 0) -> Iterator[str]:
    if depth > 50:
        raise RecursionError
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _field_names(each, depth + 1)
