"""Answers a Responses request."""

from functools import partial

from msgspec import json

from parley.compat.bodies import OWN_FIELDS, Addressed, for_provider, known_in
from parley.compat.errors import Untranslatable
from parley.compat.gateway import Gateway, Heard
from parley.compat.passthrough import ResponseFrames, read_whole, relay_stream
from parley.compat.replies.rendering import answer, at_once
from parley.compat.replies.response import Response
from parley.compat.stored_responses import StoredResponses
from parley.compat.translation.to_completions import input_items
from parley.core.access import Caller
from parley.core.schemas import Json
from parley.core.streaming import Emit, Stream
from parley.providers.exchange import ModelReply
from parley.providers.responses import PATH

_REFUSED = {
    **dict.fromkeys(OWN_FIELDS - Addressed.model_fields.keys(), "it is for /v1/chat/completions"),
    "background": "its cost could not be counted. Use /api/chats for work in the background",
    "conversation": "it would be kept at the provider. Use `store` and `previous_response_id`",
}


async def respond(gateway: Gateway, stored: StoredResponses, caller: Caller, body: Json) -> Stream:
    asked = known_in(body, Addressed)
    if refused := [name for name in body if name in _REFUSED and body[name]]:
        raise Untranslatable(f"{refused[0]}: {_REFUSED[refused[0]]}.")
    if any(isinstance(item, dict) and item.get("type") == "item_reference" for item in input_items(body)):
        raise Untranslatable(
            "input: Parley keeps no item for an `item_reference`. Have your client send `store: false`."
        )
    call = await gateway.open(caller, asked.model, asked.timeout_s)
    request, rendering = await stored.stateless(caller.id, for_provider(body)), Response(call.route.model.id, body)
    keeps = body.get("store") is True

    async def translated(heard: Heard) -> ModelReply:
        reply = await gateway.ask(call, request, "responses", heard)
        if keeps:
            await stored.keep(caller.id, request, rendering.whole(reply))
        return reply

    async def whole() -> bytes:
        response, _ = await gateway.send(call, PATH, request, partial(read_whole, wire=call.wire))
        if keeps:
            await stored.keep(caller.id, request, json.decode(response))
        return response

    async def relay(emit: Emit) -> bytes:
        frames = ResponseFrames()
        await gateway.send(call, PATH, request, partial(relay_stream, frames=frames, emit=emit))
        if keeps:
            await stored.keep(caller.id, request, json.decode(frames.response))
        return frames.last

    if call.wire != "responses":
        return answer(rendering, translated, streamed=bool(asked.stream))
    return Stream(relay, error_frame=rendering.error) if asked.stream else at_once(whole)
