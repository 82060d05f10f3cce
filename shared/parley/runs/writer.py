"""Appends to a run's log, which is the only way to change a run."""

import asyncio
from collections.abc import Sequence

from parley.backends.store import Change, Store
from parley.backends.table import Conflict
from parley.core import clock
from parley.core.events import Event
from parley.runs.feed import Feed, Tail
from parley.runs.log import Row, State, text_of
from parley.runs.models import RunRecord


class Interruption(BaseException):
    """Ends a step from outside. Handlers of ordinary errors, such as a tool's, must let it through."""


class Cancelled(Interruption):
    """The run was cancelled. Its driver still writes the finish."""


class Superseded(Interruption):
    """The run is no longer this writer's, which writes nothing more."""


class LogWriter:
    def __init__(self, store: Store, feed: Feed, run: RunRecord, rows: list[Row]) -> None:
        self.run, self.feed, self.tail = run, feed, Tail(rows)
        self.superseded = False
        self._store = store
        self._one_at_a_time = asyncio.Lock()

    @property
    def text(self) -> str:
        return text_of(self.tail.rows) + self.tail.unsaved

    @property
    def last(self) -> Row:
        return self.tail.rows[-1]

    @property
    def displaces_a_driver(self) -> bool:
        """Someone else was executing a step, and may yet try to write."""
        return self.last.state in ("held", "cancelling") and self.feed.tail is not self.tail

    def say(self, text: str) -> None:
        """Show text at once. The next row saves it."""
        self.tail.unsaved += text
        self.feed.wake()

    def next_row(self, state: State, seconds: float | None, events: Sequence[Event] = ()) -> Row:
        run, rows = self.run, self.tail.rows
        return Row(
            owner=run.owner,
            run_id=run.id,
            number=len(rows),
            generation=run.generation,
            start=rows[-1].end if rows else 0,
            text=self.tail.unsaved,
            events=list(events),
            state=state,
            alive_until=None if seconds is None else clock.after(seconds),
        )

    def saved(self, row: Row) -> None:
        self.tail.rows.append(row)
        self.tail.unsaved = self.tail.unsaved[len(row.text) :]
        self.feed.wake()

    async def write(
        self, state: State, seconds: float | None, events: Sequence[Event] = (), also: Sequence[Change] = ()
    ) -> None:
        """Commit the next row, with the unsaved text and the changes in `also`.

        Raises `Cancelled` or `Superseded` if someone else took the row, and `Conflict` over an item in `also`.
        """
        async with self._one_at_a_time:
            if self.superseded:
                raise Superseded
            if self.last.state == "cancelling" and state != "ended":
                raise Cancelled
            row = self.next_row(state, seconds, events)
            if (self.last.lapsed or state == "cancelling") and not any(change is self.run for change in also):
                # A successor's row fences us only while it exists, and the chat may have been deleted since.
                also = [*also, self.run.unchanged()]
            try:
                await self._store.commit(row, *also)
            except Conflict as conflict:
                await self._raise_if_row_is_taken()
                if self.run.table_key() in conflict.keys:
                    self.superseded = True
                    raise Superseded from None
                raise
            except BaseException:
                # The row may or may not be there, so our next one could repeat its text. The lease will settle it.
                self.superseded = True
                raise
            self.saved(row)

    async def look_for_rival(self) -> None:
        """Raise as `write` would, for the price of a read."""
        async with self._one_at_a_time:
            await self._raise_if_row_is_taken()

    async def _raise_if_row_is_taken(self) -> None:
        rival = await self._store.get(Row, Row.key_of(self.run.owner, self.run.id, len(self.tail.rows)))
        if rival is None:
            return
        driving = self.feed.tail is self.tail
        if rival.state == "cancelling" and driving:
            self.tail.rows.append(rival)
            raise Cancelled
        self.superseded = True
        raise Superseded
