"""Adds people's messages to rooms. Those that reach one process together share a commit, which numbers them."""

import asyncio
import re
from dataclasses import dataclass, field
from functools import partial

from parley.backends.changes import note_change
from parley.backends.store import Change, Store, retrying
from parley.backends.sweeper import Sweeper
from parley.core.access import Caller
from parley.core.errors import IdempotencyConflict, InvalidRequest, NotFound, Unavailable, WrongState
from parley.rooms.files import publish
from parley.rooms.models import NewRoomMessage, RoomFile
from parley.rooms.people import People
from parley.rooms.records import FileRecord, Head, Mention, MessageRecord, Roster, SeatedAgent, SendKey
from parley.rooms.service import Rooms
from parley.usage.rate_limit import RateLimit

Sent = tuple[MessageRecord, bool]

_MENTION = re.compile(r"(?<![\w/])@(\w(?:[\w-]*\w)?)")
_SENDS_PER_COMMIT, _SHARING_CHARACTERS = 32, 10_000
"""A plain send takes three of a commit's hundred writes, and this many of this length fit its 4 MiB."""


@dataclass(eq=False)
class _Send:
    caller: Caller
    new: NewRoomMessage
    outcome: asyncio.Future[Sent | Exception] = field(default_factory=asyncio.Future)

    @property
    def plain(self) -> bool:
        return not self.new.file_ids and len(self.new.text) <= _SHARING_CHARACTERS and "@" not in self.new.text


@dataclass
class _Draft:
    """A commit in the making."""

    head: Head | None = None
    changes: list[Change] = field(default_factory=list)
    to_tell: set[str] = field(default_factory=set)
    calls_a_model: bool = False


class Sender:
    def __init__(self, store: Store, sweeper: Sweeper, rooms: Rooms, people: People, model_calls: RateLimit) -> None:
        self._store, self._sweeper, self._rooms, self._people = store, sweeper, rooms, people
        self._model_calls = model_calls
        self._lines: dict[str, list[_Send]] = {}

    async def send(self, caller: Caller, room_id: str, new: NewRoomMessage) -> Sent:
        """The message, once it is durable, and whether this call added it."""
        if room_id not in self._lines:
            self._lines[room_id] = []
            self._sweeper.tasks.spawn(self._work_off(room_id))
        self._lines[room_id].append(send := _Send(caller, new))
        if isinstance(outcome := await asyncio.shield(send.outcome), Exception):
            raise outcome
        await self._people.name_senders([outcome[0]])
        return outcome

    async def caught_up(self, room_id: str) -> None:
        """Waits for the sends that are in line now, and not for those that join them."""
        if line := self._lines.get(room_id):
            await asyncio.wait([line[-1].outcome])

    async def _work_off(self, room_id: str) -> None:
        line = self._lines[room_id]
        try:
            while line:
                group = _next_group(line)
                try:
                    outcomes = await retrying(partial(self._commit, room_id, group))
                except Exception as error:
                    outcomes = dict.fromkeys(group, error)
                for send, outcome in outcomes.items():
                    line.remove(send)
                    send.outcome.set_result(outcome)
        finally:
            for send in self._lines.pop(room_id):
                send.outcome.set_result(Unavailable("Parley is stopping. Send this again."))

    async def _commit(self, room_id: str, group: list[_Send]) -> dict[_Send, Sent | Exception]:
        """Each sender is let in, or refused, by themself."""
        draft, outcomes = _Draft(), dict[_Send, Sent | Exception]()
        for send in group:
            try:
                outcomes[send] = await self._add(draft, room_id, send.caller, send.new)
            except (NotFound, IdempotencyConflict, InvalidRequest, WrongState) as refusal:
                outcomes[send] = refusal
        if draft.head:
            changes = [draft.head, *draft.changes, *map(note_change, draft.to_tell)]
            if draft.calls_a_model:
                await self._model_calls.commit_counted(group[0].caller.id, *changes)
            else:
                await self._store.commit(*changes)
            self._sweeper.act_on(changes)
        return outcomes

    async def _add(self, draft: _Draft, room_id: str, caller: Caller, new: NewRoomMessage) -> Sent:
        head, seat, (key, roster, *files) = await self._rooms.enter(
            caller.id,
            room_id,
            (SendKey, SendKey.key_of(room_id, caller.id, new.client_message_id)),
            (Roster, Roster.key_of(room_id)),
            *((FileRecord, FileRecord.key_of(room_id, each)) for each in new.file_ids),
        )
        if key and (first := await self._store.get(MessageRecord, MessageRecord.key_of(room_id, key.seq))):
            if (first.text, [file.id for file in first.files]) != (new.text, new.file_ids):
                raise IdempotencyConflict("This client_message_id was used for another message. Give each its own.")
            return first, False
        if head.kind == "dm" and head.member_count < 2:
            raise WrongState("The other person has deleted their account.")
        head = draft.head or head
        published = publish(caller.id, new.file_ids, files, head.last_seq + 1)
        message = head.append(caller.id, new.text, [RoomFile(**dict(file)) for file in files])
        message.client_message_id, seat.read_seq = new.client_message_id, message.seq
        key = SendKey(room_id=room_id, sender_id=caller.id, client_message_id=new.client_message_id, seq=message.seq)
        owed = [_mention(message, agent, caller) for agent in _mentioned(new.text, roster)]
        message.mentions = [each.participant_id for each in owed]
        # The seat's version refuses a sender who has just been removed.
        draft.changes += [seat, message, key, *published, *owed, *(each.due() for each in owed)]
        draft.head, draft.calls_a_model = head, bool(owed)
        draft.to_tell |= set(head.pair) - {caller.id}
        return message, True


def _next_group(line: list[_Send]) -> list[_Send]:
    """The first in line, and if it is plain, others that are. No two have one sender, so no two write one item."""
    by_sender: dict[str, _Send] = {}
    for send in line:
        by_sender.setdefault(send.caller.id, send)
    return [send for send in by_sender.values() if send.plain][:_SENDS_PER_COMMIT] if line[0].plain else line[:1]


def _mentioned(text: str, roster: Roster | None) -> list[SeatedAgent]:
    """Only a person's message comes this way, so agents never set each other off."""
    handles = {handle.casefold() for handle in _MENTION.findall(text)}
    return [agent for agent in roster.agents if agent.handle.casefold() in handles] if roster else []


def _mention(message: MessageRecord, agent: SeatedAgent, caller: Caller) -> Mention:
    key_id = caller.key_id if caller.id == agent.owner_id else agent.key_id
    return Mention(room_id=message.room_id, seq=message.seq, participant_id=agent.id, key_id=key_id)
