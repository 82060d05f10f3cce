"""Share links: their owner's routes, and the public ones."""

from fastapi import APIRouter, Response

from parley.attachments.service import Attachments
from parley.core.access import Admin, Reader
from parley.core.schemas import Page, PageCursor, PageLimit, PathId
from parley.history.shares import Share, SharedChat, Shares

_PUBLIC_HEADERS = {"cache-control": "no-store", "x-robots-tag": "noindex"}
"""No copy may outlive the link."""


def router(shares: Shares, attachments: Attachments) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["history"])

    @routes.post("/chats/{chat_id}/shares", status_code=201)
    async def share_chat(chat_id: PathId, caller: Admin) -> Share:
        """Make a public link to the chat as it is now."""
        return await shares.create(caller.id, chat_id)

    @routes.get("/chats/{chat_id}/shares")
    async def list_chat_shares(
        chat_id: PathId, caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None
    ) -> Page[Share]:
        """List a chat's links."""
        return await shares.page_of_chat(caller.id, chat_id, limit, cursor)

    @routes.delete("/chats/{chat_id}/shares/{share_id}", status_code=204)
    async def revoke_share(chat_id: PathId, share_id: PathId, caller: Admin) -> None:
        """Revoke a link, at once."""
        await shares.revoke(caller.id, chat_id, share_id)

    @routes.get("/shares")
    async def list_shares(caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[Share]:
        """List all your links, newest first."""
        return await shares.page(caller.id, limit, cursor)

    @routes.get("/shared/{token}")
    async def read_shared_chat(
        token: PathId, response: Response, limit: PageLimit = 50, cursor: PageCursor = None
    ) -> SharedChat:
        """Read a shared chat from its start. The address is its own permission."""
        response.headers.update(_PUBLIC_HEADERS)
        return await shares.read(token, limit, cursor)

    @routes.get(
        "/shared/{token}/messages/{number}/images/{position}",
        response_class=Response,
        responses={200: {"content": {"image/jpeg": {}, "image/png": {}}}},
    )
    async def read_shared_image(token: PathId, number: int, position: int) -> Response:
        """The thumbnail of an image in a shared message. Both count from 1."""
        share, image = await shares.image(token, number, position)
        content = attachments.content(share.owner, share.chat_id, image.id, "thumbnail")
        return Response(b"".join([part async for part in content]), 200, _PUBLIC_HEADERS, image.mime_type)

    return routes
