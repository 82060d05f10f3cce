"""The workflows and timers ports, as queues that the local worker reads.

They need no rows of their own. Every start and every timer follows a due item in the table, and after a crash the
sweeper finds that item.
"""

import asyncio
from datetime import datetime

from parley.backends.ports import Ticket
from parley.core import clock


class LocalWorkflows:
    def __init__(self) -> None:
        self.started: asyncio.Queue[Ticket] = asyncio.Queue()

    async def start(self, ticket: Ticket) -> None:
        self.started.put_nowait(ticket)


class LocalTimers:
    def __init__(self) -> None:
        self.fired: asyncio.Queue[str] = asyncio.Queue()
        self._pending: dict[str, asyncio.TimerHandle] = {}

    async def set(self, name: str, at: datetime) -> None:
        await self.clear(name)
        delay = (at - clock.now()).total_seconds()
        self._pending[name] = asyncio.get_running_loop().call_later(delay, self._fire, name)

    async def clear(self, name: str) -> None:
        if timer := self._pending.pop(name, None):
            timer.cancel()

    def _fire(self, name: str) -> None:
        del self._pending[name]
        self.fired.put_nowait(name)
