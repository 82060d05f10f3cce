"""Chats and their transcripts."""

from fastapi import APIRouter

from parley.chats.models import Chat, ChatUpdate, Message, NewChat
from parley.chats.service import Chats
from parley.core.access import Reader, Runner
from parley.core.schemas import Page, PageCursor, PageLimit, PathId


def router(chats: Chats) -> APIRouter:
    routes = APIRouter(prefix="/api/chats", tags=["chats"])

    @routes.post("", status_code=201)
    async def create_chat(caller: Runner, body: NewChat | None = None) -> Chat:
        """Start a chat. One with no title is named from its first message."""
        return await chats.create(caller.id, body or NewChat())

    @routes.get("")
    async def list_chats(
        caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None, archived: bool = False
    ) -> Page[Chat]:
        """List your chats, or your archived ones: the pinned first, and then by latest activity."""
        return await chats.page(caller.id, limit, cursor, "archived" if archived else "listed")

    @routes.get("/{chat_id}")
    async def get_chat(chat_id: PathId, caller: Reader) -> Chat:
        """Read a chat."""
        return await chats.get(caller.id, chat_id)

    @routes.patch("/{chat_id}")
    async def update_chat(chat_id: PathId, body: ChatUpdate, caller: Runner) -> Chat:
        """Rename, pin or archive a chat, or change its agent or model from the next turn on."""
        return await chats.update(caller.id, chat_id, body)

    @routes.get("/{chat_id}/messages")
    async def list_messages(
        chat_id: PathId, caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None
    ) -> Page[Message]:
        """The newest messages, oldest first within the page. `next_cursor` leads to older ones."""
        return await chats.messages(caller.id, chat_id, limit, cursor)

    return routes
