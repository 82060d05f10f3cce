"""Direct uploads of a chat's images."""

from parley.attachments.direct import DirectUploads, PendingUpload, UploadGrant
from parley.attachments.models import AttachmentRecord, expiry_due
from parley.attachments.service import Attachments
from parley.backends.ports import Blobs
from parley.backends.store import Store, retrying
from parley.core import limits
from parley.core.ids import new_id
from parley.core.schemas import Input, Name


class NewUpload(Input):
    client_draft_id: Name | None = None
    client_source: Name | None = None


class Uploads:
    def __init__(self, store: Store, blobs: Blobs, attachments: Attachments) -> None:
        self.direct, self._attachments = DirectUploads(store, blobs), attachments

    async def grant(self, owner: str, chat_id: str, new: NewUpload) -> UploadGrant:
        upload = PendingUpload(id=new_id("att"), owner=owner, place=chat_id, max_bytes=limits.UPLOAD_BYTES)
        upload.details = new.model_dump(exclude_none=True)

        async def attempt() -> UploadGrant:
            chat = await self._attachments.require_chat(owner, chat_id)
            return await self.direct.grant(upload, expiry_due(owner, chat_id, upload.id), chat.unchanged())

        return await retrying(attempt)

    async def complete(self, owner: str, chat_id: str, upload_id: str) -> AttachmentRecord:
        """Asking again gives the same attachment."""
        upload = await self.direct.find(owner, chat_id, upload_id)
        if upload is None or await self._attachments.find(owner, chat_id, upload_id):
            return await self._attachments.get(owner, chat_id, upload_id)
        data = await self.direct.read(upload)
        draft_id, source = upload.details.get("client_draft_id"), upload.details.get("client_source")
        staged = await self._attachments.stage(owner, chat_id, upload.id, data, draft_id, source)
        await self.direct.close(upload)
        return staged
