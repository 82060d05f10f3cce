"""Mends Parley's display copy from the agent's own history. No list or read of a chat ever waits for this."""

import hashlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from pydantic import Field

from parley.artifacts.board import Board
from parley.backends.changes import note_change
from parley.backends.records import Record, chat_partition
from parley.backends.store import Change, Store, retrying
from parley.backends.table import Key
from parley.chats.models import ChatRecord, MessageRecord
from parley.chats.service import Chats
from parley.core.errors import NotFound, RunInProgress, WrongState
from parley.core.ids import Place
from parley.core.schemas import Page, Schema
from parley.remote.client import Conversation
from parley.remote.links import Links
from parley.remote.protocol import RemoteTurn
from parley.runs.store import Runs

Supersede = Callable[[MessageRecord], Awaitable[list[Change]]]
"""Gives the writes that keep a text which is about to change, for the links that show it."""

_TURNS = 100
_MESSAGES_TO_A_REPLY = 20
"""How far after its question a reply is looked for. Updates and interrupted tries may lie between."""


class Synced(Schema):
    changed: int = Field(description="How many turns were added or mended.")
    earlier_cursor: str | None = Field(description="Set if the agent has summarized and archived earlier turns.")


class Copied(Record):
    """The reply that a sync added for a turn, which need not stand beside its question."""

    owner: str
    chat_id: str
    digest: str
    reply_id: str = ""

    @classmethod
    def of(cls, chat: ChatRecord, turn: RemoteTurn) -> "Copied":
        return cls(owner=chat.owner, chat_id=chat.id, digest=hashlib.sha256(turn.message_id.encode()).hexdigest())

    def table_key(self) -> Key:
        return Key(chat_partition(self.owner, self.chat_id), f"COPIED#{self.digest}")


class Sync:
    def __init__(self, store: Store, chats: Chats, runs: Runs, links: Links, supersede: Supersede) -> None:
        self._store, self._chats, self._runs, self._links = store, chats, runs, links
        self._supersede = supersede

    async def sync(self, owner: str, chat_id: str) -> Synced:
        history = await (await self._conversation(await self._idle_chat(owner, chat_id))).history()
        answered = [turn for turn in history.messages if turn.status == "answered"][-_TURNS:]
        changed = [await retrying(partial(self._copy, owner, chat_id, turn)) for turn in answered]
        return Synced(changed=sum(changed), earlier_cursor=history.before)

    async def earlier(self, owner: str, chat_id: str, cursor: str) -> Page[RemoteTurn]:
        """The archived turns that the chat does not show already. They are not stored."""
        chat = await self._chats.get(owner, chat_id)
        history = await (await self._conversation(chat)).history(cursor)
        turns = [turn for turn in history.messages if not _number_in(chat, turn)]
        copies = await self._store.get_many(*((Copied, Copied.of(chat, turn).table_key()) for turn in turns))
        return Page(
            items=[turn for turn, copy in zip(turns, copies, strict=True) if not copy], next_cursor=history.before
        )

    async def _copy(self, owner: str, chat_id: str, turn: RemoteTurn) -> bool:
        chat = await self._idle_chat(owner, chat_id)
        copied = await self._store.get(Copied, Copied.of(chat, turn).table_key())
        number = _number_in(chat, turn)
        reply = await self._chats.message(owner, copied.reply_id) if copied else await self._reply_to(chat, number)
        # A history may be as bare as the protocol allows, and what it leaves out stays as the callback brought it.
        artifacts = turn.artifacts or [] if reply is None or "artifacts" in turn.model_fields_set else reply.artifacts
        decision = turn.decision if reply is None or "decision" in turn.model_fields_set else reply.decision
        wanted = (turn.answer, artifacts, decision)
        if not any(wanted) or (reply and (reply.text, reply.artifacts, reply.decision) == wanted):
            return False
        if _place_in(chat, turn, "run"):  # A schedule's answer, which its own run posted or kept quiet.
            return False
        changes: list[Change] = []
        if reply is None:
            changes += [] if number or not turn.text else [chat.append("user", "text_input", turn.text, None)]
            reply = chat.append("assistant", "text_output", "", None)
            changes += await self._answer_run(chat, number, reply) if number else []
            changes.append(Copied.of(chat, turn).model_copy(update={"reply_id": reply.id}))
        elif reply.text != turn.answer:
            changes += await self._supersede(reply)
        reply.text, reply.artifacts, reply.decision = wanted
        if reply.artifacts:
            board = await Board.of(self._store, owner, chat_id)
            board.place(reply.id, reply.artifacts)
            changes.append(board)
        await self._store.commit(chat, reply, *changes, note_change(owner))
        return True

    async def _answer_run(self, chat: ChatRecord, number: int, reply: MessageRecord) -> list[Change]:
        """The run that gave up on this question gets the reply, so that it can no longer be retried."""
        run_id, run = (await self._chats.message(chat.owner, Place(chat.id, number).id("msg"))).run_id, None
        while run_id and (run := await self._runs.find(chat.owner, run_id)):
            run_id = run.retried_by
        if run is None or run.chat_id != chat.id:
            return []
        run.reply_id, reply.run_id = reply.id, run.id
        return [run]

    async def _reply_to(self, chat: ChatRecord, number: int | None) -> MessageRecord | None:
        if number is None:
            return None
        first, last = (MessageRecord.key_of(chat.owner, chat.id, number + n) for n in (0, _MESSAGES_TO_A_REPLY))
        named, *following = await self._store.between(MessageRecord, first, last, limit=_MESSAGES_TO_A_REPLY)
        if named.role == "assistant":  # It was handed over as a turn with no question.
            return named
        for message in following:
            if message.role == "user":
                break
            if message.source == "text_output" and not message.interrupted:
                return message
        return None

    async def _idle_chat(self, owner: str, chat_id: str) -> ChatRecord:
        chat = await self._chats.get(owner, chat_id)
        if chat.active_run_id:
            raise RunInProgress("This chat is waiting for its agent. Sync it once that turn has ended.")
        return chat

    async def _conversation(self, chat: ChatRecord) -> Conversation:
        if (conversation := await self._links.conversation_of(chat)) is None:
            raise WrongState("This chat's agent is not a remote one.")
        return conversation


def _place_in(chat: ChatRecord, turn: RemoteTurn, prefix: str) -> int | None:
    with suppress(NotFound):
        place = Place.of(turn.message_id, prefix)
        return place.number if place.chat_id == chat.id else None
    return None


def _number_in(chat: ChatRecord, turn: RemoteTurn) -> int | None:
    """Of the turn's question, if it is one of this chat's own messages."""
    number = _place_in(chat, turn, "msg")
    return number if number and number <= chat.message_count else None
