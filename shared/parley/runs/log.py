"""A run's log: numbered rows that hold its output, its lease and its fence."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import Field

from parley.backends.records import Record, chat_partition
from parley.backends.table import Key
from parley.core import clock
from parley.core.errors import InvalidRequest
from parley.core.events import Event, MessageDelta, MessageReset
from parley.core.ids import Place

LAST_ROW = 10**8 - 1
_CURSOR = re.compile(r"([0-9]{1,8})-([0-9]{1,8})-([0-9]{1,12})")

State = Literal["held", "free", "waiting", "cancelling", "ended"]
"""
- `held`: a step is executing, and will write again before `alive_until`.
- `free`: the run is between steps, and the next one should have begun by `alive_until`.
- `waiting`: the run is waiting for a person or a callback, which has until `alive_until` to answer.
- `cancelling`: someone took this row from under the driver, which has until `alive_until` to finish.
"""


class Row(Record):
    """Whoever creates the next row has the run. A driver that finds its row taken has been cancelled or replaced."""

    owner: str
    run_id: str
    number: int
    generation: int
    start: int
    """How much output came before this row. Each character and each event counts one."""
    text: str = ""
    events: list[Event] = Field(default_factory=list)
    """They follow the text."""
    state: State
    alive_until: datetime | None = None

    @staticmethod
    def key_of(owner: str, run_id: str, number: int) -> Key:
        place = Place.of(run_id, "run")
        return Key(chat_partition(owner, place.chat_id), f"LOG#{place.number:010}#{number:08}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.run_id, self.number)

    @property
    def end(self) -> int:
        return self.start + len(self.text) + len(self.events)

    @property
    def lapsed(self) -> bool:
        return self.alive_until is not None and self.alive_until < clock.now()


class Cursor(NamedTuple):
    """A place in a run's output.

    Text is shown before it is saved, so a cursor may point past what a crash left. The generation tells: the offset
    skips nothing in the rows of a successor.
    """

    row: int = 0
    generation: int = 0
    offset: int = 0

    def __bytes__(self) -> bytes:
        return b"%d-%d-%d" % self

    def seen_of(self, row: Row) -> int:
        return self.offset if row.generation == self.generation else 0

    def past(self, row: Row) -> "Cursor":
        """One from the driver's own process may be ahead of what is saved, and is never moved back."""
        return Cursor(row.number, row.generation, max(row.end, self.seen_of(row)))

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        match = _CURSOR.fullmatch(text)
        if match is None:
            raise InvalidRequest("Last-Event-ID: send the `id` of the last event that you received, unchanged.")
        return cls(*map(int, match.groups()))


Entry = tuple[Cursor, Event]


def entries_after(cursor: Cursor, rows: Iterable[Row]) -> Iterator[Entry]:
    for row in rows:
        seen = cursor.seen_of(row)
        text_ends = row.start + len(row.text)
        if unseen := row.text[max(0, seen - row.start) :]:
            yield Cursor(row.number, row.generation, text_ends), MessageDelta(delta=unseen)
        for offset, event in enumerate(row.events, text_ends + 1):
            if offset > seen:
                yield Cursor(row.number, row.generation, offset), event


def text_of(rows: Iterable[Row]) -> str:
    """The reply, as a follower of these rows has it."""
    parts: list[str] = []
    for row in rows:
        parts.append(row.text)
        for event in row.events:
            if isinstance(event, MessageReset):
                parts = [event.text]
    return "".join(parts)
