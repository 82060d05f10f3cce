"""Exporting a chat, or a whole account."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from parley.chats.service import Chats
from parley.core.access import Reader, Runner
from parley.core.schemas import HELD, Page, PageCursor, PageLimit, PathId
from parley.core.streaming import Download
from parley.history.documents import Documents, file_stem
from parley.history.exports import Export, Exports

_CHUNK_BYTES = 64 * 1024


def router(exports: Exports, documents: Documents, chats: Chats) -> APIRouter:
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
    return Download(_in_chunks(content), media_type, {"cache-control": "no-store"}, save_as=name)


async def _in_chunks(content: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Sending each short message by itself would cost more than writing it."""
    pending = bytearray()
    async for piece in content:
        pending += piece
        if len(pending) >= _CHUNK_BYTES:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending)
