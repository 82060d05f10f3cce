"""A chat on its way in, whatever it came from."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Annotated, TypeVar

from msgspec import json
from pydantic import AfterValidator

from parley.chats.models import NewChat, Role, Source
from parley.core import limits
from parley.core.errors import InvalidRequest
from parley.core.schemas import Json

T = TypeVar("T")

_MOST_FILES = {"user": limits.IMAGES_PER_TURN, "assistant": 48}
"""A reply has whatever its tools made or downloaded."""


def _in_utc(moment: datetime) -> datetime | None:
    """A time before 1970 is some program's placeholder."""
    if not 1970 <= moment.year < 9999:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime | None, AfterValidator(lambda moment: moment and _in_utc(moment))]
"""ISO 8601, or seconds or milliseconds since 1970."""


@dataclass
class ArrivingFile:
    name: str | None = None
    """An image has none."""
    data: str | None = None
    """Base64, or a data URL."""
    member: str | None = None
    """The id with which its name in the zip begins."""
    is_text: bool = False
    generated: bool = False
    normalized: bool = False


@dataclass
class ArrivingMessage:
    role: Role
    text: str
    created_at: datetime | None = None
    files: list[ArrivingFile] = field(default_factory=list)
    source: Source | None = None
    interrupted: bool = False
    artifacts: list[Json] = field(default_factory=list)
    decision: Json | None = None


@dataclass
class Arrival:
    messages: list[ArrivingMessage]
    title: str | None = None
    source_id: str | None = None
    created_at: datetime | None = None
    pinned: bool = False
    archived: bool = False
    settings: NewChat = field(default_factory=NewChat)
    count_at_source: int = field(init=False)

    def __post_init__(self) -> None:
        self.count_at_source = len(self.messages)
        self.title = (self.title or "").strip()[: limits.NAME_CHARACTERS]
        self.messages = [piece for message in self.messages for piece in _within_limits(message)]

    def digest(self) -> str:
        """Of what was said. A chat that has an id stays the same chat when it is renamed."""
        digest = hashlib.sha256(json.encode(self.source_id or self.title))
        for message in self.messages:
            digest.update(json.encode([message.role, message.text, [each.member for each in message.files]]))
            for each in message.files if self.source_id is None else ():
                digest.update((each.data or "").encode())
        return digest.hexdigest()[:32]


def branch(nodes: Mapping[str, T], last: str | None, parent_of: Callable[[T], str | None]) -> list[T]:
    """From a tree of edits and regenerated replies, the line that ends at `last`, or else at the last leaf."""
    if last not in nodes:
        parents = set(map(parent_of, nodes.values()))
        last = next((name for name in reversed(list(nodes)) if name not in parents), next(iter(nodes), None))
    line: list[T] = []
    while last is not None and last in nodes:
        if len(line) == len(nodes):
            raise InvalidRequest("Its messages follow one another in a circle.")
        line.append(nodes[last])
        last = parent_of(nodes[last])
    if last and any(not parent_of(node) for node in nodes.values()):  # It has a root, which this line never reached.
        raise InvalidRequest("One of its messages is missing.")
    return line[::-1]


def _within_limits(message: ArrivingMessage) -> Iterator[ArrivingMessage]:
    """One that is too long, or has too many files, continues in the next. An empty one is dropped."""
    text, files, width, most = message.text, message.files, limits.MESSAGE_CHARACTERS, _MOST_FILES[message.role]
    if not (text.strip() or files or message.artifacts or message.decision):
        return
    yield replace(message, text=text[:width], files=files[:most])
    for piece in range(1, max(-(-len(text) // width), -(-len(files) // most))):
        yield ArrivingMessage(
            message.role,
            text[piece * width : (piece + 1) * width],
            message.created_at,
            files[piece * most : (piece + 1) * most],
        )
