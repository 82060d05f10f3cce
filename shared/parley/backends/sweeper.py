"""Carries out due items: at once for the caller that wrote one, and later for whatever a crash left."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import datetime

from parley.backends.due import SHARDS, Due
from parley.backends.ports import Backend
from parley.backends.store import Store
from parley.backends.table import LAST, Conflict, Key
from parley.core import clock
from parley.core.telemetry import log_failure

DueHandler = Callable[[Due], Awaitable[datetime | None]]
"""Does the work, and may be called twice for it. Returns when to come back, or `None` when nothing is left."""

_BATCH = 25
_RETRY_SECONDS = 30


class Sweeper:
    def __init__(self, backend: Backend, store: Store, handlers: Mapping[str, DueHandler]) -> None:
        self._table, self._timers, self._store, self._handlers = backend.table, backend.timers, store, handlers

    async def attend(self, due: Due) -> None:
        """Act on a due item now, and set a timer for any work that remains."""
        if again := await self._handle(due):
            await self._timers.set(due.name, again)

    async def fire(self, name: str) -> None:
        """A timer went off."""
        due = await self._store.get(Due, Due.key_of(name))
        if due and due.at > clock.now():
            await self._timers.set(due.name, due.at)
        elif due:
            await self.attend(due)

    async def sweep(self) -> None:
        """Handle every item whose time has come."""
        await asyncio.gather(*(self._sweep_shard(shard) for shard in SHARDS))

    async def _sweep_shard(self, shard: str) -> None:
        low, high = "0", clock.sortable(clock.now()) + LAST
        while entries := await self._table.query_index(shard, low, high, limit=_BATCH):
            await asyncio.gather(*(self._sweep_item(key) for _, key in entries))
            low = entries[-1][0] + " "

    async def _sweep_item(self, key: Key) -> None:
        due = await self._store.get(Due, key)
        if due and due.at <= clock.now():
            await self._handle(due)

    async def _handle(self, due: Due) -> datetime | None:
        try:
            again = await self._handlers[due.kind](due)
        except Exception as error:
            log_failure("due item failed", error, due=due.name)
            again = clock.after(_RETRY_SECONDS)
        due.at = again or due.at
        with suppress(Conflict):  # Someone has replaced or removed it, and theirs is the newer word.
            await self._store.commit(due if again else due.removal())
        return again
