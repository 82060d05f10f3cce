"""Limits how often each user does something. The count is in the store, so every process shares it."""

import math
import time
from typing import Literal

from parley.backends.records import user_partition
from parley.backends.store import Change, Store
from parley.backends.table import Add, Conflict, Key
from parley.core.errors import RateLimited

_SECONDS = {"minute": 60, "day": 24 * 3600}


class RateLimit:
    def __init__(self, store: Store, counted: str, most: int, period: Literal["minute", "day"] = "minute") -> None:
        self._store, self._counted, self._most, self._period = store, counted, most, period

    async def commit_counted(self, owner: str, *changes: Change) -> None:
        """Commit the changes and count one, or do neither. So a refused or repeated request is not counted."""
        now, seconds = time.time(), _SECONDS[self._period]
        period_ends = (int(now) // seconds + 1) * seconds
        key = Key(user_partition(owner), f"RATE#{self._counted}#{period_ends}")
        try:
            await self._store.commit(*changes, Add(key, {"calls": 1}, self._most, period_ends + 60))
        except Conflict as conflict:
            if conflict.keys != {key}:
                raise
            wait = math.ceil(period_ends - now)
            message = f"You have used this {self._period}'s {self._most} {self._counted}. Try again in {wait} s."
            raise RateLimited(message, wait) from None
