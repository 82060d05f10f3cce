"""Deletes an account: locks it at once, and then removes all that it holds."""

import time
from contextlib import suppress
from datetime import datetime

from parley.accounts.users import Users
from parley.backends.due import Due
from parley.backends.records import user_partition
from parley.backends.store import Store
from parley.backends.sweeper import Sweeper
from parley.chats.service import Chats
from parley.core import clock, limits
from parley.core.errors import NotFound
from parley.history import jobs
from parley.turns.deletion import Deleter

ERASE_ACCOUNT = "erase_account"
_ITEMS_AT_A_TIME = 2000
_PASSES = {"first": 0, "last": limits.STEP_SECONDS + 120}
"""The last follows whatever was under way when the account was locked, and takes what that has written since."""


class Erasure:
    def __init__(self, store: Store, sweeper: Sweeper, users: Users, chats: Chats, deleter: Deleter) -> None:
        self._store, self._sweeper, self._users, self._chats, self._deleter = store, sweeper, users, chats, deleter

    async def begin(self, owner: str) -> None:
        passes = [Due(kind=ERASE_ACCOUNT, owner=owner, target=name, at=clock.after(at)) for name, at in _PASSES.items()]
        await self._users.close(owner, *passes)
        await jobs.arm_apart(self._sweeper, passes[0])

    async def erase(self, due: Due) -> datetime | None:
        owner, deadline = due.owner, time.monotonic() + jobs.STEP_SECONDS
        for hook in self._users.removal_hooks:  # First, since some stop what would make more chats.
            await hook(owner)
        async for chat in self._chats.every(owner):
            with suppress(NotFound):  # It went with its parent.
                await self._deleter.delete(owner, chat.id)
            if time.monotonic() >= deadline:
                return clock.now()
        return None if await self._store.purge(user_partition(owner), _ITEMS_AT_A_TIME) else clock.now()
