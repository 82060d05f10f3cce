"""Follows a run's log: from memory when this process drives the run, and from the store when it does not."""

from collections.abc import AsyncIterator

from parley.core.events import ApprovalRequested, MessageCompleted
from parley.runs.feed import Feeds
from parley.runs.log import Cursor, Entry, Row, entries_after, text_of
from parley.runs.store import Runs
from parley.tools.places import NOT_STORED
from parley.turns.call_log import CallLog
from parley.turns.scratch import Scratchpads
from parley.turns.supervisor import Supervisor


class Follower:
    def __init__(self, runs: Runs, feeds: Feeds, supervisor: Supervisor, scratchpads: Scratchpads) -> None:
        self._runs, self._feeds, self._supervisor, self._scratchpads = runs, feeds, supervisor, scratchpads

    async def follow(
        self, owner: str, run_id: str, cursor: Cursor, *, live: bool, until_end: bool = False
    ) -> AsyncIterator[list[Entry]]:
        """What comes after the cursor, until the run ends or waits. A batch may be empty.

        The caller has checked that the run is the owner's. A follower holds a cursor and no queue, so a slow one
        costs no memory. `live` says that it was already following, and is not just reading history.
        `until_end` follows on through a wait for a callback, though not through one for a person.
        """
        feed = self._feeds.of(run_id)
        # A tail stops at the run's end, and the store may have a postscript by now.
        came_late = feed.tail is not None and feed.tail.rows[-1].state == "ended"
        while True:
            revision, tail, closing = feed.revision, None if came_late else feed.tail, self._feeds.closed
            rows = tail.rows[cursor.row :] if tail else await self._runs.rows(owner, run_id, cursor.row)
            last = rows[-1] if rows else tail.rows[-1] if tail else await self._runs.last_row(owner, run_id)
            entries = list(entries_after(cursor, rows)) if rows else []
            if last is None or last.state == "ended":
                yield await self._completed(entries, tail.rows if tail else rows, live)
                return
            if rows:
                cursor = cursor.past(last)
            if tail and (unsaved := tail.unsaved_after(cursor)):
                entries.append(unsaved)
                cursor = unsaved[0]
            yield entries
            follows_on = last.lapsed or (until_end and not any(isinstance(e, ApprovalRequested) for e in last.events))
            if closing or (last.state == "waiting" and not follows_on):
                return
            live = True
            if not tail and last.lapsed:
                await self._supervisor.settle(owner, run_id)
            await feed.changed_since(revision)

    async def _completed(self, entries: list[Entry], rows: list[Row], live: bool) -> list[Entry]:
        """Fills in what the log does not hold."""
        for position, (cursor, event) in enumerate(entries):
            if isinstance(event, MessageCompleted):
                owner, run_id = rows[0].owner, rows[0].run_id
                whole = rows if rows[0].number == 0 else await self._runs.rows(owner, run_id)
                used_maps = any(call.output == NOT_STORED for call in CallLog(whole).completed)
                cards = await self._scratchpads.cards(owner, run_id) if live and used_maps else []
                entries[position] = cursor, event.model_copy(update={"text": text_of(whole), "place_cards": cards})
        return entries
