"""Answers a Chat Completions request."""

from functools import partial

from parley.compat.bodies import Controls, for_provider, known_in, messages_in
from parley.compat.gateway import Gateway
from parley.compat.loop import AgentLoop
from parley.compat.passthrough import CompletionFrames, read_whole, relay_stream
from parley.compat.realtime import spoken
from parley.compat.replies.completion import Completion
from parley.compat.replies.rendering import answer, at_once
from parley.core.access import Caller
from parley.core.schemas import Json
from parley.core.streaming import Emit, Stream
from parley.providers.chat_completions import PATH


async def complete(gateway: Gateway, loop: AgentLoop, caller: Caller, body: Json) -> Stream:
    controls, request, streamed = known_in(body, Controls), for_provider(body), bool(body.get("stream"))
    messages_in(body)
    call = await gateway.open(caller, controls.model, controls.timeout_s, spoken=bool(controls.realtime))
    if controls.realtime:
        request = spoken(request, call, controls.realtime_options)
    stream_options = body["stream_options"] if isinstance(body.get("stream_options"), dict) else {}
    wants_usage = bool(stream_options.get("include_usage"))

    if controls.loops or call.wire != "chat_completions":
        rendering = Completion(call.route.model.id, wants_usage=wants_usage)
        if controls.loops:
            return answer(rendering, partial(loop.run, caller, call, request, controls), streamed=streamed)
        return answer(rendering, partial(gateway.ask, call, request, "chat_completions"), streamed=streamed)

    async def whole() -> bytes:
        return (await gateway.send(call, PATH, request, partial(read_whole, wire=call.wire)))[0]

    async def relay(emit: Emit) -> bytes:
        frames, counted = CompletionFrames(wants_usage=wants_usage), stream_options | {"include_usage": True}
        await gateway.send(
            call, PATH, request | {"stream_options": counted}, partial(relay_stream, frames=frames, emit=emit)
        )
        return frames.last

    return Stream(relay, error_frame=Completion.error) if streamed else at_once(whole)
