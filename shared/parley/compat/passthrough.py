"""Relays an answer to a client that speaks its provider's protocol. It is read for its cost and its end alone."""

from typing import Any, Protocol

import aiohttp
from msgspec import Raw, Struct, json

from parley.compat.gateway import Meter
from parley.core.outbound import NETWORK_ERRORS, read_at_most
from parley.core.sse import DONE, SseParser
from parley.core.streaming import EVENT_STREAM, Emit
from parley.providers import chat_completions, responses
from parley.providers.catalog import Wire
from parley.providers.exchange import estimate_tokens
from parley.providers.failures import ModelFailure, failure_of

_ANSWER_BYTES = 128 * 2**20
"""2,048 embeddings of 3,072 numbers, written out."""


class _Choice(Struct, gc=False):
    finish_reason: str | None = None


class _Completion(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: chat_completions.Usage | None = None
    error: Any = None


class _Response(Struct):
    usage: responses.Usage | None = None
    error: Any = None


class _Event(Struct, gc=False):
    type: str = ""
    response: Raw = Raw()
    error: Any = None


_completion = json.Decoder(_Completion).decode
_response = json.Decoder(_Response).decode
_event = json.Decoder(_Event).decode


class Frames(Protocol):
    ended: bool
    last: bytes
    """What closes the stream. It waits until the cost is recorded."""

    def relayed(self, frames: list[bytes], meter: Meter) -> bytes: ...


class CompletionFrames:
    def __init__(self, *, wants_usage: bool) -> None:
        self.ended, self.last, self._wants_usage = False, DONE, wants_usage

    def relayed(self, frames: list[bytes], meter: Meter) -> bytes:
        kept: list[bytes] = []
        for frame in frames:
            if frame.startswith(b"[DONE]"):
                self.ended = True
                break
            chunk = _completion(frame)
            if chunk.error:
                self.last = _joined(kept)
                raise failure_of(str(chunk.error))
            if chunk.usage:
                meter.tokens = chunk.usage.count
                if not (chunk.choices or self._wants_usage):  # Parley asked for it, and the client did not.
                    continue
            if chunk.choices and chunk.choices[0].finish_reason:
                self.ended = True
            kept.append(frame)
        return _joined(kept)


class ResponseFrames:
    def __init__(self) -> None:
        self.ended, self.last, self.response = False, b"", b""

    def relayed(self, frames: list[bytes], meter: Meter) -> bytes:
        kept: list[bytes] = []
        for frame in frames:
            if self.ended or frame.startswith(b"[DONE]"):
                break
            event = _event(frame)
            written = b"event: %s\n%s" % ("".join(event.type.split()).encode(), _joined([frame]))
            if event.type in ("response.completed", "response.incomplete", "response.failed"):
                self.response = bytes(event.response)
                response = _response(self.response)
                meter.tokens = response.usage.count if response.usage else None
                self.ended, self.last = event.type != "response.failed", written
                if not self.ended:
                    self.last = b"".join(kept)
                    raise failure_of(str(response.error))
            elif event.type == "error" or event.error:
                self.last = b"".join(kept)
                raise failure_of(frame.decode())
            else:
                kept.append(written)
        return b"".join(kept)


async def relay_stream(response: aiohttp.ClientResponse, meter: Meter, frames: Frames, emit: Emit) -> None:
    parser = SseParser()

    async def relay(events: list[bytes]) -> None:
        meter.written = (meter.written or 0) + len(events)  # A provider sends about one token an event.
        try:
            data = frames.relayed(events, meter)
        except ModelFailure:
            if frames.last:  # What came before the error, in the same read.
                await emit(frames.last)
            raise
        if data:
            await emit(data)

    try:
        while received := await response.content.readany():
            await relay(parser.feed(received))
        if rest := [event for event in parser.close() if event.endswith((b"}", b"]"))]:
            await relay(rest)
    except NETWORK_ERRORS:
        if not frames.ended:
            raise
    if not frames.ended:
        streamed = meter.written or response.content_type == EVENT_STREAM
        raise ModelFailure("provider_stream_broken" if streamed else "provider_stream_malformed")


async def read_whole(response: aiohttp.ClientResponse, meter: Meter, wire: Wire) -> bytes:
    body = await read_at_most(response, _ANSWER_BYTES)
    answer = _response(body) if wire == "responses" else _completion(body)
    if answer.usage:
        meter.tokens = answer.usage.count
    if answer.error:
        raise failure_of(str(answer.error))
    if not answer.usage:
        meter.written = estimate_tokens(body.decode())
    return body


def _joined(frames: list[bytes]) -> bytes:
    """An event that came on several lines goes on as one: a line end in JSON is only white space."""
    return b"".join([b"data: %s\n\n" % frame.replace(b"\n", b" ") for frame in frames])
