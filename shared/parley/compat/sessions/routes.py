"""`/v1/chat`, and its sessions."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from parley.attachments.forms import form_with_file, read_form
from parley.attachments.service import Attachments
from parley.compat.sessions.assistance import Assistance, Summary
from parley.compat.sessions.names import SessionNames
from parley.compat.sessions.turns import SessionMessage, SessionTurns
from parley.compat.sessions.views import OpenedSession, Session, SessionStatus, SessionViews
from parley.core import limits
from parley.core.access import Admin, Reader, Runner
from parley.core.errors import UnusableImage
from parley.core.events import Attachment
from parley.core.ids import new_id
from parley.core.schemas import HELD, Input, Name, NotBlank, Page, PageCursor, PageLimit, PathId, Schema
from parley.core.streaming import Stream
from parley.turns.engine import Engine
from parley.turns.message import Text

_TEXT_SUFFIXES = (".txt", ".md", ".csv", ".tsv", ".json", ".log")
"""Such a file with zero bytes is UTF-16, and its owner should hear that, not that it is no image."""


class OfSession(Input):
    session_id: Name


class CheckIn(OfSession):
    message: Annotated[Text, NotBlank]
    client_turn_id: Name | None = Field(default=None, description="Makes sending again safe.")


class CheckedIn(Schema):
    session_id: str
    run_id: str


class Suggestion(Schema):
    suggestion: str


class SessionSummary(Summary):
    cached: bool


class SessionAttachment(Attachment):
    session_id: str


def router(
    names: SessionNames,
    turns: SessionTurns,
    views: SessionViews,
    assistance: Assistance,
    engine: Engine,
    attachments: Attachments,
) -> APIRouter:
    routes = APIRouter(prefix="/v1/chat", tags=["sessions"])

    @routes.post("", openapi_extra=HELD)
    async def send_in_session(body: SessionMessage, caller: Runner) -> Stream:
        """Take a durable turn. The answer has the Chat Completions shape, with `session_id` and `run_id`."""
        return await turns.send(caller, body)

    @routes.get("/sessions")
    async def list_sessions(
        caller: Reader,
        root: Annotated[str | None, Query(description="Of the terminal's chats, only those of this folder.")] = None,
        include_tui: bool = True,
        limit: PageLimit = 50,
        cursor: PageCursor = None,
    ) -> Page[Session]:
        """List your chats, without the terminal's empty and repeated ones."""
        return await views.page(caller.id, root, include_tui, limit, cursor)

    @routes.get("/sessions/{session_id}")
    async def get_session(session_id: PathId, caller: Reader) -> OpenedSession:
        """Read a session's messages, and the reply that is being written."""
        return await views.open(caller.id, await names.get(caller.id, session_id))

    @routes.get("/sessions/{session_id}/status")
    async def get_session_status(
        session_id: PathId, caller: Reader, since: Annotated[int, Query(ge=0)] = 0
    ) -> SessionStatus:
        """The latest run's state, and its events after `since`."""
        return await views.status(caller.id, await names.get(caller.id, session_id), since)

    @routes.delete("/sessions/{session_id}", status_code=204)
    async def delete_session(session_id: PathId, caller: Admin) -> None:
        """Delete the chat."""
        await engine.deleter.delete(caller.id, (await names.get(caller.id, session_id)).id)

    @routes.post("/sessions/{session_id}/summarize", openapi_extra=HELD)
    async def summarize_session(session_id: PathId, caller: Runner, force: bool = False) -> SessionSummary:
        """A title and a summary. They are cached until the next message."""
        made, cached = await assistance.summarize(caller, await names.get(caller.id, session_id), force=force)
        return SessionSummary(title=made.title, summary=made.summary, cached=cached)

    @routes.post("/suggest-followup", openapi_extra=HELD)
    async def suggest_followup(body: OfSession, caller: Runner) -> Suggestion:
        """One short message that you might send next."""
        return Suggestion(suggestion=await assistance.suggest(caller, await names.get(caller.id, body.session_id)))

    @routes.post("/check-in", status_code=202)
    async def check_in(body: CheckIn, caller: Runner) -> CheckedIn:
        """Steer the running turn, which sees this at its next round. It stays in the chat as your message."""
        chat = await names.get(caller.id, body.session_id)
        run_id = await engine.acceptor.check_in(caller.id, chat.id, body.message, body.client_turn_id)
        return CheckedIn(session_id=body.session_id, run_id=run_id)

    @routes.post("/attachments", status_code=201, openapi_extra=HELD | form_with_file("session_id"))
    async def attach_to_session(request: Request, caller: Runner) -> SessionAttachment:
        """Stage an image or a text file, for `attachment_ids`. With no `session_id`, it begins a session."""
        name, data, fields = await read_form(request, limits.UPLOAD_BYTES)
        chat = await names.get_or_create(caller.id, fields.get("session_id") or None)
        try:
            staged = await attachments.stage(caller.id, chat.id, new_id("att"), data, None, None)
        except UnusableImage:
            if b"\0" in data and not name.lower().endswith(_TEXT_SUFFIXES):
                raise
            staged = await attachments.stage_text(caller.id, chat.id, new_id("att"), name, data)
        return SessionAttachment(**dict(staged.summary()), session_id=fields.get("session_id") or chat.id)

    return routes
