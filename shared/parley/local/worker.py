"""Does in one process what Step Functions, the scheduler and the sweeper function do on AWS."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from parley.app.services import Services
from parley.backends.local import LocalBackend
from parley.backends.ports import Ticket
from parley.core.telemetry import log_failure
from parley.turns.drivers import StepBusy
from parley.turns.steps import Next

T = TypeVar("T")

RETRY_SECONDS = (2, 4, 8, 16, 32)
"""The waits before each retry of a step. Together they outlast a lease."""
_SWEEP_SECONDS = 1
_EXPIRY_SECONDS = 60


class Worker:
    def __init__(self, services: Services, backend: LocalBackend) -> None:
        self._engine, self._sweeper, self._backend = services.engine, services.sweeper, backend
        self._loops: list[asyncio.Task[None]] = []

    def start(self) -> None:
        loops = [
            self._serve(self._backend.workflows.started, self.execute),
            self._serve(self._backend.timers.fired, self._sweeper.fire),
            _repeat(self._begin_sweep, _SWEEP_SECONDS),
            _repeat(self._backend.table.remove_expired, _EXPIRY_SECONDS),
        ]
        self._loops = [asyncio.create_task(loop) for loop in loops]

    async def stop(self) -> None:
        for loop in self._loops:
            loop.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)

    async def execute(self, ticket: Ticket) -> None:
        """One execution: follow each step's `next`, retry a step that raises, and fail the run if it keeps on."""
        step: Next = "model"
        waits = iter(RETRY_SECONDS)
        while step != "stop":
            try:
                step, waits = await self._engine.drivers.advance(ticket, step), iter(RETRY_SECONDS)
            except Exception as error:
                log_failure("step raised", error, run_id=ticket.run_id, step=step)
                if (wait := next(waits, None)) is None:
                    # A busy step is in other hands, which have not failed.
                    return None if isinstance(error, StepBusy) else await self._engine.supervisor.give_up(ticket)
                await asyncio.sleep(wait)
        return None

    async def _begin_sweep(self) -> None:
        """Sweeps may overlap, so that one slow item, such as a dead webhook, holds up no recovery."""
        self._engine.tasks.spawn(self._sweeper.sweep())

    async def _serve(self, queue: asyncio.Queue[T], handle: Callable[[T], Coroutine[Any, Any, None]]) -> None:
        while True:
            self._engine.tasks.spawn(handle(await queue.get()))
            await asyncio.sleep(0)  # One for each turn of the loop, so that a burst cannot shut out live requests.


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        try:
            await chore()
        except Exception as error:
            log_failure("upkeep failed", error)
        await asyncio.sleep(seconds)
