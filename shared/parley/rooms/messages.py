"""Reads a room's messages, which are only ever added."""

import asyncio
import re
import time
from contextlib import suppress
from itertools import accumulate, takewhile

from cachetools import TTLCache

from parley.backends.store import Store
from parley.core.errors import InvalidRequest
from parley.core.schemas import Page
from parley.rooms.people import People
from parley.rooms.records import Head, MessageRecord
from parley.rooms.sending import Sender
from parley.rooms.service import Rooms

_CURSOR = re.compile(r"[1-9][0-9]{0,11}")
_SHARED_PAGES, _SHARED_SECONDS = 32, 1
"""Only a sender's name can go out of date."""
_PAGE_CHARACTERS = 400_000
"""Even escaped, a page fits a Lambda's reply, so nobody's long messages can shut others out of a room."""


class Messages:
    def __init__(self, store: Store, rooms: Rooms, people: People, sender: Sender) -> None:
        self._store, self._rooms, self._people, self._sender = store, rooms, people, sender
        # Readers whom one commit wakes all want the same page. Each is still let in by themself.
        self._just_read: TTLCache[tuple[str, int, int], list[MessageRecord]] = TTLCache(_SHARED_PAGES, _SHARED_SECONDS)

    async def newest(self, user_id: str, room_id: str, limit: int, cursor: str | None) -> Page[MessageRecord]:
        if cursor and not _CURSOR.fullmatch(cursor):
            raise InvalidRequest("cursor: pass the `next_cursor` of the page before, unchanged.")
        head, _, _ = await self._rooms.enter(user_id, room_id)
        messages = await self.through(room_id, min(int(cursor or head.last_seq), head.last_seq), limit)
        older = messages[0].seq - 1 if messages else 0
        return Page.model_construct(items=messages, next_cursor=str(older) if older else None)

    async def through(self, room_id: str, seq: int, limit: int) -> list[MessageRecord]:
        """The messages that end with this one, oldest first. The caller has checked membership."""
        messages = await self._run_of(room_id, max(seq - limit + 1, 1), seq)
        return await self._people.name_senders(_fitting(messages[::-1])[::-1])

    async def after(self, user_id: str, room_id: str, seq: int, limit: int, wait: float) -> list[MessageRecord]:
        """Waits for the first. Removing a member writes the head, so it also ends their wait."""
        deadline = time.monotonic() + wait
        while True:
            await self._sender.caught_up(room_id)  # So that each of a crowd of readers takes a burst in one page.
            with self._store.watching(Head.key_of(room_id)) as written:
                head, _, _ = await self._rooms.enter(user_id, room_id)
                if head.last_seq > seq:
                    break
                if (left := deadline - time.monotonic()) <= 0 or self._store.released:
                    return []
                with suppress(TimeoutError):
                    await asyncio.wait_for(written.wait(), left)
        wanted = room_id, seq + 1, min(head.last_seq, seq + limit)
        if not (page := self._just_read.get(wanted)):
            page = self._just_read[wanted] = await self._people.name_senders(_fitting(await self._run_of(*wanted)))
        return page

    async def _run_of(self, room_id: str, first: int, last: int) -> list[MessageRecord]:
        """A query is no snapshot, so it stops short of a message whose commit it has seen only in part."""
        if last < first:
            return []
        low, high = MessageRecord.key_of(room_id, first), MessageRecord.key_of(room_id, last)
        found = await self._store.between(MessageRecord, low, high, limit=last - first + 1)
        return [message for _, message in takewhile(lambda each: each[0] == each[1].seq, enumerate(found, first))]


def _fitting(messages: list[MessageRecord]) -> list[MessageRecord]:
    sizes = accumulate(len(each.text) + sum(len(file.name) for file in each.files) for each in messages)
    return [message for message, size in zip(messages, sizes, strict=True) if size <= _PAGE_CHARACTERS]
