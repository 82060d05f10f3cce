"""What a run does next. Both drivers, on both backends, follow this one rule."""

from dataclasses import dataclass
from typing import Literal

from parley.core.errors import ParleyError
from parley.providers.failures import ModelFailure
from parley.runs.models import RunError, RunRecord, Step
from parley.runs.writer import LogWriter
from parley.turns.context import Context, ContextReader
from parley.turns.scratch import Scratch

Next = Step | Literal["stop"]
"""`stop` ends the execution: the run has ended, or is waiting, or another execution has it."""

Work = Step | Literal["handoff"]


@dataclass
class Turn:
    """A run in the hands of a driver."""

    run: RunRecord
    log: LogWriter
    context: Context | None = None
    """What the accept read, when the turn goes on in the same process."""
    scratch: Scratch | None = None

    async def read_context(self, contexts: ContextReader) -> Context:
        self.context = self.context or await contexts.of_run(self.run)
        return self.context


def next_step(run: RunRecord) -> Step:
    if run.error or run.answered:
        return "finish"
    return "tools" if run.calls_pending else "model"


def work_of(run: RunRecord, step: Step) -> Work:
    return "handoff" if step == "model" and run.handoff else step


def error_of(failure: ParleyError, step: Step) -> RunError:
    error = RunError(code=failure.code, message=failure.message, step=step)
    if isinstance(failure, ModelFailure):
        error.provider_status, error.provider_request_id = failure.provider_status, failure.provider_request_id
    return error
