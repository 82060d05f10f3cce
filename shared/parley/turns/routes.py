"""Sending messages, and following, cancelling and retrying the runs that answer them."""

from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Response
from pydantic import StrictBool

from parley.chats.service import Chats
from parley.core.access import Admin, Reader, Runner
from parley.core.events import Event
from parley.core.schemas import HELD, Input, Page, PageCursor, PageLimit, PathId, Schema
from parley.core.streaming import Stream
from parley.runs.log import Cursor
from parley.runs.models import Run
from parley.turns.approvals import decide
from parley.turns.engine import Engine
from parley.turns.message import NewMessage
from parley.turns.stream import Format, stream_of

_CANCEL_SECONDS = 3
_STREAM: dict[str, Any] = {
    "response_class": Stream,
    "openapi_extra": HELD,
    "responses": {200: {"model": Event, "description": "Events. `kind` stands beside `payload`, which has the rest."}},
}


Form = Annotated[Format, Query(alias="format", description="`ai-sdk` is the UI message stream of Vercel's AI SDK.")]


class Decision(Input):
    approve: StrictBool


class Accepted(Schema):
    run_id: str


def router(engine: Engine, chats: Chats) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["turns"])

    @routes.post("/chats/{chat_id}/messages/stream", **_STREAM)
    async def stream_message(chat_id: PathId, body: NewMessage, caller: Runner, form: Form = "events") -> Stream:
        """Send a message, and follow the run that answers it."""
        run_id, begun = await engine.acceptor.send(caller.id, chat_id, body, background=False, key_id=caller.key_id)

        def client_left() -> None:
            if begun and body.on_disconnect == "cancel":
                engine.tasks.spawn(engine.supervisor.cancel(caller.id, run_id))

        return stream_of(run_id, engine.follower.follow(caller.id, run_id, Cursor(), live=True), form, client_left)

    @routes.get("/chats/{chat_id}/messages/stream", **_STREAM)
    async def resume_stream(chat_id: PathId, caller: Reader, form: Form = "events") -> Response:
        """Follow the chat's unfinished run from its start. With none, the answer is 204."""
        run_id = (await chats.get(caller.id, chat_id)).active_run_id
        if run_id is None:
            return Response(status_code=204)
        return stream_of(run_id, engine.follower.follow(caller.id, run_id, Cursor(), live=True), form)

    @routes.post("/chats/{chat_id}/messages", status_code=202)
    async def send_message(chat_id: PathId, body: NewMessage, caller: Runner) -> Accepted:
        """Send a message, and have it answered in the background."""
        run_id, _ = await engine.acceptor.send(caller.id, chat_id, body, background=True, key_id=caller.key_id)
        return Accepted(run_id=run_id)

    @routes.delete("/chats/{chat_id}", status_code=204)
    async def delete_chat(chat_id: PathId, caller: Admin) -> None:
        """Delete a chat with its messages and runs, cancelling one that is unfinished."""
        await engine.deleter.delete(caller.id, chat_id)

    @routes.get("/chats/{chat_id}/runs")
    async def list_runs(chat_id: PathId, caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[Run]:
        """List a chat's runs, newest first."""
        await chats.get(caller.id, chat_id)
        return await engine.runs.page(caller.id, chat_id, limit, cursor)

    return routes


def run_router(engine: Engine, chats: Chats) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["turns"])

    async def visible_run(owner: str, run_id: str) -> Run:
        run = await engine.runs.get(owner, run_id)
        await chats.get(owner, run.chat_id)
        return run

    @routes.get("/runs/{run_id}")
    async def get_run(run_id: PathId, caller: Reader) -> Run:
        """Read a run."""
        await engine.supervisor.settle(caller.id, run_id)
        return await visible_run(caller.id, run_id)

    @routes.get("/runs/{run_id}/events", **_STREAM)
    async def follow_run(
        run_id: PathId, caller: Reader, last_event_id: Annotated[str | None, Header()] = None, form: Form = "events"
    ) -> Stream:
        """Follow a run, from its start or from just after `Last-Event-ID`."""
        cursor = Cursor.parse(last_event_id) if last_event_id else Cursor()
        await visible_run(caller.id, run_id)
        return stream_of(run_id, engine.follower.follow(caller.id, run_id, cursor, live=bool(last_event_id)), form)

    @routes.post("/runs/{run_id}/cancel")
    async def cancel_run(run_id: PathId, caller: Runner) -> Run:
        """Stop a run, keeping its text so far. The answer waits briefly for it to end, so the chat is free after."""
        await engine.supervisor.cancel(caller.id, run_id)
        await engine.supervisor.wait_for_end(caller.id, run_id, _CANCEL_SECONDS)
        for hook in engine.cancel_hooks:
            await hook(caller.id, run_id)
        return await visible_run(caller.id, run_id)

    @routes.post("/runs/{run_id}/approvals/{call_id}")
    async def answer_approval(run_id: PathId, call_id: PathId, body: Decision, caller: Runner) -> Run:
        """Approve or decline the call that a run is waiting on. Either way the run goes on."""
        await decide(engine.runs, engine.supervisor, caller.id, run_id, call_id, body.approve)
        return await visible_run(caller.id, run_id)

    @routes.post("/runs/{run_id}/retry", status_code=202)
    async def retry_run(run_id: PathId, caller: Runner) -> Accepted:
        """Answer a failed or cancelled run's message again, in a new run. Asking twice gives the same run."""
        return Accepted(run_id=await engine.acceptor.retry(caller.id, run_id, caller.key_id))

    return routes
