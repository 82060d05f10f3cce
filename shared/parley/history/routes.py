"""Forks, share links and the deletion of accounts."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from parley.accounts.users import Users
from parley.attachments.service import Attachments
from parley.chats.models import Chat
from parley.core.access import Admin, Operator, Reader, Runner
from parley.core.errors import InvalidRequest, WrongState
from parley.core.schemas import HELD, Input, Name, Page, PageCursor, PageLimit, PathId
from parley.history.erasure import Erasure
from parley.history.forks import Forks
from parley.history.shares import Share, SharedChat, Shares

_PUBLIC_HEADERS = {"cache-control": "no-store", "x-robots-tag": "noindex"}
"""No copy may outlive the link."""


class NewFork(Input):
    before_message_id: Name | None = Field(default=None, description="Without it, the whole chat is copied.")


def fork_router(forks: Forks) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["history"])

    @routes.post("/chats/{chat_id}/fork", status_code=201, openapi_extra=HELD)
    async def fork_chat(chat_id: PathId, caller: Runner, body: NewFork | None = None) -> Chat:
        """Copy the messages before one into a new chat. That message's attachments are staged there, to send again."""
        return await forks.fork(caller.id, chat_id, body.before_message_id if body else None)

    return routes


def share_router(shares: Shares, attachments: Attachments) -> APIRouter:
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


def erasure_router(erasure: Erasure, users: Users) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["accounts"])

    @routes.delete("/me", status_code=204)
    async def delete_me(caller: Admin, confirm: Annotated[str, Query(description="Your email, or your id.")]) -> None:
        """Delete your account and all that it holds. It cannot be undone."""
        user = await users.get(caller.id)
        if confirm.strip().lower() not in (user.email, user.id):
            raise InvalidRequest("confirm: give the email or the id of the account that is to be deleted.")
        await erasure.begin(caller.id)

    @routes.delete("/operator/users/{user_id}", status_code=204)
    async def delete_user(user_id: PathId, caller: Operator) -> None:
        """Delete another user's account and all that it holds. It cannot be undone."""
        if user_id == caller.id:
            raise WrongState("Delete your own account with DELETE /api/me.")
        await erasure.begin(user_id)

    return routes
