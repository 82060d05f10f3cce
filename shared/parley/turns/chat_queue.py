"""Work that falls due while its chat is answering waits in line, so that it never lands in the middle of a turn."""

from datetime import datetime

from parley.backends.due import Due
from parley.backends.store import Store, retrying
from parley.backends.sweeper import Sweeper
from parley.chats.models import ChatRecord
from parley.core import clock
from parley.runs.store import Runs

DRAIN_QUEUE = "drain_chat_queue"
_ANYWAY_SECONDS = 10
"""The line only saves time. Each item in it is still due, and tries again after this long by itself."""
_BEHIND_A_PERSON_SECONDS = 3600


def drain_due(chat: ChatRecord) -> Due:
    return Due(kind=DRAIN_QUEUE, owner=chat.owner, target=chat.id, at=clock.now())


class ChatQueue:
    def __init__(self, store: Store, runs: Runs, sweeper: Sweeper) -> None:
        self._store, self._runs, self._sweeper = store, runs, sweeper

    async def has_room(self, chat: ChatRecord) -> bool:
        """Whether the chat is free, or only waiting for an approval, which background work may pass."""
        for run_id in chat.unfinished_runs:
            run = await self._runs.get(chat.owner, run_id)
            if run.status != "waiting" or run.handoff:
                return False
        return True

    async def hold_back(self, chat: ChatRecord, due: Due, *, behind: str | None) -> datetime | None:
        """Put the item in line if the chat has no room, or if the run `behind` has not ended. Says when to try anyway.

        Raises `Conflict` if the chat has changed, as when its turn has just ended.
        """
        room = await self.has_room(chat)
        if room and behind not in chat.unfinished_runs:
            return None
        if due.name not in chat.queue:
            chat.queue.append(due.name)
            await self._store.commit(chat)
        return clock.after(_BEHIND_A_PERSON_SECONDS if room else _ANYWAY_SECONDS)

    async def drain(self, due: Due) -> None:
        taken: set[str] = set()

        async def take_next() -> str | None:
            """One that has had its try and joined again stays in line."""
            chat = await self._store.get(ChatRecord, ChatRecord.key_of(due.owner, due.target))
            if (
                chat is None
                or chat.deleted
                or not chat.queue
                or chat.queue[0] in taken
                or not await self.has_room(chat)
            ):
                return None
            name = chat.queue.pop(0)
            await self._store.commit(chat)
            return name

        while name := await retrying(take_next):
            taken.add(name)
            if waiting := await self._store.get(Due, Due.key_of(name)):
                await self._sweeper.attend(waiting)
