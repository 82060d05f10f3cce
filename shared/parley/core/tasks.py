"""Work that outlives the request that began it."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from parley.core.telemetry import log_failure


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._forget)

    async def drain(self, seconds: float) -> None:
        """Wait for the work to end, with any that it begins, and cancel what is left after `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._running:
                    await asyncio.wait(self._running)
        if late := list(self._running):
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log_failure("background work failed", error)
