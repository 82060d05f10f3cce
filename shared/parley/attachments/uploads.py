"""Direct uploads, which go around Lambda's limit on a request. A client follows the same steps on either backend."""

import hmac
import re
from datetime import datetime

from pydantic import Field

from parley.attachments.models import STAGED_SECONDS, AttachmentRecord, expiry_due, upload_blob
from parley.attachments.service import Attachments
from parley.backends.ports import BlobMissing, Blobs
from parley.backends.records import Record, chat_partition
from parley.backends.store import Store, retrying
from parley.backends.table import Delete, Key
from parley.core import clock, limits
from parley.core.errors import NotFound, TooLarge, WrongState
from parley.core.ids import new_id, new_token
from parley.core.schemas import Input, Name, Schema

_GRANT_SECONDS = 3600
_CAPABILITY = re.compile(r"(user_[0-9a-f]{24})-(chat_[0-9a-f]{24})-(att_[0-9a-f]{24})-([0-9a-f]{48})")


class NewUpload(Input):
    client_draft_id: Name | None = None
    client_source: Name | None = None


class UploadGrant(Schema):
    id: str = Field(description="Also the id that the attachment will have.")
    url: str = Field(description="POST a form here with no token: `fields`, and then `file`. It may be relative.")
    fields: dict[str, str]
    expires_at: datetime


class PendingUpload(Record):
    id: str
    owner: str
    chat_id: str
    secret: str
    open_until: datetime
    client_draft_id: str | None = None
    client_source: str | None = None

    @staticmethod
    def key_of(owner: str, chat_id: str, upload_id: str) -> Key:
        return Key(chat_partition(owner, chat_id), f"UPLOAD#{upload_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.chat_id, self.id)

    def expiry(self) -> datetime:
        return clock.after(STAGED_SECONDS)


def refuse_if_too_large(size: int) -> None:
    if size > limits.UPLOAD_BYTES:
        raise TooLarge(f"This file is larger than the limit of {limits.UPLOAD_BYTES // 2**20} MiB.")


class Uploads:
    def __init__(self, store: Store, blobs: Blobs, attachments: Attachments) -> None:
        self._store, self._blobs, self._attachments = store, blobs, attachments

    async def grant(self, owner: str, chat_id: str, new: NewUpload) -> UploadGrant:
        until = clock.after(_GRANT_SECONDS)
        upload = PendingUpload(
            id=new_id("att"), owner=owner, chat_id=chat_id, secret=new_token(24), open_until=until, **dict(new)
        )

        async def attempt() -> None:
            chat = await self._attachments.require_chat(owner, chat_id)
            await self._store.commit(upload, expiry_due(owner, chat_id, upload.id), chat.unchanged())

        await retrying(attempt)
        form = await self._blobs.grant_upload(upload_blob(upload.id), limits.UPLOAD_BYTES, _GRANT_SECONDS)
        url, fields = form or (f"/api/uploads/{owner}-{chat_id}-{upload.id}-{upload.secret}", {})
        return UploadGrant(id=upload.id, url=url, fields=fields, expires_at=until)

    async def blob_for(self, capability: str) -> str:
        """Where an upload goes on a backend whose blobs take none themselves."""
        if parts := _CAPABILITY.fullmatch(capability):
            upload = await self._store.get(PendingUpload, PendingUpload.key_of(parts[1], parts[2], parts[3]))
            if upload and hmac.compare_digest(upload.secret, parts[4]) and clock.now() < upload.open_until:
                return upload_blob(upload.id)
        raise NotFound("open upload", "at this address")

    async def receive(self, blob: str, data: bytes) -> None:
        await self._blobs.put(blob, data)

    async def complete(self, owner: str, chat_id: str, upload_id: str) -> AttachmentRecord:
        """Asking again gives the same attachment."""
        upload = await self._store.get(PendingUpload, PendingUpload.key_of(owner, chat_id, upload_id))
        if upload is None or await self._attachments.find(owner, chat_id, upload_id):
            return await self._attachments.get(owner, chat_id, upload_id)
        data = await self._uploaded(upload)
        staged = await self._attachments.stage(
            owner, chat_id, upload.id, data, upload.client_draft_id, upload.client_source
        )
        await self._store.commit(Delete(upload.table_key()))
        await self._blobs.delete(upload_blob(upload.id))
        return staged

    async def _uploaded(self, upload: PendingUpload) -> bytes:
        data = bytearray()
        try:
            async for part in self._blobs.get(upload_blob(upload.id)):
                data += part
                refuse_if_too_large(len(data))
        except BlobMissing:
            raise WrongState("No file has arrived for this upload. POST it to the upload's url first.") from None
        return bytes(data)
