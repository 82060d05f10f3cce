"""Making an image from an exact prompt, with no text model in between."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, StringConstraints

from parley.chats.models import Message
from parley.chats.service import Chats
from parley.core import limits
from parley.core.access import Runner
from parley.core.errors import Unavailable, WrongState
from parley.core.schemas import HELD, Input, Name, NotBlank, PathId, Schema
from parley.images.routing import image_route
from parley.images.tools import NO_EDITOR, NO_GENERATOR
from parley.providers.failures import ModelFailure
from parley.runs.models import DirectCall
from parley.tools.tool import GENERATE_IMAGE
from parley.turns.context import Context
from parley.turns.engine import Engine
from parley.turns.message import AttachmentIds, NewMessage


class ImageRequest(Input):
    prompt: Annotated[str, StringConstraints(max_length=limits.IMAGE_PROMPT_CHARACTERS), NotBlank]
    attachment_ids: Annotated[AttachmentIds, Field(max_length=limits.IMAGE_REFERENCES)] = Field(
        default_factory=list, description="Images to edit."
    )
    client_turn_id: Name | None = Field(default=None, description="Asking again with it buys nothing more.")
    client_source: Name | None = None


class ImageTurn(Schema):
    run_id: str
    provider: str | None
    model: str | None
    user_message: Message
    assistant_message: Message


def router(engine: Engine, chats: Chats) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["images"])

    @routes.post("/chats/{chat_id}/images/generate", openapi_extra=HELD)
    async def generate_image(chat_id: PathId, body: ImageRequest, caller: Runner) -> ImageTurn:
        """Make an image, or edit the attached ones, and wait for it. The work goes on if you leave."""
        editing = bool(body.attachment_ids)

        def call(context: Context) -> DirectCall:
            chosen = image_route(
                context.connections, context.agent, context.chat.provider or context.agent.provider, editing=editing
            )
            if chosen is None:
                raise WrongState(NO_EDITOR if editing else NO_GENERATOR)
            given = {"action": "edit" if editing else "generate", "prompt": body.prompt}
            return DirectCall(
                name=GENERATE_IMAGE, arguments=given, provider=chosen.connection.id, model=chosen.model.id
            )

        message = NewMessage(text=body.prompt, attachment_ids=body.attachment_ids, client_turn_id=body.client_turn_id)
        run_id, _ = await engine.acceptor.send(
            caller.id, chat_id, message, background=True, kind="image", direct_call=call, key_id=caller.key_id
        )
        while True:
            if not await engine.supervisor.wait_for_end(caller.id, run_id, 2 * limits.IMAGE_SECONDS):
                raise Unavailable("The image is not ready yet. Ask again, with the same client_turn_id.")
            run = await engine.runs.get(caller.id, run_id)
            if run.retried_by is None:
                break
            run_id = run.retried_by
        if run.reply_id is None or run.message_id is None:
            raise ModelFailure(run.error.code, run.error.message) if run.error else WrongState("This was cancelled.")
        question, reply = [await chats.message(caller.id, each) for each in (run.message_id, run.reply_id)]
        return ImageTurn(
            run_id=run.id, provider=run.provider, model=run.model, user_message=question, assistant_message=reply
        )

    return routes
