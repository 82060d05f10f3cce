"""Direct uploads, which go around Lambda's limit on a request. A client follows the same steps on either backend."""

import hmac
import re
from datetime import datetime

from pydantic import Field

from parley.attachments.models import STAGED_SECONDS, upload_blob
from parley.backends.ports import BlobMissing, Blobs
from parley.backends.records import Record, user_partition
from parley.backends.store import Change, Store
from parley.backends.table import Delete, Key
from parley.core import clock
from parley.core.errors import NotFound, TooLarge, WrongState
from parley.core.ids import new_token
from parley.core.schemas import Schema

_GRANT_SECONDS = 3600
_CAPABILITY = re.compile(r"(user_[0-9a-f]{24})-([a-z]+_[0-9a-f]{24})-([0-9a-f]{48})")


class UploadGrant(Schema):
    id: str = Field(description="Also the id that the file will have.")
    url: str = Field(description="POST a form here with no token: `fields`, and then `file`. It may be relative.")
    fields: dict[str, str]
    expires_at: datetime


class PendingUpload(Record):
    id: str
    owner: str
    place: str
    """The id of what it is for, such as a chat."""
    max_bytes: int
    details: dict[str, str] = Field(default_factory=dict)
    secret: str = Field(default_factory=lambda: new_token(24))
    open_until: datetime = Field(default_factory=lambda: clock.after(_GRANT_SECONDS))

    @staticmethod
    def key_of(owner: str, upload_id: str) -> Key:
        return Key(user_partition(owner), f"UPLOAD#{upload_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.id)

    def expiry(self) -> datetime:
        return clock.after(STAGED_SECONDS)


def refuse_if_too_large(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise TooLarge(f"This file is larger than the limit of {max_bytes // 2**20} MiB.")


class DirectUploads:
    def __init__(self, store: Store, blobs: Blobs) -> None:
        self._store, self._blobs = store, blobs

    async def grant(self, upload: PendingUpload, *also: Change) -> UploadGrant:
        """`also` should hold a due item that removes the blob, in case the upload is never completed."""
        await self._store.commit(upload, *also)
        form = await self._blobs.grant_upload(upload_blob(upload.id), upload.max_bytes, _GRANT_SECONDS)
        url, fields = form or (f"/api/uploads/{upload.owner}-{upload.id}-{upload.secret}", {})
        return UploadGrant(id=upload.id, url=url, fields=fields, expires_at=upload.open_until)

    async def opened_by(self, capability: str) -> PendingUpload:
        """On a backend whose blobs take no uploads themselves."""
        if parts := _CAPABILITY.fullmatch(capability):
            upload = await self._store.get(PendingUpload, PendingUpload.key_of(parts[1], parts[2]))
            if upload and hmac.compare_digest(upload.secret, parts[3]) and clock.now() < upload.open_until:
                return upload
        raise NotFound("open upload", "at this address")

    async def receive(self, upload: PendingUpload, data: bytes) -> None:
        await self._blobs.put(upload_blob(upload.id), data)

    async def find(self, owner: str, place: str, upload_id: str) -> PendingUpload | None:
        upload = await self._store.get(PendingUpload, PendingUpload.key_of(owner, upload_id))
        return upload if upload and upload.place == place else None

    async def read(self, upload: PendingUpload) -> bytes:
        data = bytearray()
        try:
            async for part in self._blobs.get(upload_blob(upload.id)):
                data += part
                refuse_if_too_large(len(data), upload.max_bytes)
        except BlobMissing:
            raise WrongState("No file has arrived for this upload. POST it to the upload's url first.") from None
        return bytes(data)

    async def close(self, upload: PendingUpload) -> None:
        await self._store.commit(Delete(upload.table_key()))
        await self._blobs.delete(upload_blob(upload.id))
