"""Keeps a run alive while one of its steps executes, and stops the step once the run is cancelled or taken over."""

import asyncio
import time
from collections.abc import Awaitable

from parley.core.limits import STEP_SECONDS
from parley.core.tasks import Tasks
from parley.runs.writer import Interruption, LogWriter, Superseded


class ShuttingDown(Interruption):
    """The process has been asked to stop."""


class OutOfTime(Interruption):
    """The step ran past `STEP_SECONDS`, or its run's deadline."""


class Lease:
    def __init__(self, log: LogWriter, tasks: Tasks, *, seconds: float, beat_seconds: float) -> None:
        self._log, self._tasks, self._seconds, self._beat_seconds = log, tasks, seconds, beat_seconds
        self._scope = asyncio.timeout(None)
        self._reason: Interruption | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._began_at = self._renewed_at = self._looked_at = time.monotonic()

    async def hold_during(self, step: Awaitable[None]) -> None:
        """Await the step, or cancel it and raise the `Interruption` that says why."""
        self._log.feed.on_row_taken = lambda: self._tasks.spawn(self._attend(self._log.look_for_rival()))
        self._schedule_beat()
        try:
            async with self._scope:
                await step
        except TimeoutError:
            if self._reason is None:
                raise
            raise self._reason from None
        finally:
            self._log.feed.on_row_taken = None
            if self._timer:
                self._timer.cancel()
                self._timer = None

    def interrupt(self, reason: Interruption) -> None:
        if self._timer and self._reason is None:
            self._reason = reason
            self._scope.reschedule(0)

    def _schedule_beat(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._beat_seconds, self._beat)

    def _beat(self) -> None:
        """A timer and not a task, so that a step shorter than a beat costs next to nothing."""
        now = time.monotonic()
        self._schedule_beat()
        if now - self._began_at > STEP_SECONDS or self._log.run.overdue:
            self.interrupt(OutOfTime())
        elif self._log.tail.unsaved or now - self._renewed_at > self._seconds / 4:
            self._renewed_at = self._looked_at = now
            self._tasks.spawn(self._attend(self._renew()))
        elif now - self._looked_at > 0.9:
            self._looked_at = now
            self._tasks.spawn(self._attend(self._log.look_for_rival()))

    async def _renew(self) -> None:
        if self._timer:  # The step may have ended since the beat, and a row after its last would take the run back.
            await self._log.write("held", self._seconds)

    async def _attend(self, work: Awaitable[None]) -> None:
        try:
            await work
        except Interruption as interruption:
            self.interrupt(interruption)
        except Exception:
            if self._log.superseded:
                self.interrupt(Superseded())
            raise
