"""Limits each user's model calls a minute. The count is in the store, so every process shares it."""

import math
import time

from parley.backends.records import user_partition
from parley.backends.store import Change, Store
from parley.backends.table import Add, Conflict, Key
from parley.core.errors import RateLimited


class RateLimit:
    def __init__(self, store: Store, per_minute: int) -> None:
        self._store, self._per_minute = store, per_minute

    async def commit_counted(self, owner: str, *changes: Change) -> None:
        """Commit the changes and count one call, or do neither. So a refused or repeated request is not counted."""
        now = time.time()
        minute_ends = (int(now) // 60 + 1) * 60
        key = Key(user_partition(owner), f"RATE#{minute_ends}")
        try:
            await self._store.commit(*changes, Add(key, {"calls": 1}, self._per_minute, minute_ends + 60))
        except Conflict as conflict:
            if conflict.keys != {key}:
                raise
            wait = math.ceil(minute_ends - now)
            message = f"You have made this minute's {self._per_minute} model calls. Try again in {wait} s."
            raise RateLimited(message, wait) from None
