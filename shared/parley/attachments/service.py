"""Stores a chat's images and files, and removes the staged ones that no message took."""

import asyncio
import io
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

from parley.attachments.models import (
    STAGED_SECONDS,
    AttachmentRecord,
    Variant,
    expiry_due,
    folder_of,
    generated_id,
    upload_blob,
)
from parley.backends.due import Due
from parley.backends.ports import BlobMissing, Blobs
from parley.backends.records import Record
from parley.backends.store import Change, Store, retrying
from parley.backends.table import LAST
from parley.core import clock, limits
from parley.core.errors import InvalidRequest, NotFound, TooLarge

if TYPE_CHECKING:
    from parley.attachments.normalize import Normalized

RequireChat = Callable[[str, str], Awaitable[Record]]

_DECODERS = 2
"""A decoded image can take a quarter of a gigabyte, so the others wait their turn."""


class Attachments:
    def __init__(self, store: Store, blobs: Blobs, require_chat: RequireChat) -> None:
        self._store, self._blobs, self.require_chat = store, blobs, require_chat
        self._decoders = ThreadPoolExecutor(_DECODERS, thread_name_prefix="images")

    async def stage(
        self, owner: str, chat_id: str, attachment_id: str, data: bytes, draft_id: str | None, source: str | None
    ) -> AttachmentRecord:
        """Keep an upload for a day, or for good once a message has it."""
        picture = await self._normalize(data)
        record = _record(owner, chat_id, attachment_id, picture)
        record.client_draft_id, record.client_source = draft_id, source
        return await self._stage(record, _variants(picture))

    async def stage_text(
        self, owner: str, chat_id: str, attachment_id: str, name: str, data: bytes
    ) -> AttachmentRecord:
        """As `stage`. It is stored without a byte order mark and with plain line ends, however it was saved."""
        text = _as_text(name, data).encode()
        return await self._stage(_file(owner, chat_id, attachment_id, name, text, "text/plain"), {"full": text})

    async def keep_file(self, owner: str, chat_id: str, attachment_id: str, name: str, data: bytes) -> AttachmentRecord:
        """A file for a reply, which downloads and is never shown."""
        record = _file(owner, chat_id, attachment_id, name, data, "application/octet-stream")
        return await self._save(record, {"full": data})

    async def keep_generated(
        self, owner: str, chat_id: str, attachment_id: str, data: bytes, *also: Change
    ) -> AttachmentRecord:
        picture = await self._normalize(data)
        record = _record(owner, chat_id, attachment_id, picture)
        record.generated = True
        return await self._save(record, _variants(picture), *also)

    async def find(self, owner: str, chat_id: str, attachment_id: str) -> AttachmentRecord | None:
        return await self._store.get(AttachmentRecord, AttachmentRecord.key_of(owner, chat_id, attachment_id))

    async def get(self, owner: str, chat_id: str, attachment_id: str) -> AttachmentRecord:
        _, record = await asyncio.gather(self.require_chat(owner, chat_id), self.find(owner, chat_id, attachment_id))
        if record is None or _expired(record):
            raise NotFound("attachment", attachment_id)
        return record

    async def generated_for(self, owner: str, chat_id: str, message_id: str) -> list[AttachmentRecord]:
        """In order. That includes one whose bytes were saved by a process that died before it could commit."""
        first, last = (AttachmentRecord.key_of(owner, chat_id, generated_id(message_id) + end) for end in ("", LAST))
        images = await self._store.all_between(AttachmentRecord, first, last)
        with suppress(BlobMissing, NotFound):
            stranded = generated_id(message_id, len(images) + 1)
            images.append(
                await self.keep_generated(owner, chat_id, stranded, await self.read(owner, chat_id, stranded))
            )
        return images

    def content(self, owner: str, chat_id: str, attachment_id: str, variant: Variant = "full") -> AsyncIterator[bytes]:
        return self._blobs.get(f"{folder_of(owner, chat_id, attachment_id)}/{variant}")

    async def read(self, owner: str, chat_id: str, attachment_id: str) -> bytes:
        return b"".join([part async for part in self.content(owner, chat_id, attachment_id)])

    async def expire(self, due: Due) -> datetime | None:
        chat_id, _, attachment_id = due.target.partition("/")
        await self._blobs.delete(upload_blob(attachment_id))
        if record := await self.find(due.owner, chat_id, attachment_id):
            if not _expired(record):
                return record.staged_until
            await self._store.commit(record.removal())  # Fails if a message has just taken it.
        await self._blobs.delete_folder(folder_of(due.owner, chat_id, attachment_id))
        return None

    async def _normalize(self, data: bytes) -> "Normalized":
        def work() -> "Normalized":
            from parley.attachments.normalize import normalize  # A text turn never pays for Pillow.

            return normalize(data)

        return await asyncio.get_running_loop().run_in_executor(self._decoders, work)

    async def _stage(self, record: AttachmentRecord, variants: dict[Variant, bytes]) -> AttachmentRecord:
        await self._store.commit(expiry_due(record.owner, record.chat_id, record.id))  # First: a crash strands no blob.
        record.staged_until = clock.after(STAGED_SECONDS)
        return await self._save(record, variants)

    async def _save(self, record: AttachmentRecord, variants: dict[Variant, bytes], *also: Change) -> AttachmentRecord:
        owner, chat_id = record.owner, record.chat_id
        folder = folder_of(owner, chat_id, record.id)
        await asyncio.gather(*(self._blobs.put(f"{folder}/{variant}", data) for variant, data in variants.items()))

        async def attempt() -> AttachmentRecord:
            chat = await self.require_chat(owner, chat_id)
            if twin := await self.find(owner, chat_id, record.id):
                return twin
            await self._store.commit(record, chat.unchanged(), *also)
            return record

        try:
            return await retrying(attempt)
        except NotFound:  # The chat was deleted meanwhile.
            await self._blobs.delete_folder(folder)
            raise


