"""Uploading a chat's images, and fetching them back."""

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from parley.attachments.direct import UploadGrant
from parley.attachments.forms import form_with_file, read_form
from parley.attachments.models import Variant
from parley.attachments.service import Attachments
from parley.attachments.uploads import NewUpload, Uploads
from parley.core import limits
from parley.core.access import Reader, Runner
from parley.core.events import Attachment
from parley.core.ids import new_id
from parley.core.schemas import HELD, PathId
from parley.core.streaming import Download

_CONTENT_HEADERS = {
    "cache-control": "private, max-age=3600",
    "vary": "authorization",
    "content-security-policy": "sandbox",
}


def router(attachments: Attachments, uploads: Uploads) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["images"])

    @routes.post(
        "/chats/{chat_id}/attachments",
        status_code=201,
        openapi_extra=HELD | form_with_file("client_draft_id", "client_source"),
    )
    async def upload_attachment(chat_id: PathId, request: Request, caller: Runner) -> Attachment:
        """Stage an image for a message. On AWS a request carries about 4 MiB, so larger files need a direct upload."""
        await attachments.require_chat(caller.id, chat_id)
        _, data, fields = await read_form(request, limits.UPLOAD_BYTES)
        draft_id, source = fields.get("client_draft_id"), fields.get("client_source")
        return await attachments.stage(caller.id, chat_id, new_id("att"), data, draft_id, source)

    @routes.post("/chats/{chat_id}/attachments/uploads", status_code=201)
    async def begin_upload(chat_id: PathId, caller: Runner, body: NewUpload | None = None) -> UploadGrant:
        """Begin a direct upload, which takes the full size on every backend."""
        return await uploads.grant(caller.id, chat_id, body or NewUpload())

    @routes.post("/uploads/{capability}", status_code=204, openapi_extra=form_with_file())
    async def receive_upload(capability: PathId, request: Request) -> None:
        """The `url` of a direct upload on a local server. The address is its own permission."""
        upload = await uploads.direct.opened_by(capability)
        await uploads.direct.receive(upload, (await read_form(request, upload.max_bytes)).data)

    @routes.post("/chats/{chat_id}/attachments/uploads/{upload_id}/complete", status_code=201, openapi_extra=HELD)
    async def complete_upload(chat_id: PathId, upload_id: PathId, caller: Runner) -> Attachment:
        """Stage the file that was uploaded."""
        return await uploads.complete(caller.id, chat_id, upload_id)

    @routes.get(
        "/chats/{chat_id}/attachments/{attachment_id}/content",
        response_class=StreamingResponse,
        responses={200: {"content": {"image/jpeg": {}, "image/png": {}}}},
        openapi_extra=HELD,
    )
    async def get_attachment_content(
        chat_id: PathId, attachment_id: PathId, caller: Reader, variant: Variant = "full"
    ) -> StreamingResponse:
        """The image or its thumbnail. Any other file comes as a download."""
        attachment = await attachments.get(caller.id, chat_id, attachment_id)
        content = attachments.content(caller.id, chat_id, attachment.id, variant if attachment.is_image else "full")
        save_as = None if attachment.is_image else attachment.name or ""
        return Download(content, attachment.mime_type, _CONTENT_HEADERS, save_as=save_as)

    return routes
