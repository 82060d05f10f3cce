"""The two drivers. Inline runs a turn's first round beside its stream, and the workflow runs everything else."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime

from parley.backends.changes import note_change
from parley.backends.due import Due
from parley.backends.ports import Ticket
from parley.backends.store import Change
from parley.core import clock
from parley.core.errors import ParleyError
from parley.core.events import ApprovalRequested, Event, HandoffAccepted, MessageReset
from parley.core.limits import APPROVAL_SECONDS, STEP_SECONDS
from parley.core.tasks import Tasks
from parley.core.telemetry import log_failure
from parley.runs.feed import POLL_SECONDS
from parley.runs.lease import Lease, OutOfTime, ShuttingDown
from parley.runs.log import text_of
from parley.runs.models import TELL_OF_WAIT, RunError, Step
from parley.runs.writer import Cancelled, LogWriter, Superseded
from parley.turns.finish import Finisher, bill_for
from parley.turns.steps import Next, Turn, Work, error_of, next_step, work_of
from parley.turns.supervisor import Supervisor, interrupted

_INLINE_BEAT_SECONDS = 0.9
"""With the write itself, text is saved within a second of being shown."""


class StepBusy(Exception):
    """An earlier delivery of this step holds the run. Retry: it will have finished, or its lease will have lapsed."""


class Drivers:
    def __init__(
        self,
        steps: Mapping[Work, Callable[[Turn], Awaitable[None]]],
        finisher: Finisher,
        supervisor: Supervisor,
        tasks: Tasks,
        lease_seconds: float,
    ) -> None:
        self._steps, self._finisher, self._supervisor = steps, finisher, supervisor
        self._tasks, self._lease_seconds = tasks, lease_seconds
        self._leases: set[Lease] = set()
        self._stopping = False

    def drive_inline(self, turn: Turn) -> None:
        """The run has a task of its own, so neither a slow client nor one that has left can stall it."""
        turn.log.feed.tail = turn.log.tail
        self._tasks.spawn(self._inline(turn))

    async def advance(self, ticket: Ticket, step: Step) -> Next:
        """Execute one step of a workflow, and say which follows. Delivering a step twice, or late, does no harm."""
        writer = await self._supervisor.open(ticket.owner, ticket.run_id)
        if writer is None or writer.run.generation != ticket.generation or writer.last.state == "waiting":
            return "stop"
        if writer.last.state != "free":
            if not writer.last.lapsed:
                raise StepBusy
            await self._supervisor.settle(ticket.owner, ticket.run_id)
            return "stop"
        if next_step(writer.run) != step:
            return next_step(writer.run)
        with suppress(Superseded):
            if step != "finish":
                return await self._claim_and_execute(Turn(writer.run, writer), step)
            await self._finisher.finish(writer)
        return "stop"

    def stop(self) -> None:
        """End the inline runs and hand back the others, because the process is stopping."""
        self._stopping = True
        for lease in self._leases:
            lease.interrupt(ShuttingDown())

    async def _inline(self, turn: Turn) -> None:
        chat = turn.context.chat if turn.context else None
        with _driving(turn.log), suppress(Superseded):
            try:
                await self._execute(turn, "model", _INLINE_BEAT_SECONDS)
                if next_step(turn.run) == "tools":
                    turn.run.recorded_rows = len(turn.log.tail.rows) + 1
                    await self._supervisor.requeue(turn.log)
                    return
            except ShuttingDown:
                turn.run.error = interrupted(turn.run)
            except Cancelled:
                pass
            await self._finisher.finish(turn.log, chat)

    async def _claim_and_execute(self, turn: Turn, step: Step) -> Next:
        run, writer = turn.run, turn.log
        run.status, run.execution = "running", run.ticket.name
        await writer.write("held", self._lease_seconds, _reset_if_repeated(writer, step), [run])
        with _driving(writer):
            try:
                try:
                    await self._execute(turn, step, POLL_SECONDS)
                except ShuttingDown:
                    run.status = "queued"
                    await writer.write("free", 0, also=[run])
                    return "stop"
                run.recorded_rows = len(writer.tail.rows) + 1
                if run.approval and not run.error:
                    await _wait_for_approval(writer, run.approval)
                    return "stop"
                if run.waits_until:
                    await _wait_for_callback(writer, run.waits_until)
                    return "stop"
                await writer.write("free", self._supervisor.patience(run), also=[run])
            except Cancelled:
                await self._finisher.finish(writer)
                return "stop"
        return next_step(run)

    async def _execute(self, turn: Turn, step: Step, beat_seconds: float) -> None:
        """Leaves the step's result, or its error, on the run."""
        if self._stopping:
            raise ShuttingDown
        lease = Lease(turn.log, self._tasks, seconds=self._lease_seconds, beat_seconds=beat_seconds)
        self._leases.add(lease)
        try:
            if turn.run.overdue:
                raise OutOfTime
            await lease.hold_during(self._steps[work_of(turn.run, step)](turn))
        except OutOfTime:
            too_long = f"This step took more than {STEP_SECONDS // 60} minutes, which is the limit."
            message = "This run has used all the time that it was given." if turn.run.overdue else too_long
            turn.run.error = RunError(code="out_of_time", message=message, step=step)
        except ParleyError as failure:
            turn.run.error = error_of(failure, step)
        except Exception as error:
            log_failure("step failed", error, run_id=turn.run.id, step=step)
            turn.run.error = error_of(ParleyError("Parley had a fault of its own. Retry."), step)
        finally:
            self._leases.discard(lease)


@contextmanager
def _driving(writer: LogWriter) -> Iterator[None]:
    feed = writer.feed
    feed.tail = writer.tail
    try:
        yield
    finally:
        if feed.tail is writer.tail and writer.last.state != "ended":
            feed.tail = None
        feed.wake()


async def _wait_for_callback(writer: LogWriter, until: datetime) -> None:
    """The execution ends here, so the wait costs nothing."""
    run, first = writer.run, all(row.state != "waiting" for row in writer.tail.rows)
    run.status, run.waits_until = "waiting", None
    changes: list[Change] = [run, run.watch(until), note_change(run.owner)]
    await writer.write("waiting", (until - clock.now()).total_seconds(), [HandoffAccepted()] * first, changes)


async def _wait_for_approval(writer: LogWriter, asked: ApprovalRequested) -> None:
    """The wait may last a day, so the cost so far is counted now. And someone who is not watching must be told."""
    run = writer.run
    telling = Due(kind=TELL_OF_WAIT, owner=run.owner, target=run.id, at=clock.now()) if run.background else None
    changes: list[Change | None] = [run, note_change(run.owner), telling, bill_for(run, runs=0)]
    billed_before, run.billed, run.status = run.billed, run.usage, "waiting"
    try:
        await writer.write("waiting", APPROVAL_SECONDS, [asked], list(filter(None, changes)))
    except Cancelled:
        run.billed = billed_before
        raise


def _reset_if_repeated(writer: LogWriter, step: Step) -> list[Event]:
    rows, recorded = writer.tail.rows, writer.run.recorded_rows
    if step == "model" and any(row.state == "held" for row in rows[recorded:]):
        return [MessageReset(text=text_of(rows[:recorded]))]
    return []
