"""Forking a chat."""

from fastapi import APIRouter
from pydantic import Field

from parley.chats.models import Chat
from parley.core.access import Runner
from parley.core.schemas import HELD, Input, Name, PathId
from parley.history.forks import Forks


class NewFork(Input):
    before_message_id: Name | None = Field(default=None, description="Without it, the whole chat is copied.")


def router(forks: Forks) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["history"])

    @routes.post("/chats/{chat_id}/fork", status_code=201, openapi_extra=HELD)
    async def fork_chat(chat_id: PathId, caller: Runner, body: NewFork | None = None) -> Chat:
        """Copy the messages before one into a new chat. That message's attachments are staged there, to send again."""
        return await forks.fork(caller.id, chat_id, body.before_message_id if body else None)

    return routes