def take_for_message(ids: Sequence[str], records: Sequence[AttachmentRecord | None]) -> list[Change]:
    """The writes that keep these attachments for good. They belong in the message's commit."""
    changes: list[Change] = []
    for attachment_id, record in zip(ids, records, strict=True):
        if record is None or _expired(record):
            raise InvalidRequest(f"attachment_ids: this chat has no {attachment_id}, or it expired. Upload it again.")
        if record.staged_until:
            record.staged_until = None
            changes += [record, expiry_due(record.owner, record.chat_id, record.id).removal()]
    return changes


def _expired(record: AttachmentRecord) -> bool:
    return record.staged_until is not None and record.staged_until <= clock.now()


def _record(owner: str, chat_id: str, attachment_id: str, picture: "Normalized") -> AttachmentRecord:
    return AttachmentRecord(
        id=attachment_id,
        owner=owner,
        chat_id=chat_id,
        mime_type=picture.mime_type,
        byte_size=len(picture.full),
        width=picture.width,
        height=picture.height,
    )


def _variants(picture: "Normalized") -> dict[Variant, bytes]:
    return {"full": picture.full, "thumbnail": picture.thumbnail}


def _file(owner: str, chat_id: str, attachment_id: str, name: str, data: bytes, mime_type: str) -> AttachmentRecord:
    name = name[-limits.NAME_CHARACTERS :] or "file"
    return AttachmentRecord(
        id=attachment_id, owner=owner, chat_id=chat_id, mime_type=mime_type, byte_size=len(data), name=name
    )


def _as_text(name: str, data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()):
            if len(data) > limits.TEXT_FILE_BYTES:
                raise TooLarge(f"{name} is larger than a text file's limit of {limits.TEXT_FILE_BYTES // 2**10} KiB.")
            return text
    raise InvalidRequest(f"file: {name} is neither an image nor UTF-8 text. Save a text file as UTF-8.")
