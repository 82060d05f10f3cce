"""The tool that makes and edits images. An image that has arrived is never lost, and never bought twice."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from parley.attachments.models import AttachmentRecord, generated_id
from parley.attachments.service import Attachments
from parley.core import limits
from parley.core.errors import BudgetExceeded, ParleyError, Unavailable
from parley.core.schemas import Json
from parley.images.client import Reference, make_image
from parley.images.routing import ImageRoute, image_route
from parley.providers.catalog import Vendor
from parley.providers.failures import ModelFailure
from parley.providers.requests import ProviderRequests
from parley.runs.models import RunRecord
from parley.tools.tool import (
    GENERATE_IMAGE,
    NoResult,
    Occasion,
    Tool,
    ToolFailure,
    ToolOutput,
    ToolScope,
    arguments,
    text,
)
from parley.turns.context import Context, ContextReader
from parley.turns.files import images_of
from parley.usage.budgets import Budgets
from parley.usage.ledger import charge

T = TypeVar("T")

NO_EDITOR = "Editing an image needs a key for OpenAI or xAI. NVIDIA's hosted model cannot edit your images."
NO_GENERATOR = "Making an image needs a key for OpenAI, xAI or NVIDIA."
_READY = "The image is ready, and the user will see it with your reply."
_MAY_HAVE_BEEN_BILLED = {"provider_timeout", "provider_stream_broken", "provider_unreachable"}
_PARAMETERS = arguments(
    {
        "action": {
            "type": "string",
            "enum": ["generate", "edit"],
            "description": "An edit changes the images attached to this message, or else the last generated one.",
        },
        "prompt": text("Self-contained: the image model sees nothing of the chat.", limits.IMAGE_PROMPT_CHARACTERS),
    }
)


class ImageMaker:
    def __init__(
        self, contexts: ContextReader, attachments: Attachments, requests: ProviderRequests, budgets: Budgets
    ) -> None:
        self._budgets = budgets
        self._contexts, self._attachments, self._requests = contexts, attachments, requests

    def tool(self, catalog: dict[str, Vendor]) -> Tool:
        artists = {provider for provider, vendor in catalog.items() if vendor.image_models}

        def offered(occasion: Occasion) -> bool:
            return (
                occasion.kind == "turn"
                and occasion.channel == "web_chat"
                and not artists.isdisjoint(occasion.providers)
            )

        description = "Make one image, or edit one. It is shown to the user with your reply. Each call costs money."
        return Tool(GENERATE_IMAGE, description, _PARAMETERS, self._run, offered=offered, seconds=limits.IMAGE_SECONDS)

    async def _run(self, scope: ToolScope, given: Json) -> ToolOutput:
        run, position = scope.run, scope.completed[GENERATE_IMAGE]
        assert run.message_id is not None, "the tool is offered only to runs that answer a message"
        made = await self._attachments.generated_for(run.owner, run.chat_id, run.message_id)
        if position >= len(made):  # Otherwise a run that crashed or failed has paid for this one already.
            if GENERATE_IMAGE in scope.in_doubt:
                raise ToolFailure("skipped", "An image in this turn may have been billed and lost. Tell the user.")
            context, editing = await self._contexts.of_run(run), given["action"] == "edit"
            references = await self._references(context, made) if editing else []
            route = image_route(context.connections, context.agent, run.provider, editing=editing)
            if route is None:
                raise ToolFailure("tool_unavailable", NO_EDITOR if editing else NO_GENERATOR)
            made.append(
                await self._buy(run, route, given["prompt"], references, generated_id(run.message_id, position + 1))
            )
        return ToolOutput(_READY, attachments=[made[position].summary()])

    async def _references(self, context: Context, just_made: list[AttachmentRecord]) -> list[Reference]:
        chat = context.chat
        latest = just_made[-1] if just_made else chat.last_generated
        sources = images_of(context.history[-1]) or ([latest] if latest else [])
        if not sources:
            raise ToolFailure("tool_failed", "There is no image to edit. Ask the user to attach one.")
        if len(sources) > limits.IMAGE_REFERENCES:
            raise ToolFailure("tool_failed", f"An edit takes {limits.IMAGE_REFERENCES} images at most. Ask for fewer.")
        return [
            Reference(each.mime_type, await self._attachments.read(chat.owner, chat.id, each.id)) for each in sources
        ]

    async def _buy(
        self, run: RunRecord, route: ImageRoute, prompt: str, references: list[Reference], attachment_id: str
    ) -> AttachmentRecord:
        payer = route.connection.payer(run.owner, run.key_id)
        try:
            paid = route.model.price_per_image or route.model.output_price
            await self._budgets.require_room(payer, "known" if paid else "free")
            data, usage = await make_image(self._requests, route, prompt, references)
            cost = charge(payer, route.connection.id, route.model.id, usage)
            return await _to_the_end(
                self._attachments.keep_generated(run.owner, run.chat_id, attachment_id, data, cost)
            )
        except ParleyError as failure:
            if isinstance(failure, Unavailable) or failure.code in _MAY_HAVE_BEEN_BILLED:
                raise NoResult from None
            raise ToolFailure(
                failure.code if isinstance(failure, ModelFailure | BudgetExceeded) else "tool_failed", failure.message
            ) from None


async def _to_the_end(work: Coroutine[Any, Any, T]) -> T:
    """A cancel that comes after the purchase waits for the image to be saved."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
