"""Stores an arriving chat once. One too large for a commit, or for a step, goes on from its receipt."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from pydantic import Field

from parley.attachments.models import AttachmentRecord, folder_of
from parley.backends.ports import Blobs
from parley.backends.records import Record, user_partition
from parley.backends.store import Change, Store
from parley.backends.table import LAST, Key
from parley.chats.models import ChatRecord, MessageRecord, NewChat, Role
from parley.chats.service import Chats
from parley.core import clock
from parley.core.errors import InvalidRequest, NotFound
from parley.core.events import Attachment
from parley.core.ids import Place, new_id
from parley.core.schemas import Json
from parley.history.filling import Batch, discard_unfinished, safety_net

if TYPE_CHECKING:
    from parley.history.formats.arrival import Arrival, ArrivingFile, ArrivingMessage

Fetch = Callable[["ArrivingFile", str], Awaitable[tuple[Attachment, dict[str, bytes]] | None]]
"""Gives a file under this id, with its bytes by variant, or nothing if it cannot be had."""
VetDecision = Callable[[Role, Json], Json | None]
"""Gives a decision as a message of that role may hold it, or nothing."""

_RESUMABLE = timedelta(hours=12)
"""Well within the time for which the rows of an unfinished chat are kept."""


class Receipt(Record):
    """Says that this content was imported, and as which chat. It holds none of the content."""

    owner: str
    name: str
    chat_id: str
    written: int = 0
    """How many messages are stored, until the chat is whole."""
    finished: bool = False
    last_generated: Attachment | None = None
    began_at: datetime = Field(default_factory=clock.now)

    @staticmethod
    def key_of(owner: str, name: str) -> Key:
        return Key(user_partition(owner), f"IMPORTED#{name}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.name)


class Arrivals:
    def __init__(self, store: Store, blobs: Blobs, chats: Chats, vet_decision: VetDecision) -> None:
        self._store, self._blobs, self._chats, self._vet_decision = store, blobs, chats, vet_decision

    async def find(self, owner: str, source_id: str) -> str | None:
        """The id here of the chat that had this id where it was exported."""
        receipts = sorted(await self._receipts(owner, _prefix(source_id)), key=lambda each: each.began_at)
        for chat_id in [*(receipt.chat_id for receipt in reversed(receipts)), source_id]:
            if await self._standing(owner, chat_id):
                return chat_id
        return None

    async def look_up(self, owner: str, arrival: "Arrival") -> ChatRecord | Receipt:
        """The chat, if the owner has it already. Otherwise the receipt under which to store it."""
        original = await self._standing(owner, arrival.source_id)
        if original and original.message_count >= arrival.count_at_source:
            return original
        name = _prefix(arrival.source_id) + arrival.digest()
        receipt = await self._store.get(Receipt, Receipt.key_of(owner, name))
        if receipt and receipt.finished and (chat := await self._standing(owner, receipt.chat_id)):
            return chat
        if receipt and not receipt.finished and clock.now() < receipt.began_at + _RESUMABLE:
            return receipt
        # A deleted chat's id is never used again, since its runs' ids would repeat.
        return Receipt(owner=owner, name=name, chat_id=new_id("chat"), version=receipt and receipt.version)

    async def draft(self, receipt: Receipt, arrival: "Arrival", agent_id: str | None) -> ChatRecord:
        """It keeps its agent and its model where this account has them."""
        wanted = arrival.settings.model_copy(update={"agent_id": agent_id} if agent_id else {})
        chat = await self._chats.draft(
            receipt.owner, NewChat(title=arrival.title, channel=wanted.channel, label=wanted.label), receipt.chat_id
        )
        with suppress(NotFound):
            chat.agent_id = (await self._chats.draft(chat.owner, NewChat(agent_id=wanted.agent_id))).agent_id
        with suppress(NotFound, InvalidRequest):
            choice = await self._chats.draft(chat.owner, NewChat(provider=wanted.provider, model=wanted.model))
            chat.provider, chat.model = choice.provider, choice.model
        now, times = chat.created_at, [each.created_at for each in arrival.messages if each.created_at]
        chat.created_at = min(arrival.created_at or min(times, default=now), now)
        chat.updated_at = min(max([chat.created_at, *times]), now)
        chat.pinned, chat.archived, chat.message_count = arrival.pinned, arrival.archived, len(arrival.messages)
        if question := next((each for each in arrival.messages if each.role == "user"), None):
            chat.name_after(question.text)
        chat.last_generated = receipt.last_generated
        return chat

    async def writes(
        self, chat: ChatRecord, receipt: Receipt, arrival: "Arrival", fetch: Fetch
    ) -> AsyncIterator[list[Change]]:
        """What to commit, in turn. The receipt is in each, so only one of two rivals gets on."""
        batch = Batch()

        def through(number: int) -> list[Change]:
            receipt.written, receipt.last_generated = number, chat.last_generated
            return [*batch.take(), receipt, safety_net(chat.owner, chat.id)]

        for number, arriving in enumerate(arrival.messages[receipt.written :], receipt.written + 1):
            if arriving.files and (number == 1 or receipt.written < number - 1):
                # The net comes before the first blob, and the files may need a whole commit.
                yield through(number - 1)
            message = _message(chat, number, arriving)
            message.decision = self._vet_decision(arriving.role, arriving.decision) if arriving.decision else None
            for position, file in enumerate(arriving.files):
                if fetched := await fetch(file, f"{Place(chat.id, number).id('att')}_i{position}"):
                    batch.add(await self._keep(chat, *fetched))
                    message.attachments.append(fetched[0])
                else:
                    message.text = f"{message.text}\n\n[{file.name or 'An image'} was not imported.]".lstrip("\n")
            chat.note_generated(message.attachments)
            batch.add(message)
            if batch.full or arriving.files:
                yield through(number)
        receipt.finished, receipt.last_generated = True, None
        yield [*batch.take(), receipt, chat, *([safety_net(chat.owner, chat.id).removal()] if receipt.written else [])]

    async def discard_unfinished(self, owner: str) -> None:
        """At once, for an account that is being deleted."""
        for receipt in await self._receipts(owner):
            while not receipt.finished and await discard_unfinished(self._store, safety_net(owner, receipt.chat_id)):
                pass

    async def _receipts(self, owner: str, prefix: str = "") -> list[Receipt]:
        first, last = (Receipt.key_of(owner, prefix + end) for end in ("", LAST))
        return await self._store.all_between(Receipt, first, last)

    async def _keep(self, chat: ChatRecord, attachment: Attachment, variants: dict[str, bytes]) -> AttachmentRecord:
        folder = folder_of(chat.owner, chat.id, attachment.id)
        await asyncio.gather(*(self._blobs.put(f"{folder}/{variant}", data) for variant, data in variants.items()))
        return AttachmentRecord(owner=chat.owner, chat_id=chat.id, **dict(attachment))

    async def _standing(self, owner: str, chat_id: str | None) -> ChatRecord | None:
        if chat_id and re.fullmatch(r"chat_[0-9a-f]{24}", chat_id):
            with suppress(NotFound):
                return await self._chats.get(owner, chat_id)
        return None


def _prefix(source_id: str | None) -> str:
    return hashlib.sha256((source_id or "").encode()).hexdigest()[:24] + "#"


def _message(chat: ChatRecord, number: int, arriving: "ArrivingMessage") -> MessageRecord:
    return MessageRecord(
        id=Place(chat.id, number).id("msg"),
        owner=chat.owner,
        role=arriving.role,
        text=arriving.text,
        source=arriving.source or ("text_input" if arriving.role == "user" else "text_output"),
        interrupted=arriving.interrupted,
        created_at=min(arriving.created_at or chat.created_at, chat.updated_at),
        artifacts=arriving.artifacts,
    )
