"""The change cursor, webhooks, and updates from outside jobs."""

import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, StringConstraints

from parley.backends.changes import changes_key
from parley.backends.records import DEPLOYMENT
from parley.backends.store import Store
from parley.chats.models import Message
from parley.core.access import Admin, Operator, Reader, Runner
from parley.core.schemas import Input, PageCursor, PathId, Schema
from parley.notifications.updates import Update, Updates
from parley.notifications.webhooks import Webhooks

_LONGEST_WAIT_SECONDS = 25
_POLL_SECONDS = 2.5


class Changes(Schema):
    cursor: str = Field(description="Differs from the one that you sent if something has changed.")
    poll_after_seconds: float = Field(description="How long to leave before asking again.")


class WebhookAddress(Input):
    url: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class WebhookView(Schema):
    url: str | None


class SavedWebhook(WebhookView):
    secret: str = Field(description="Signs each announcement. Shown this once.")


def router(store: Store, updates: Updates, webhooks: Webhooks, *, holds_requests: bool) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["notifications"])

    @routes.get("/changes")
    async def get_changes(
        caller: Reader, cursor: PageCursor = None, wait: Annotated[float, Query(ge=0, le=_LONGEST_WAIT_SECONDS)] = 0
    ) -> Changes:
        """Whether a background message or run has changed since `cursor`. A local server waits for one; AWS cannot."""
        key = changes_key(caller.id)
        with store.watching(key) as written:
            count = (await store.counters(key)).get("count", 0)
            if holds_requests and cursor == str(count) and wait:
                with suppress(TimeoutError):
                    await asyncio.wait_for(written.wait(), wait)
                count = (await store.counters(key)).get("count", 0)
        return Changes(cursor=str(count), poll_after_seconds=0 if holds_requests and wait else _POLL_SECONDS)

    @routes.post("/chats/{chat_id}/updates", status_code=201)
    async def post_update(chat_id: PathId, body: Update, caller: Runner, response: Response) -> Message:
        """Post an outside job's progress as an assistant message. The same job and stage again answers 200."""
        message, created = await updates.post(caller.id, chat_id, body)
        response.status_code = 201 if created else 200
        return message

    async def view(owner: str) -> WebhookView:
        hook = await webhooks.get(owner)
        return WebhookView(url=hook.url if hook else None)

    @routes.get("/webhook")
    async def get_webhook(caller: Admin) -> WebhookView:
        """Where your background messages are announced."""
        return await view(caller.id)

    @routes.put("/webhook")
    async def save_webhook(body: WebhookAddress, caller: Admin) -> SavedWebhook:
        """Announce your background messages at this URL, under a new secret."""
        return SavedWebhook(url=body.url, secret=await webhooks.save(caller.id, body.url))

    @routes.delete("/webhook", status_code=204)
    async def remove_webhook(caller: Admin) -> None:
        """Stop announcing them."""
        await webhooks.remove(caller.id)

    @routes.get("/operator/webhook")
    async def get_shared_webhook(caller: Operator) -> WebhookView:
        """Where every user's background messages are announced."""
        return await view(DEPLOYMENT)

    @routes.put("/operator/webhook")
    async def save_shared_webhook(body: WebhookAddress, caller: Operator) -> SavedWebhook:
        """Announce every user's background messages at this URL, under a new secret."""
        return SavedWebhook(url=body.url, secret=await webhooks.save(DEPLOYMENT, body.url))

    @routes.delete("/operator/webhook", status_code=204)
    async def remove_shared_webhook(caller: Operator) -> None:
        """Stop announcing them."""
        await webhooks.remove(DEPLOYMENT)

    return routes
