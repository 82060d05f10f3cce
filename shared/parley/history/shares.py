"""Read-only links to a chat as it was. A snapshot copies nothing: it is a title, a count and an edition."""

import hmac
import re
from datetime import datetime

from pydantic import Field

from parley.accounts.users import UserRecord
from parley.backends.records import Record, chat_partition
from parley.backends.store import Store, retrying
from parley.backends.table import Delete, Key
from parley.chats.models import ChatRecord, MessageRecord, Role
from parley.chats.service import Chats
from parley.core import clock
from parley.core.errors import NotFound
from parley.core.events import Attachment
from parley.core.ids import Place, new_id, new_token, token_of
from parley.core.schemas import Page, Schema
from parley.history.editions import Editions

_TOKEN = re.compile(r"([0-9a-f]{24})([0-9a-f]{24})([0-9a-f]{24})[0-9a-f]{32}")


class Share(Schema):
    id: str
    chat_id: str
    token: str = Field(description="Whoever has it can read the snapshot, on the page at `/shared/{token}`.")
    title: str
    message_count: int
    created_at: datetime


class SharedMessage(Schema):
    number: int
    role: Role
    text: str
    image_count: int
    file_names: list[str] = Field(description="A file's content is not shared.")
    created_at: datetime


class SharedChat(Page[SharedMessage]):
    title: str
    shared_at: datetime


class ShareRecord(Share, Record):
    owner: str
    edition: int

    @staticmethod
    def key_of(owner: str, chat_id: str, share_id: str) -> Key:
        return Key(chat_partition(owner, chat_id), f"SHARE#{share_id}")

    @staticmethod
    def list_of(owner: str) -> str:
        return f"SHARES#{owner}"

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.chat_id, self.id)

    def index_key(self) -> Key:
        return Key(self.list_of(self.owner), f"{clock.sortable(self.created_at)}#{self.id}")


class Shares:
    def __init__(self, store: Store, chats: Chats) -> None:
        self._store, self._chats, self._editions = store, chats, Editions(store)

    async def create(self, owner: str, chat_id: str) -> ShareRecord:
        async def attempt() -> ShareRecord:
            chat, share_id = await self._chats.get(owner, chat_id), new_id("share")
            share = ShareRecord(
                id=share_id,
                owner=owner,
                chat_id=chat_id,
                token="".join(map(token_of, (owner, chat_id, share_id))) + new_token(16),
                title=chat.title,
                message_count=chat.message_count,
                edition=await self._editions.current(owner, chat_id),
                created_at=clock.now(),
            )
            await self._store.commit(share, chat.unchanged())
            return share

        return await retrying(attempt)

    async def page(self, owner: str, limit: int, cursor: str | None) -> Page[Share]:
        return await self._store.index_page(ShareRecord, ShareRecord.list_of(owner), limit, cursor, descending=True)

    async def page_of_chat(self, owner: str, chat_id: str, limit: int, cursor: str | None) -> Page[Share]:
        await self._chats.get(owner, chat_id)
        return await self._store.page(ShareRecord, ShareRecord.key_of(owner, chat_id, ""), limit, cursor)

    async def revoke(self, owner: str, chat_id: str, share_id: str) -> None:
        key = ShareRecord.key_of(owner, chat_id, share_id)
        if await self._store.get(ShareRecord, key) is None:
            raise NotFound("share link", share_id)
        await self._store.commit(Delete(key))

    async def read(self, token: str, limit: int, cursor: str | None) -> SharedChat:
        share = await self._open(token)
        page = await self._store.page(MessageRecord, MessageRecord.key_of(share.owner, share.chat_id), limit, cursor)
        as_shared = await self._editions.as_of(share.edition, page.items)
        shown = [each for each in map(_shown, as_shared) if each.number <= share.message_count]
        more = page.next_cursor if shown and shown[-1].number < share.message_count else None
        return SharedChat(title=share.title, shared_at=share.created_at, items=shown, next_cursor=more)

    async def image(self, token: str, number: int, position: int) -> tuple[ShareRecord, Attachment]:
        share = await self._open(token)
        if 1 <= number <= share.message_count:
            message = await self._chats.message(share.owner, Place(share.chat_id, number).id("msg"))
            images = [each for each in message.attachments if each.is_image]
            if 1 <= position <= len(images):
                return share, images[position - 1]
        raise NotFound("shared image", f"{number}/{position}")

    async def _open(self, token: str) -> ShareRecord:
        if parts := _TOKEN.fullmatch(token):
            owner, chat_id = f"user_{parts[1]}", f"chat_{parts[2]}"
            found = await self._store.get_many(
                (ShareRecord, ShareRecord.key_of(owner, chat_id, f"share_{parts[3]}")),
                (ChatRecord, ChatRecord.key_of(owner, chat_id)),
                (UserRecord, UserRecord.key_of(owner)),
            )
            share: ShareRecord | None = found[0]
            chat, user = found[1:]
            standing = chat and not chat.deleted and user and not user.disabled
            if share and standing and hmac.compare_digest(share.token, token):
                return share
        raise NotFound("shared chat", "at this link")


def _shown(message: MessageRecord) -> SharedMessage:
    return SharedMessage(
        number=Place.of(message.id, "msg").number,
        role=message.role,
        text=message.text,
        image_count=sum(each.is_image for each in message.attachments),
        file_names=[each.name or "file" for each in message.attachments if not each.is_image],
        created_at=message.created_at,
    )
