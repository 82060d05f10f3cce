"""The text brain of a voice client: a transcript in, a short reply out."""

from typing import Annotated, Literal

from fastapi import APIRouter, Header
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from pydantic import Field

from parley.agents.models import Instructions
from parley.compat.bodies import Known, RealtimeOptions, Seconds
from parley.compat.gateway import Gateway, explained
from parley.compat.realtime import spoken
from parley.core.access import Runner
from parley.core.errors import InvalidRequest
from parley.core.schemas import HELD, Name, Schema
from parley.providers.failures import ModelFailure
from parley.turns.message import Text


class Said(Known):
    role: Literal["system", "user", "assistant"]
    content: Text


class Heard(Known):
    """Voice adapters send fields of their own, such as a call's id, and those are passed over."""

    message: Text | None = None
    text: Text | None = None
    recent_turn: Text | None = None
    asr_text: Text | None = None
    callerText: Text | None = None  # noqa: N815
    messages: list[Said] = Field(default_factory=list, description="What was said before.")
    soul_md: Instructions | None = Field(default=None, description="In place of the default agent's instructions.")
    model: Name | None = Field(default=None, description="Default: the default agent's voice model.")
    realtime_options: RealtimeOptions | None = None
    timeout_s: Seconds | None = None
    format: Literal["json", "text"] | None = None


class SpokenReply(Schema):
    text: str
    model: str


def router(gateway: Gateway) -> APIRouter:
    routes = APIRouter(tags=["realtime"])

    @routes.post("/v1/realtime", name="answer_in_realtime_v1", response_model=SpokenReply, openapi_extra=HELD)
    @routes.post("/realtime", response_model=SpokenReply, openapi_extra=HELD)
    async def answer_in_realtime(body: Heard, caller: Runner, accept: Annotated[str, Header()] = "") -> Response:
        """A reply to speak. With `format: "text"` or `Accept: text/plain` it comes bare."""
        given = (body.message, body.text, body.recent_turn, body.asr_text, body.callerText)
        if (said := next((text for text in given if text and text.strip()), None)) is None:
            raise InvalidRequest("Give what was said as message, text, recent_turn, asr_text or callerText.")
        call = await gateway.open(caller, body.model, body.timeout_s, spoken=True)
        messages = [*(each.model_dump() for each in body.messages), {"role": "user", "content": said}]
        request = spoken({"messages": messages}, call, body.realtime_options, body.soul_md)
        if not (text := (await gateway.ask(call, request, "chat_completions")).text.strip()):
            with explained(call.route):
                raise ModelFailure("empty_reply")
        if body.format == "text" or (body.format is None and accept.lower().startswith("text/plain")):
            return PlainTextResponse(text)
        return JSONResponse({"text": text, "model": call.route.model.id})

    return routes
