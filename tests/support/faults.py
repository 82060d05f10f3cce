"""A table that fails on cue."""

import asyncio
import threading
from contextlib import suppress

from parley.backends.table import Conflict
from parley.core.errors import Unavailable


class FaultyTable:
    """Pass `wrap` as a deployment's `wrap_table`."""

    def __init__(self):
        self.commits, self.faulted, self.dead, self._fault = [], False, False, None
        self._thawed = threading.Event()
        self._thawed.set()
        self.held, self._holding = [], False

    def wrap(self, table):
        return _Wrapped(self, table)

    def fail_at(self, commit, *, landed, fatal, then):
        """Fail the commit of that number from now, before or after it lands. A fatal fault is the process's death."""
        self.commits, self._fault, self._then = [], (commit, landed, fatal), then

    def freeze(self):
        """Stall every call, as a paused process does."""
        self._thawed.clear()

    def hold_commits(self):
        """Keep commits on their way to the table, in `held`, until the thaw."""
        self._holding = True

    def thaw(self):
        self._holding = False
        self._thawed.set()

    async def commit(self, table, writes):
        await self.enter()
        self.held += [writes] * self._holding
        while self._holding:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        self.commits.append(writes)
        if self._fault and len(self.commits) == self._fault[0]:
            (_, landed, self.dead), self._fault = self._fault, None
            if landed:
                with suppress(Conflict):  # The process dies before it can learn of it.
                    await table.commit(writes)
            self._then()
            self.faulted = True
            raise Unavailable("The store failed on cue.")
        await table.commit(writes)

    async def enter(self):
        while not self._thawed.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        if self.dead:
            raise Unavailable("The process is dead.")


class _Wrapped:
    """On AWS each function has a table of its own, and they fail together."""

    def __init__(self, faults, table):
        self._faults, self._table = faults, table

    async def commit(self, writes):
        await self._faults.commit(self._table, writes)

    async def close(self):
        await self._table.close()

    def __getattr__(self, name):
        async def call(*arguments, **options):
            await self._faults.enter()
            return await getattr(self._table, name)(*arguments, **options)

        return call
