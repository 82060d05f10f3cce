"""A server's tools as one discovery found them. A listing never changes, so a run's policy can simply name it."""

import hashlib
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import json
from pydantic import Field

from parley.backends.records import Record, user_partition
from parley.backends.table import Key
from parley.core.ids import new_token
from parley.core.schemas import Json, Schema

if TYPE_CHECKING:
    from mcp import types

_NAME_LENGTH = 64
_DESCRIPTION_CHARACTERS = 4000
_SCHEMA_BYTES = 100_000


class ListedTool(Schema):
    name: str
    """As the model sees it."""
    remote_name: str
    description: str
    parameters: Json
    read_only: bool
    reviewed: bool = True


class Listing(Record):
    id: str = Field(default_factory=lambda: new_token(8))
    owner: str
    server_id: str
    server_name: str
    tools: list[ListedTool]
    skipped: list[str] = Field(default_factory=list)
    """Tools whose schemas cannot be used."""

    @staticmethod
    def key_of(owner: str, listing_id: str) -> Key:
        return Key(user_partition(owner), f"LISTING#{listing_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.id)


def listed(server_name: str, found: Sequence["types.Tool"]) -> tuple[list[ListedTool], list[str]]:
    """The usable tools, and the names of the others."""
    from parley.tools.validation import UnusableSchema, check_schema

    tools: dict[str, ListedTool] = {}
    skipped, usable = [], set()
    for tool in found:
        schema = json.encode(tool.input_schema)
        try:
            if len(schema) > _SCHEMA_BYTES:
                raise UnusableSchema
            if schema not in usable:
                check_schema(tool.input_schema)
                usable.add(schema)
        except UnusableSchema:
            skipped.append(tool.name[:200])
            continue
        name = _name_for_models(server_name, tool.name)
        tools[name] = ListedTool(
            name=name,
            remote_name=tool.name,
            description=(tool.description or tool.title or "")[:_DESCRIPTION_CHARACTERS],
            parameters=tool.input_schema,
            read_only=bool(tool.annotations and tool.annotations.read_only_hint),
        )
    return list(tools.values()), skipped


def mark_changes(tools: Sequence[ListedTool], former: Listing) -> None:
    """A server must not gain the user's trust with one tool, and then put another in its place."""
    trusted = {tool.name: tool for tool in former.tools if tool.reviewed}
    for tool in tools:
        tool.reviewed = trusted.get(tool.name) == tool


def _name_for_models(server_name: str, remote_name: str) -> str:
    name = f"{server_name}__{remote_name}"
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if safe == name and len(name) <= _NAME_LENGTH:
        return name
    suffix = hashlib.sha256(remote_name.encode()).hexdigest()[:8]
    return f"{safe[: _NAME_LENGTH - len(suffix) - 1]}_{suffix}"
