"""Exports a whole account as a zip, in a job."""

import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar

from msgspec import json
from pydantic import Field

from parley.attachments.service import Attachments
from parley.backends.ports import BlobMissing, Blobs
from parley.backends.store import Store
from parley.backends.sweeper import Sweeper
from parley.chats.models import ChatRecord
from parley.chats.service import Chats
from parley.core.errors import NotFound, WrongState
from parley.core.events import Attachment
from parley.core.ids import new_id, token_of
from parley.core.schemas import Json
from parley.history import jobs
from parley.history.documents import Documents, file_stem
from parley.history.jobs import Job, JobRecord, Jobs
from parley.history.sections import AccountSection

if TYPE_CHECKING:
    from parley.history.zipping import ZipWriter

_SAVE_SECONDS = 1
_SUFFIXES = {"image/jpeg": ".jpg", "image/png": ".png", "text/plain": ".txt"}


class Export(Job):
    chat_count: int = Field(default=0, description="How many are in it so far.")
    byte_size: int = 0
    part_count: int = Field(default=0, description="The zip is its parts, joined in order.")


class ExportRecord(Export, JobRecord):
    kind: ClassVar[str] = "export"
    parts: list[str] = Field(default_factory=list)
    listing: str | None = None
    message_total: int | None = None

    @property
    def folder(self) -> str:
        return f"transient/exports/{self.owner}/{self.id}"


class Exports(Jobs[ExportRecord]):
    def __init__(
        self,
        store: Store,
        blobs: Blobs,
        sweeper: Sweeper,
        chats: Chats,
        attachments: Attachments,
        sections: list[AccountSection],
    ) -> None:
        super().__init__(ExportRecord, store, blobs, sweeper)
        self._chats, self._attachments, self._sections = chats, attachments, sections
        self._documents = Documents(chats, attachments)

    async def begin(self, owner: str) -> ExportRecord:
        """It replaces the owner's finished exports, so that copies of an account do not pile up."""
        for earlier in await self._all(owner):
            if earlier.status == "running":
                return earlier
            with suppress(NotFound):
                await self.delete(owner, earlier.id)
        return await self._add(ExportRecord(id=new_id("export"), owner=owner, status="running"))

    def content(self, job: ExportRecord, part: int | None) -> AsyncIterator[bytes]:
        if job.status != "succeeded":
            raise WrongState(f"This export has no file, since its status is {job.status!r}.")
        if part is not None and part >= job.part_count:
            raise NotFound("part", str(part))
        names = job.parts if part is None else [job.parts[part]]
        return (piece for name in names async for piece in self._blobs.get(f"{job.folder}/{name}"))

    async def _step(self, job: ExportRecord) -> None:
        from parley.history.zipping import Bookmark, ZipWriter

        if job.message_total is None:
            job.message_total = sum([chat.message_count + 1 async for chat in self._chats.every(job.owner)])
        writer = ZipWriter(self._blobs, job.folder, Bookmark(job.parts, job.byte_size, job.listing))
        await writer.resume()
        began = saved = None
        async for _ in self._write(job, writer):
            now = time.monotonic()
            began, saved = began or now, saved or now
            if now - began >= jobs.STEP_SECONDS:
                job.parts, job.byte_size, job.listing = await writer.pause()
                return
            if now - saved >= _SAVE_SECONDS:
                await self._save(job)
                saved = now
        job.parts, job.byte_size, job.listing = await writer.finish()
        job.part_count = len(job.parts)
        job.end()

    async def _discard_files(self, job: ExportRecord) -> None:
        await self._blobs.delete_folder(job.folder)

    async def _write(self, job: ExportRecord, writer: "ZipWriter") -> AsyncIterator[None]:
        """Adds what the zip lacks, and pauses after each file."""
        for section in self._sections:
            if section.file_name not in writer.names:
                await writer.add(section.file_name, _whole(json.format(json.encode(await section.dump(job.owner)))))
        written, done, job.chat_count = {name.rpartition("-")[2] for name in writer.names}, 0, 0
        async for chat in self._chats.every(job.owner):
            done, job.chat_count = done + chat.message_count + 1, job.chat_count + (not chat.parent_chat_id)
            if (ending := f"{token_of(chat.id)}.json") in written:
                continue
            async for _ in self._write_files(chat, writer):
                yield
            name = f"{'unlisted' if chat.parent_chat_id else 'chats'}/{file_stem(chat.title)}-{ending}"
            await writer.add(name, self._documents.as_json(chat, _locate))
            job.progress = min(done / (job.message_total or 1), 1)
            yield

    async def _write_files(self, chat: ChatRecord, writer: "ZipWriter") -> AsyncIterator[None]:
        async for message in self._chats.transcript(chat):
            for attachment in message.attachments:
                if (name := _path_of(attachment)) not in writer.names:
                    with suppress(BlobMissing):  # The chat is being deleted.
                        data = await self._attachments.read(chat.owner, chat.id, attachment.id)
                        await writer.add(name, _whole(data), compress=False)
                        yield


def _path_of(attachment: Attachment) -> str:
    """A fork's attachments have the ids of the original's, so the zip holds each once."""
    return f"files/{attachment.id}{_SUFFIXES.get(attachment.mime_type, '.bin')}"


async def _locate(_: ChatRecord, attachment: Attachment) -> Json:
    return {"path": _path_of(attachment)}


async def _whole(data: bytes) -> AsyncIterator[bytes]:
    yield data
