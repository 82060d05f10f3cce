"""Joins a run's driver to its followers in the same process, so that text reaches them without waiting for a row."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakValueDictionary

from parley.core.events import MessageDelta
from parley.runs.log import Cursor, Entry, Row

POLL_SECONDS = 0.25


@dataclass(slots=True)
class Tail:
    """A log as its writer knows it."""

    rows: list[Row]
    unsaved: str = ""
    """Text that has been shown, and will open the next row."""

    def unsaved_after(self, cursor: Cursor) -> Entry | None:
        last = self.rows[-1]
        start = last.end
        if unseen := self.unsaved[max(0, cursor.seen_of(last) - start) :]:
            return Cursor(last.number + 1, last.generation, start + len(self.unsaved)), MessageDelta(delta=unseen)
        return None


class Feed:
    def __init__(self) -> None:
        self.tail: Tail | None = None
        """Set while this process holds the run, and once it has ended the run. Otherwise only the store knows."""
        self.on_row_taken: Callable[[], None] | None = None
        self.revision = 0
        self._changed = asyncio.Event()

    def wake(self) -> None:
        self.revision += 1
        self._changed.set()
        self._changed.clear()

    async def changed_since(self, revision: int) -> None:
        """Wait until there may be news. Another process gives no word of its rows, so the wait is then a short one."""
        if revision != self.revision:
            return
        if self.tail:
            await self._changed.wait()
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await self._changed.wait()


class Feeds:
    """A feed lasts as long as a driver or a follower has it."""

    def __init__(self) -> None:
        self._by_run = WeakValueDictionary[str, Feed]()
        self.closed = False

    def of(self, run_id: str) -> Feed:
        return self._by_run.get(run_id) or self._by_run.setdefault(run_id, Feed())

    def close(self) -> None:
        """End every stream, since the process is stopping."""
        self.closed = True
        for feed in list(self._by_run.values()):
            feed.wake()
