"""Finds the chat that a session id means. It is a chat's id, or a name that the caller chose."""

import hashlib
import re

from parley.backends.records import Record, user_partition
from parley.backends.store import Store, retrying
from parley.backends.table import Key
from parley.chats.models import ChatRecord, NewChat
from parley.chats.service import Chats
from parley.core.errors import NotFound

_CHAT_ID = re.compile(r"chat_[0-9a-f]{24}")


class SessionName(Record):
    """It holds a digest, so nothing readable is left when its chat is deleted. The name is then free again."""

    owner: str
    digest: str
    chat_id: str = ""

    def table_key(self) -> Key:
        return Key(user_partition(self.owner), f"SESSION#{self.digest}")


class SessionNames:
    def __init__(self, store: Store, chats: Chats) -> None:
        self._store, self._chats = store, chats

    async def get(self, owner: str, session_id: str) -> ChatRecord:
        chat_id = session_id if _CHAT_ID.fullmatch(session_id) else (await self._name(owner, session_id)).chat_id
        try:
            return await self._chats.get(owner, chat_id)
        except NotFound:
            raise NotFound("session", session_id) from None

    async def get_or_create(self, owner: str, session_id: str | None) -> ChatRecord:
        if session_id is None:
            return await self._chats.create(owner, NewChat())

        async def attempt() -> ChatRecord:
            if _CHAT_ID.fullmatch(session_id):
                return await self.get(owner, session_id)
            name = await self._name(owner, session_id)
            chat = await self._store.get(ChatRecord, ChatRecord.key_of(owner, name.chat_id)) if name.chat_id else None
            if chat is None or chat.deleted:
                chat = await self._chats.draft(owner, NewChat())
                name.chat_id = chat.id
                await self._store.commit(chat, name)
            return chat

        return await retrying(attempt)

    async def _name(self, owner: str, session_id: str) -> SessionName:
        unused = SessionName(owner=owner, digest=hashlib.sha256(session_id.encode()).hexdigest())
        return await self._store.get(SessionName, unused.table_key()) or unused
