"""Takes the owner's answer to a call that is waiting for it, and wakes the run."""

from parley.backends.store import retrying
from parley.backends.table import Conflict
from parley.core.errors import NotFound, WrongState
from parley.runs.store import Runs
from parley.runs.writer import Superseded
from parley.turns.supervisor import Supervisor


async def decide(runs: Runs, supervisor: Supervisor, owner: str, run_id: str, call_id: str, approve: bool) -> None:
    """Giving the same answer again does nothing."""

    async def attempt() -> None:
        await supervisor.settle(owner, run_id)
        writer = await supervisor.open(owner, run_id)
        run = writer.run if writer else await runs.get(owner, run_id)
        if (earlier := run.decisions.get(call_id)) is not None:
            if earlier != approve:
                raise WrongState(f"This call has already been {'approved' if earlier else 'declined'}.")
            return
        if writer is None:
            raise WrongState(f"This run is {run.status}, so it is waiting for no approval.")
        if run.approval is None or run.approval.call_id != call_id:
            raise NotFound("call waiting for approval", call_id)
        run.decisions[call_id], run.approval = approve, None
        run.generation += 1
        try:
            await supervisor.requeue(writer)
        except Superseded:
            raise Conflict(()) from None

    await retrying(attempt)
