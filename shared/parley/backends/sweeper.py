"""Carries out due items: at once for the caller that wrote one, and later for whatever a crash left."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from parley.backends.due import SHARDS, Due
from parley.backends.ports import Backend
from parley.backends.store import Change, Store
from parley.backends.table import LAST, Conflict, Key
from parley.core import clock
from parley.core.errors import Unavailable
from parley.core.tasks import Tasks
from parley.core.telemetry import log_failure

DueHandler = Callable[[Due], Awaitable[datetime | None]]
"""Does the work, and may be called twice for it. Returns when to come back, or `None` when nothing is left."""

_BATCH = 4
"""For each shard. A large backlog is thus worked off a little at a time, between live requests."""
_RETRY_SECONDS = 30


class Sweeper:
    def __init__(self, backend: Backend, store: Store, handlers: dict[str, DueHandler]) -> None:
        self._table, self._timers, self._store = backend.table, backend.timers, store
        self.handlers, self.tasks = handlers, Tasks()
        self._in_hand = Counter[str]()

    async def attend(self, due: Due) -> None:
        """Act on a due item now, and set a timer for any work that remains."""
        if await self._handle(due):
            await self._set_timer(due)

    def act_on(self, committed: Iterable[Change]) -> None:
        """Begin the items of a commit that are due already, without waiting for them."""
        for change in committed:
            if isinstance(change, Due) and change.at <= clock.now():
                self.tasks.spawn(self.attend(change))

    async def arm(self, due: Due) -> None:
        """Have a committed item handled at its time, and not at the next sweep after it."""
        if due.at <= clock.now():
            self.tasks.spawn(self.fire(due.name))
        else:
            await self._set_timer(due)

    async def disarm(self, due: Due) -> None:
        with _timers_may_fail():
            await self._timers.clear(due.name)

    async def fire(self, name: str) -> None:
        """A timer went off."""
        due = await self._store.get(Due, Due.key_of(name))
        if due and due.at > clock.now():
            await self._set_timer(due)
        elif due:
            await self.attend(due)

    async def sweep(self) -> None:
        """Handle every item whose time has come, but for those that this process is at work on."""
        await asyncio.gather(*(self._sweep_shard(shard) for shard in SHARDS))

    async def _sweep_shard(self, shard: str) -> None:
        low, high = "0", clock.sortable(clock.now()) + LAST
        while entries := await self._table.query_index(shard, low, high, limit=_BATCH):
            await asyncio.gather(*(self._sweep_item(key) for _, key in entries))
            low = entries[-1][0] + " "

    async def _sweep_item(self, key: Key) -> None:
        due = await self._store.get(Due, key)
        if due and due.at <= clock.now() and due.name not in self._in_hand:
            await (self.attend if due.punctual else self._handle)(due)

    async def _handle(self, due: Due) -> datetime | None:
        self._in_hand[due.name] += 1
        try:
            again = await self._outcome(due)
            due.at = again or due.at
            with suppress(Conflict):  # Someone has replaced or removed it, and theirs is the newer word.
                await self._store.commit(due if again else due.removal())
            return again
        finally:
            self._in_hand[due.name] -= 1
            if not self._in_hand[due.name]:
                del self._in_hand[due.name]

    async def _outcome(self, due: Due) -> datetime | None:
        try:
            return await self.handlers[due.kind](due)
        except Exception as error:
            log_failure("due item failed", error, due=due.name)
            return clock.after(_RETRY_SECONDS)

    async def _set_timer(self, due: Due) -> None:
        with _timers_may_fail():
            await self._timers.set(due.name, due.at)


@contextmanager
def _timers_may_fail() -> Iterator[None]:
    """The item is the record, and a sweep stands in for a timer that was not set."""
    try:
        yield
    except Unavailable as error:
        log_failure("timer not changed", error)
