"""Acts on a run from outside its driver: starts its execution, cancels it, and settles it when its lease lapses."""

import asyncio
from contextlib import suppress
from datetime import datetime

from parley.backends.changes import note_change
from parley.backends.due import Due
from parley.backends.ports import Ticket, Workflows
from parley.backends.store import Store, retrying
from parley.backends.table import Conflict
from parley.core import clock
from parley.core.errors import Unavailable
from parley.core.telemetry import log, log_failure
from parley.runs.feed import Feeds
from parley.runs.log import Row
from parley.runs.models import RunError, RunRecord
from parley.runs.store import Runs
from parley.runs.writer import LogWriter, Superseded
from parley.turns.finish import Finisher
from parley.turns.steps import next_step

MOST_RECOVERIES = 5
"""A run that kills whatever executes it must not do so for ever."""


def interrupted(run: RunRecord) -> RunError:
    return RunError(code="interrupted", message="The server stopped during this reply. Retry.", step=next_step(run))


class Supervisor:
    def __init__(
        self, store: Store, runs: Runs, feeds: Feeds, workflows: Workflows, finisher: Finisher, lease_seconds: float
    ) -> None:
        self._store, self._runs, self._feeds, self._workflows = store, runs, feeds, workflows
        self._finisher, self._lease_seconds = finisher, lease_seconds

    def patience(self, run: RunRecord) -> float:
        """How long a step may take to begin. It doubles with each recovery, in case executions are being throttled."""
        return self._lease_seconds * 2.0**run.recoveries

    async def open(self, owner: str, run_id: str) -> LogWriter | None:
        """A writer at the end of an unfinished run's log."""
        # The rows are read first, so the run is at least as new as they are. If it is newer, our row is taken.
        rows = await self._runs.rows(owner, run_id)
        run = await self._runs.find(owner, run_id)
        if run is None or run.ended_at or not rows:
            return None
        return self.writer_for(run, rows)

    def writer_for(self, run: RunRecord, rows: list[Row]) -> LogWriter:
        return LogWriter(self._store, self._feeds.of(run.id), run, rows)

    async def start(self, ticket: Ticket) -> None:
        """The run is already committed as queued, so if this fails the sweeper starts it."""
        try:
            await self._workflows.start(ticket)
        except Unavailable as error:
            log_failure("execution did not start", error, run_id=ticket.run_id)

    async def requeue(self, writer: LogWriter) -> None:
        """Pass the run to a new execution."""
        run = writer.run
        run.status, run.driver = "queued", "workflow"
        patience = self.patience(run)
        await writer.write("free", patience, also=[run, run.watch(clock.after(patience)), note_change(run.owner)])
        await self.start(run.ticket)

    async def settle(self, owner: str, run_id: str) -> datetime | None:
        """Take over the run if its lease has lapsed. Returns when to look again, or `None` once it has ended."""
        while (last := await self._runs.last_row(owner, run_id)) and last.lapsed:
            writer = await self.open(owner, run_id)
            if writer is None:
                return None
            if writer.last.lapsed:
                with suppress(Superseded):
                    await self._take_over(writer)
        return last.alive_until if last else None

    async def watch(self, due: Due) -> datetime | None:
        return await self.settle(due.owner, due.target)

    async def cancel(self, owner: str, run_id: str) -> None:
        async def attempt() -> None:
            writer = await self.open(owner, run_id)
            try:
                if writer:
                    await self._cancel(writer)
            except Superseded:
                raise Conflict(()) from None

        await retrying(attempt)

    async def give_up(self, ticket: Ticket) -> None:
        """The execution has run out of retries."""
        writer = await self.open(ticket.owner, ticket.run_id)
        if writer and writer.run.generation == ticket.generation and writer.last.state != "waiting":
            writer.run.generation += 1
            writer.run.error = writer.run.error or (None if writer.run.answered else interrupted(writer.run))
            with suppress(Superseded):
                await self._finisher.finish(writer)

    async def wait_for_end(self, owner: str, run_id: str, seconds: float) -> bool:
        feed = self._feeds.of(run_id)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    revision = feed.revision
                    if await self.settle(owner, run_id) is None:
                        return True
                    await feed.changed_since(revision)
        return False

    async def _cancel(self, writer: LogWriter) -> None:
        last = writer.last
        if last.state in ("free", "waiting") or last.lapsed:
            writer.run.generation += 1
            await self._finisher.finish(writer, cancelled=True)
        elif last.state == "held":
            # The driver has text that we lack, so it writes the finish.
            await writer.write("cancelling", self._lease_seconds)
            if writer.feed.on_row_taken:
                writer.feed.on_row_taken()

    async def _take_over(self, writer: LogWriter) -> None:
        run = writer.run
        if writer.last.state == "waiting" and run.handoff:
            run.generation += 1
            await self.requeue(writer)
            return
        log("lease lapsed", run_id=run.id, generation=run.generation)
        run.generation += 1
        run.recoveries += 1
        if writer.last.state == "waiting":
            run.error = RunError(code="approval_expired", message="Nobody answered for a day. Retry.", step="tools")
        if writer.last.state == "cancelling" or next_step(run) == "finish":
            await self._finisher.finish(writer)
        elif run.driver == "workflow" and run.recoveries <= MOST_RECOVERIES:
            await self.requeue(writer)
        else:
            run.error = interrupted(run)
            await self._finisher.finish(writer)
