"""A room's messages. They are only ever added, and a commit gives each its number."""

import asyncio
import re
import time
from contextlib import suppress
from itertools import accumulate, takewhile
from weakref import WeakValueDictionary

from parley.backends.changes import note_change
from parley.backends.store import Change, Store, retrying
from parley.backends.sweeper import Sweeper
from parley.core.errors import IdempotencyConflict, InvalidRequest, WrongState
from parley.core.schemas import Page
from parley.rooms.files import publish
from parley.rooms.models import NewRoomMessage, RoomFile
from parley.rooms.people import People, name_of
from parley.rooms.records import FileRecord, Head, Mention, MessageRecord, Roster, SendKey
from parley.rooms.service import Rooms

_MENTION = re.compile(r"(?<![\w/])@(\w(?:[\w-]*\w)?)")
_CURSOR = re.compile(r"[1-9][0-9]{0,11}")
_PAGE_CHARACTERS = 400_000
"""Even escaped, a page fits a Lambda's reply, so nobody's long messages can shut others out of a room."""


class Messages:
    def __init__(self, store: Store, sweeper: Sweeper, rooms: Rooms, people: People) -> None:
        self._store, self._sweeper, self._rooms, self._people = store, sweeper, rooms, people
        self._lines = WeakValueDictionary[str, asyncio.Lock]()

    async def send(self, user_id: str, room_id: str, new: NewRoomMessage) -> tuple[MessageRecord, bool]:
        """The message, and whether this call added it."""
        # The commit keeps the order. The line only spares senders in one process from undoing each other's work.
        async with self._line(room_id):
            message, created = await retrying(lambda: self._send(user_id, room_id, new))
        return (await self._named([message]))[0], created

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
        return await self._named(_fitting(messages[::-1])[::-1])

    async def after(self, user_id: str, room_id: str, seq: int, limit: int, wait: float) -> list[MessageRecord]:
        """Waits for the first. Removing a member writes the head, so it also ends their wait."""
        deadline = time.monotonic() + wait
        while True:
            # Senders who are already in line go first, so a crowd of readers takes a burst in one page each.
            async with self._line(room_id):
                pass
            with self._store.watching(Head.key_of(room_id)) as written:
                head, _, _ = await self._rooms.enter(user_id, room_id)
                if head.last_seq > seq:
                    break
                if (left := deadline - time.monotonic()) <= 0 or self._store.released:
                    return []
                with suppress(TimeoutError):
                    await asyncio.wait_for(written.wait(), left)
        return await self._named(_fitting(await self._run_of(room_id, seq + 1, min(head.last_seq, seq + limit))))

    def _line(self, room_id: str) -> asyncio.Lock:
        return self._lines.setdefault(room_id, asyncio.Lock())

    async def _send(self, user_id: str, room_id: str, new: NewRoomMessage) -> tuple[MessageRecord, bool]:
        head, seat, (key, roster, *files) = await self._rooms.enter(
            user_id,
            room_id,
            (SendKey, SendKey.key_of(room_id, user_id, new.client_message_id)),
            (Roster, Roster.key_of(room_id)),
            *((FileRecord, FileRecord.key_of(room_id, each)) for each in new.file_ids),
        )
        if key and (first := await self._store.get(MessageRecord, MessageRecord.key_of(room_id, key.seq))):
            if (first.text, [file.id for file in first.files]) != (new.text, new.file_ids):
                raise IdempotencyConflict("This client_message_id was used for another message. Give each its own.")
            return first, False
        if head.kind == "dm" and head.member_count < 2:
            raise WrongState("The other person has deleted their account.")
        published = publish(user_id, new.file_ids, files, head.last_seq + 1)
        message = head.append(user_id, new.text, [RoomFile(**dict(file)) for file in files])
        message.client_message_id, seat.read_seq = new.client_message_id, message.seq
        key = SendKey(room_id=room_id, sender_id=user_id, client_message_id=new.client_message_id, seq=message.seq)
        message.mentions = _mentioned(new.text, roster) if roster else []
        owed = [Mention(room_id=room_id, seq=message.seq, participant_id=each) for each in message.mentions]
        # The seat's version refuses a sender who has just been removed.
        changes: list[Change] = [head, seat, message, key, *published, *owed, *(each.due() for each in owed)]
        changes += [note_change(each) for each in head.pair if each != user_id]
        await self._store.commit(*changes)
        self._sweeper.act_on(changes)
        return message, True

    async def _run_of(self, room_id: str, first: int, last: int) -> list[MessageRecord]:
        """A query is no snapshot, so it stops short of a message whose commit it has seen only in part."""
        if last < first:
            return []
        low, high = MessageRecord.key_of(room_id, first), MessageRecord.key_of(room_id, last)
        found = await self._store.between(MessageRecord, low, high, limit=last - first + 1)
        return [message for _, message in takewhile(lambda each: each[0] == each[1].seq, enumerate(found, first))]

    async def _named(self, messages: list[MessageRecord]) -> list[MessageRecord]:
        """Names are looked up and not stored, so a rename or a deleted account shows in old messages too."""
        from_people = [message for message in messages if message.sender_type == "user"]
        users = await self._people.find(message.sender_id for message in from_people)
        for message in from_people:
            message.sender_name = name_of(users.get(message.sender_id))
        return messages


def _fitting(messages: list[MessageRecord]) -> list[MessageRecord]:
    sizes = accumulate(len(each.text) + sum(len(file.name) for file in each.files) for each in messages)
    return [message for message, size in zip(messages, sizes, strict=True) if size <= _PAGE_CHARACTERS]


def _mentioned(text: str, roster: Roster) -> list[str]:
    """Only a person's message comes this way, so agents never set each other off."""
    handles = {handle.casefold() for handle in _MENTION.findall(text)}
    return [agent.id for agent in roster.agents if agent.handle.casefold() in handles]
