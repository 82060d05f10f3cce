"""Deletes a chat: hides it, ends its run, and only then removes its rows, so no late writer can bring any back."""

from collections.abc import Awaitable, Callable
from datetime import datetime

from parley.backends.due import Due
from parley.backends.records import chat_partition
from parley.backends.store import Store, retrying
from parley.backends.sweeper import Sweeper
from parley.chats.models import ChatRecord
from parley.chats.service import Chats
from parley.core import clock
from parley.core.ids import Place
from parley.turns.supervisor import Supervisor

PURGE_CHAT = "purge_chat"
_ITEMS_AT_A_TIME = 2000
_DRIVER_SECONDS = 2


class Deleter:
    def __init__(self, store: Store, chats: Chats, supervisor: Supervisor, sweeper: Sweeper) -> None:
        self._store, self._chats, self._supervisor, self._sweeper = store, chats, supervisor, sweeper
        self.hooks: list[Callable[[str, str], Awaitable[None]]] = []
        """Each removes what a feature keeps for a chat outside its partition. They take the owner and the chat's id."""

    async def delete(self, owner: str, chat_id: str) -> None:
        await self._sweeper.attend(await self.hide(owner, chat_id))

    async def hide(self, owner: str, chat_id: str) -> Due:
        """Returns the due item that does the rest."""
        purge = Due(kind=PURGE_CHAT, owner=owner, target=chat_id, at=clock.after(_DRIVER_SECONDS))

        async def attempt() -> None:
            chat = await self._chats.get(owner, chat_id)
            chat.deleted = True
            await self._store.commit(chat, purge)

        await retrying(attempt)
        return purge

    async def purge(self, due: Due) -> datetime | None:
        owner, chat_id = due.owner, due.target
        chat = await self._store.get(ChatRecord, ChatRecord.key_of(owner, chat_id))
        for run_id in chat.unfinished_runs if chat else ():
            await self._supervisor.cancel(owner, run_id)
            if not await self._supervisor.wait_for_end(owner, run_id, _DRIVER_SECONDS):
                return clock.after(_DRIVER_SECONDS)
        for hook in self.hooks:
            await hook(owner, chat_id)
        emptied = await self._store.purge(chat_partition(owner, chat_id), _ITEMS_AT_A_TIME)
        return None if emptied else clock.now()

    async def purge_late_rows(self, owner: str, run_id: str) -> None:
        """A replaced driver's row may have been on its way while the chat was purged, and then met no fence."""
        chat_id = Place.of(run_id, "run").chat_id
        if await self._store.get(ChatRecord, ChatRecord.key_of(owner, chat_id)) is None:
            await self._store.purge(chat_partition(owner, chat_id), _ITEMS_AT_A_TIME)
