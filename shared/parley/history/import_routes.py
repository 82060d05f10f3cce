"""Importing a small file at once, or a large one in parts."""

from fastapi import APIRouter, Request
from pydantic import Field

from parley.attachments.direct import UploadGrant
from parley.core import limits
from parley.core.access import Reader, Runner
from parley.core.schemas import HELD, Input, Name, Page, PageCursor, PageLimit, PathId
from parley.history.imports import Import, Imported, Imports

_FILE = {"application/json": {"schema": {}}, "application/zip": {"schema": {"type": "string", "format": "binary"}}}
"""The body is read by hand, after the caller is known, so its schema is spelled out."""


class NewImport(Input):
    byte_size: int = Field(ge=1)
    name: Name | None = None
    agent_id: Name | None = Field(default=None, description="The agent that every chat is given.")


def router(imports: Imports) -> APIRouter:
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
