"""Copies the start of a chat into a new one. Editing a message and regenerating a reply both begin this way."""

from collections.abc import AsyncIterator, Awaitable, Callable

from parley.attachments.models import STAGED_SECONDS, AttachmentRecord, expiry_due, folder_of
from parley.backends.ports import BlobMissing, Blobs
from parley.backends.store import Change, Store
from parley.backends.table import ABSENT
from parley.chats.models import ChatRecord
from parley.chats.service import Chats
from parley.core import clock
from parley.core.errors import NotFound
from parley.core.events import Attachment
from parley.core.ids import Place, new_id
from parley.history.filling import Batch, safety_net

ForkHook = Callable[[ChatRecord, ChatRecord], Awaitable[list[Change]]]

_INHERITED = {"owner", "title", "agent_id", "provider", "model", "channel", "label"}


class Forks:
    def __init__(self, store: Store, blobs: Blobs, chats: Chats) -> None:
        self._store, self._blobs, self._chats = store, blobs, chats
        self.hooks: list[ForkHook] = []
        """Each takes the original and the copy, and gives more writes, which are made before the copy appears."""

    async def fork(self, owner: str, chat_id: str, before_message_id: str | None) -> ChatRecord:
        original, now = await self._chats.get(owner, chat_id), clock.now()
        copy = ChatRecord(id=new_id("chat"), created_at=now, updated_at=now, **original.model_dump(include=_INHERITED))
        copy.message_count = original.message_count
        to_resend: list[Attachment] = []
        if before_message_id is not None:
            place = Place.of(before_message_id, "msg")
            if place.chat_id != chat_id:
                raise NotFound("message", before_message_id)
            message = await self._chats.message(owner, before_message_id)
            copy.message_count, to_resend = place.number - 1, message.attachments if message.role == "user" else []

        await self._store.commit(net := safety_net(owner, copy.id))
        batch = Batch()
        async for change in self._contents(original, copy, to_resend):
            batch.add(change)
            if batch.full:
                await self._store.commit(*batch.take())
        await self._chats.get(owner, chat_id)  # Had it been deleted meanwhile, the copy might have gaps.
        await self._store.commit(*batch.take(), copy, net.removal())
        return copy

    async def _contents(
        self, original: ChatRecord, copy: ChatRecord, to_resend: list[Attachment]
    ) -> AsyncIterator[Change]:
        copied: set[str] = set()
        async for message in self._chats.transcript(original, copy.message_count):
            for attachment in message.attachments:
                if attachment.id not in copied:
                    copied.add(attachment.id)
                    yield await self._copy_attachment(original, copy, attachment)
            copy.note_generated(message.attachments)
            moved = Place(copy.id, Place.of(message.id, "msg").number).id("msg")
            yield message.model_copy(update={"id": moved, "run_id": None, "version": ABSENT})
        for attachment in to_resend:
            if attachment.id not in copied:
                staged = await self._copy_attachment(original, copy, attachment)
                staged.staged_until = clock.after(STAGED_SECONDS)
                yield expiry_due(copy.owner, copy.id, staged.id)
                yield staged
        for hook in self.hooks:
            for change in await hook(original, copy):
                yield change

    async def _copy_attachment(
        self, original: ChatRecord, copy: ChatRecord, attachment: Attachment
    ) -> AttachmentRecord:
        source, target = (folder_of(chat.owner, chat.id, attachment.id) for chat in (original, copy))
        for variant in ("full", "thumbnail") if attachment.is_image else ("full",):
            try:
                data = b"".join([part async for part in self._blobs.get(f"{source}/{variant}")])
            except BlobMissing:
                raise NotFound("attachment", attachment.id) from None
            await self._blobs.put(f"{target}/{variant}", data)
        return AttachmentRecord(owner=copy.owner, chat_id=copy.id, **dict(attachment))
