"""Fills a new chat's partition. The chat's own record is written last, so nobody sees half of one."""

from datetime import datetime

from parley.backends.due import Due
from parley.backends.records import Record, chat_partition
from parley.backends.store import SPILL_BYTES, Change, Store
from parley.backends.table import MAX_COMMIT_BYTES, MAX_COMMIT_ITEMS
from parley.chats.models import ChatRecord
from parley.core import clock

DISCARD_UNFINISHED = "discard_unfinished_chat"
_PATIENCE_SECONDS = 24 * 3600
_PURGE_ITEMS = 2000
_BATCH_ITEMS = MAX_COMMIT_ITEMS - 10
_BATCH_BYTES = MAX_COMMIT_BYTES // 2
"""Both leave room for what is committed with a batch."""


def safety_net(owner: str, chat_id: str) -> Due:
    """Commit it before the chat's first row or blob, and its removal with the chat."""
    return Due(kind=DISCARD_UNFINISHED, owner=owner, target=chat_id, at=clock.after(_PATIENCE_SECONDS))


async def discard_unfinished(store: Store, due: Due) -> datetime | None:
    if await store.get(ChatRecord, ChatRecord.key_of(due.owner, due.target)):
        return None
    return None if await store.purge(chat_partition(due.owner, due.target), _PURGE_ITEMS) else clock.now()


class Batch:
    """Changes that fit in one commit."""

    def __init__(self) -> None:
        self._changes: list[Change] = []
        self._bytes = 0

    def add(self, *changes: Change) -> None:
        self._changes += changes
        self._bytes += sum(min(len(each.stored_json()), SPILL_BYTES) for each in changes if isinstance(each, Record))

    @property
    def full(self) -> bool:
        return len(self._changes) >= _BATCH_ITEMS or self._bytes >= _BATCH_BYTES

    def take(self) -> list[Change]:
        taken, self._changes, self._bytes = self._changes, [], 0
        return taken
