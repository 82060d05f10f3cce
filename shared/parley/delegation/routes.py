"""A chat's child runs."""

from fastapi import APIRouter

from parley.core.access import Reader
from parley.core.schemas import Page, PageCursor, PageLimit, PathId
from parley.delegation.children import Children
from parley.delegation.models import Child


def router(children: Children) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["delegation"])

    @routes.get("/chats/{chat_id}/children")
    async def list_children(
        chat_id: PathId, caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None
    ) -> Page[Child]:
        """The runs that this chat has delegated, those of its newest turn first. It is cheap enough to poll."""
        return await children.page(caller.id, chat_id, limit, cursor)

    return routes
