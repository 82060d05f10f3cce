"""Which agents hold a chat. One that meets a chat midway is handed its history, and each is told when it is deleted."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec import json

from parley.agents.service import Agents
from parley.backends.due import Due
from parley.backends.records import Record, chat_partition
from parley.backends.store import Store, retrying
from parley.backends.table import ANY, LAST, Conflict, Key
from parley.chats.models import ChatRecord, MessageRecord
from parley.chats.service import Chats
from parley.core import clock
from parley.core.errors import NotFound, UrlNotAllowed
from parley.core.schemas import Json
from parley.remote.client import AgentUnavailable, Conversation, RemoteAgents
from parley.turns.engine import Engine

HAND_OVER, FORGET = "hand_over_history", "forget_conversation"

_MESSAGES_HANDED, _BYTES_HANDED = 1000, 4 * 2**20
_FIRST_WAIT, _GIVE_UP = timedelta(seconds=10), timedelta(days=7)


class Link(Record):
    owner: str
    chat_id: str
    agent_id: str

    @staticmethod
    def key_of(owner: str, chat_id: str, agent_id: str) -> Key:
        return Key(chat_partition(owner, chat_id), f"LINK#{agent_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.chat_id, self.agent_id)


class Links:
    def __init__(self, store: Store, chats: Chats, agents: Agents, remote: RemoteAgents, engine: Engine) -> None:
        self._store, self._chats, self._agents, self._remote, self._engine = store, chats, agents, remote, engine

    async def conversation_of(self, chat: ChatRecord) -> Conversation | None:
        with suppress(NotFound):
            agent = await self._agents.get(chat.owner, chat.agent_id)
            return Conversation(self._remote, agent, chat.id) if agent.kind == "remote" else None
        return None

    async def informed_conversation_of(self, chat: ChatRecord) -> Conversation | None:
        """A fork's agent has yet to hear of it."""
        if conversation := await self.conversation_of(chat):
            await self.ensure(chat.owner, conversation)
        return conversation

    async def ensure(self, owner: str, conversation: Conversation, through: int | None = None) -> None:
        link = Link(owner=owner, chat_id=conversation.id, agent_id=conversation.agent.id, version=ANY)
        if await self._store.get(Link, link.table_key()):
            return
        if turns := _as_turns(await self._chats.recent(owner, link.chat_id, _MESSAGES_HANDED, through=through)):
            await conversation.take_history(turns)

        async def attempt() -> None:
            await self._store.commit(link, (await self._chats.get(owner, link.chat_id)).unchanged())

        await retrying(attempt)

    async def imported(self, owner: str, chat_id: str) -> None:
        chat = await self._store.get(ChatRecord, ChatRecord.key_of(owner, chat_id))
        if chat and await self.conversation_of(chat):
            await self._engine.commit(_errand(HAND_OVER, owner, chat_id, chat.agent_id))

    async def deleted(self, owner: str, chat_id: str) -> None:
        """It never waits for an agent."""
        first, last = Link.key_of(owner, chat_id, ""), Link.key_of(owner, chat_id, LAST)
        for link in await self._store.all_between(Link, first, last):
            with suppress(Conflict):  # Another purge of this chat has just done it.
                await self._engine.commit(_errand(FORGET, owner, chat_id, link.agent_id), link.removal())

    async def hand_over(self, due: Due) -> datetime | None:
        return await self._run(due, lambda conversation: self.ensure(due.owner, conversation))

    async def forget(self, due: Due) -> datetime | None:
        return await self._run(due, Conversation.forget)

    async def _run(self, due: Due, errand: Callable[[Conversation], Awaitable[None]]) -> datetime | None:
        chat_id, agent_id, since = due.target.split("/")
        try:
            await errand(Conversation(self._remote, await self._agents.get(due.owner, agent_id), chat_id))
        except NotFound:
            pass
        except (AgentUnavailable, UrlNotAllowed):
            age = clock.now() - datetime.fromisoformat(since)
            return clock.now() + max(age, _FIRST_WAIT) if age < _GIVE_UP else None
        return None


def _errand(kind: str, owner: str, chat_id: str, agent_id: str) -> Due:
    return Due(kind=kind, owner=owner, target=f"{chat_id}/{agent_id}/{clock.now().isoformat()}", at=clock.now())


def _as_turns(messages: Sequence[MessageRecord]) -> list[Json]:
    """The newest that fit."""
    turns: list[Json] = []
    question: Json | None = None
    for message in messages:
        turn = {"message_id": message.id, "status": "failed", "text": "", "answer": ""}
        if message.role == "user":
            turns.append(question := turn | {"text": message.text})
        elif not message.interrupted:
            answer = {
                "status": "answered",
                "answer": message.text,
                "artifacts": message.artifacts,
                "decision": message.decision,
            }
            if question and message.source == "text_output":
                question |= answer
                question = None
            else:  # Posted in the background, so it answers nothing.
                turns.append(turn | answer)
    room = _BYTES_HANDED
    return [turn for turn in reversed(turns) if (room := room - len(json.encode(turn))) >= 0][::-1]
