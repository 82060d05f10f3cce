"""Import and export."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import Field

from parley.attachments.direct import UploadGrant
from parley.chats.service import Chats
from parley.core import limits
from parley.core.access import Reader, Runner
from parley.core.schemas import HELD, Input, Name, Page, PageCursor, PageLimit, PathId
from parley.core.streaming import Download
from parley.history.documents import Documents, file_stem
from parley.history.exports import Export, Exports
from parley.history.imports import Import, Imported, Imports

_CHUNK_BYTES = 64 * 1024
_FILE = {"application/json": {"schema": {}}, "application/zip": {"schema": {"type": "string", "format": "binary"}}}
"""The body is read by hand, after the caller is known, so its schema is spelled out."""


class NewImport(Input):
    byte_size: int = Field(ge=1)
    name: Name | None = None
    agent_id: Name | None = Field(default=None, description="The agent that every chat is given.")


def import_router(imports: Imports) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["history"])

    @routes.post(
        "/chats/import",
        status_code=201,
        openapi_extra=HELD | {"requestBody": {"required": True, "content": _FILE}},
    )
    async def import_chats(request: Request, caller: Runner, agent_id: Name | None = None) -> Imported:
        """Import the body, which is an export or a list of messages. A large file needs `POST /api/imports`."""
        request.scope[limits.BODY_LIMIT] = limits.UPLOAD_BYTES
        return await imports.at_once(caller, await request.body(), agent_id)

    @routes.post("/imports", status_code=201)
    async def begin_import(body: NewImport, caller: Runner) -> Import:
        """Begin to import a file of any size. Upload its parts, and then start it."""
        return await imports.begin(caller, body.name, body.byte_size, body.agent_id)

    @routes.post("/imports/{import_id}/parts/{number}", status_code=201)
    async def grant_import_part(import_id: PathId, number: int, caller: Runner) -> UploadGrant:
        """Where to upload one part of the file. They count from 0."""
        return await imports.grant(caller.id, import_id, number)

    @routes.post("/imports/{import_id}/start", status_code=202)
    async def start_import(import_id: PathId, caller: Runner) -> Import:
        """Import what was uploaded, in the background."""
        return await imports.start(caller.id, import_id)

    @routes.get("/imports")
    async def list_imports(caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[Import]:
        """List your imports of the last day."""
        return await imports.page(caller.id, limit, cursor)

    @routes.get("/imports/{import_id}")
    async def get_import(import_id: PathId, caller: Reader) -> Import:
        """An import's progress, and the chats that it could not read."""
        return await imports.get(caller.id, import_id)

    @routes.delete("/imports/{import_id}", status_code=204)
    async def delete_import(import_id: PathId, caller: Runner) -> None:
        """Stop an import and forget it. The chats that have arrived stay."""
        await imports.delete(caller.id, import_id)

    return routes


def export_router(exports: Exports, documents: Documents, chats: Chats) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["history"])

    @routes.get(
        "/chats/{chat_id}/export",
        response_class=StreamingResponse,
        responses={200: {"content": {"application/json": {}, "text/markdown": {}}}},
        openapi_extra=HELD,
    )
    async def export_chat(
        chat_id: PathId,
        caller: Reader,
        kind: Annotated[Literal["json", "markdown"], Query(alias="format")] = "json",
    ) -> StreamingResponse:
        """One chat. The JSON holds its attachments, and can be imported."""
        chat = await chats.get(caller.id, chat_id)
        if kind == "markdown":
            return _download(documents.as_markdown(chat), "text/markdown", f"{file_stem(chat.title)}.md")
        return _download(documents.as_json(chat), "application/json", f"{file_stem(chat.title)}.json")

    @routes.post("/exports", status_code=202)
    async def begin_export(caller: Runner) -> Export:
        """Make a zip of your whole account, in the background. It replaces your last one."""
        return await exports.begin(caller.id)

    @routes.get("/exports")
    async def list_exports(caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[Export]:
        """Your export of the last day, if there is one."""
        return await exports.page(caller.id, limit, cursor)

    @routes.get("/exports/{export_id}")
    async def get_export(export_id: PathId, caller: Reader) -> Export:
        """An export's progress."""
        return await exports.get(caller.id, export_id)

    @routes.get(
        "/exports/{export_id}/content",
        response_class=StreamingResponse,
        responses={200: {"content": {"application/zip": {}}}},
        openapi_extra=HELD,
    )
    async def get_export_content(
        export_id: PathId, caller: Reader, part: Annotated[int | None, Query(ge=0)] = None
    ) -> StreamingResponse:
        """The zip, or one part of it. Lambda ends an answer at 200 MB, so there a larger zip needs its parts."""
        job = await exports.get(caller.id, export_id)
        return _download(exports.content(job, part), "application/zip", f"parley-{job.created_at:%Y-%m-%d}.zip")

    @routes.delete("/exports/{export_id}", status_code=204)
    async def delete_export(export_id: PathId, caller: Runner) -> None:
        """Stop an export, or remove its zip before the day is out."""
        await exports.delete(caller.id, export_id)

    return routes


def _download(content: AsyncIterator[bytes], media_type: str, name: str) -> StreamingResponse:
    headers = {"content-disposition": f"attachment; filename*=UTF-8''{quote(name)}", "cache-control": "no-store"}
    return Download(_in_chunks(content), media_type=media_type, headers=headers)


async def _in_chunks(content: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Sending each short message by itself would cost more than writing it."""
    pending = bytearray()
    async for piece in content:
        pending += piece
        if len(pending) >= _CHUNK_BYTES:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending)
