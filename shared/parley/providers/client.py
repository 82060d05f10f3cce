"""Asks a model, over whichever protocol it speaks, and passes its text on as it arrives."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Protocol

import aiohttp
from msgspec import json

from parley.core.events import Usage
from parley.core.ids import jitter
from parley.core.outbound import NETWORK_ERRORS
from parley.core.schemas import Json
from parley.core.sse import SseParser
from parley.providers import chat_completions, responses
from parley.providers.catalog import ModelCard, Wire
from parley.providers.exchange import ModelReply, ModelRequest, StreamReader, TokenCount, estimate_tokens
from parley.providers.failures import ModelFailure
from parley.providers.requests import ProviderRequests
from parley.providers.routing import Route

_ATTEMPTS = 3
_LONGEST_WAIT_SECONDS = 10

WIRES: dict[Wire, tuple[str, Callable[[ModelRequest, ModelCard], Json], Callable[[], StreamReader]]] = {
    "responses": (responses.PATH, responses.body, responses.Reader),
    "chat_completions": (chat_completions.PATH, chat_completions.body, chat_completions.Reader),
}


class Listener(Protocol):
    async def heard(self, text: str) -> None: ...

    def spent(self, usage: Usage) -> None:
        """Called for each request that the provider will bill, however it ended."""


class ModelClient:
    def __init__(self, requests: ProviderRequests) -> None:
        self._requests = requests

    async def ask(self, route: Route, request: ModelRequest, listener: Listener) -> ModelReply:
        """A whole reply, with text or tool calls. Anything less raises `ModelFailure`."""
        try:
            reply = await self._stream_with_retries(route, request, listener)
            if reply.empty and reply.reasoned and reply.ending != "content_filtered":
                reply = await self._stream_with_retries(route, replace(request, pace="fast"), listener)
            if reply.ending != "complete" or reply.empty:
                raise ModelFailure(reply.ending if reply.ending not in (None, "complete") else "empty_reply")
            return reply
        except ModelFailure as failure:
            failure.explain(route.connection.name, route.model.id)
            raise

    async def _stream_with_retries(self, route: Route, request: ModelRequest, listener: Listener) -> ModelReply:
        path, body_of, new_reader = WIRES[route.connection.wire]
        body = json.encode({name: value for name, value in body_of(request, route.model).items() if value is not None})
        url, attempt = route.connection.address(path), 0
        while True:
            attempt, reader = attempt + 1, new_reader()
            try:
                async with self._requests.post(route.connection, url, body, accept="text/event-stream") as response:
                    await read_stream(response, reader, listener.heard)
                return reader.reply
            except ModelFailure as failure:
                # The first retry is all but immediate: most often a kept-alive connection had been closed.
                wait = failure.retry_after or (0.5 if failure.provider_status else 0.05) * attempt**2 * jitter()
                if reader.reply.begun or not failure.retryable or attempt == _ATTEMPTS or wait > _LONGEST_WAIT_SECONDS:
                    raise
            finally:
                if reader.reply.tokens or reader.reply.begun:
                    listener.spent(_usage_of(reader.reply, request, route.model))
            await asyncio.sleep(wait)


async def read_stream(
    response: aiohttp.ClientResponse, reader: StreamReader, heard: Callable[[str], Awaitable[None]]
) -> None:
    parser, reply, told = SseParser(), reader.reply, 0

    async def tell() -> None:
        """Once for each network read, however many deltas it held."""
        nonlocal told
        if new := reply.parts[told:]:
            told += len(new)
            await heard("".join(new))

    try:
        while received := await response.content.readany():
            reader.read(parser.feed(received))
            await tell()
        reader.read([frame for frame in parser.close() if frame.endswith((b"}", b"]"))])
    except NETWORK_ERRORS:
        if reply.ending is None:
            raise
    finally:
        reader.close()
        await tell()
    if reply.ending is None:
        streamed = reply.begun or response.content_type == "text/event-stream"
        raise ModelFailure("provider_stream_broken" if streamed else "provider_stream_malformed")


def _usage_of(reply: ModelReply, request: ModelRequest, model: ModelCard) -> Usage:
    tokens = reply.tokens or TokenCount(request.estimated_tokens(), estimate_tokens(reply.text))
    return tokens.priced(model, estimated=reply.tokens is None)
