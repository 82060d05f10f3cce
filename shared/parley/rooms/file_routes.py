"""Uploading a room's files, and fetching them back."""

import re
from urllib.parse import unquote

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from parley.attachments.direct import UploadGrant
from parley.attachments.forms import form_with_file, read_form
from parley.core.access import Reader, Runner
from parley.core.ids import new_id
from parley.core.schemas import HELD, Page, PageCursor, PageLimit, PathId
from parley.core.streaming import Download
from parley.rooms import limits
from parley.rooms.files import Files
from parley.rooms.models import NewRoomFile, RoomFile
from parley.rooms.service import Rooms

_BYTES = "application/octet-stream"
_ESCAPED_BY_FORMS = re.compile("%(22|0D|0A)")


def router(rooms: Rooms, files: Files) -> APIRouter:
    routes = APIRouter(prefix="/api/rooms/{room_id}/files", tags=["rooms"])

    @routes.post("", status_code=201, openapi_extra=HELD | form_with_file())
    async def upload_room_file(room_id: PathId, request: Request, caller: Runner) -> RoomFile:
        """Stage a file for a message. On AWS a request carries about 4 MiB, so larger files need a direct upload."""
        await rooms.enter(caller.id, room_id)
        form = await read_form(request, limits.FILE_BYTES)
        name = _ESCAPED_BY_FORMS.sub(lambda escape: unquote(escape[0]), form.name)
        return await files.stage(caller.id, room_id, new_id("file"), name, form.data)

    @routes.post("/uploads", status_code=201)
    async def begin_room_upload(room_id: PathId, body: NewRoomFile, caller: Runner) -> UploadGrant:
        """Begin a direct upload, which takes the full size on every backend."""
        return await files.begin_upload(caller.id, room_id, body.name)

    @routes.post("/uploads/{upload_id}/complete", status_code=201, openapi_extra=HELD)
    async def complete_room_upload(room_id: PathId, upload_id: PathId, caller: Runner) -> RoomFile:
        """Stage the file that was uploaded."""
        return await files.complete_upload(caller.id, room_id, upload_id)

    @routes.get("")
    async def list_room_files(
        room_id: PathId, caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None
    ) -> Page[RoomFile]:
        """The files that messages have published, newest first."""
        return await files.page(caller.id, room_id, limit, cursor)

    @routes.get(
        "/{file_id}/content",
        response_class=StreamingResponse,
        responses={200: {"content": {_BYTES: {}}}},
        openapi_extra=HELD,
    )
    async def get_room_file_content(room_id: PathId, file_id: PathId, caller: Reader) -> StreamingResponse:
        """The file, always as a download. No browser shows it as a page, or keeps it past a member's removal."""
        file = await files.get(caller.id, room_id, file_id)
        headers = {"content-security-policy": "sandbox", "cache-control": "no-store"}
        return Download(files.content(file), _BYTES, headers, save_as=file.name)

    return routes
