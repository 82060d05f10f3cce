"""Sends a reply, piece by piece or whole, in whichever shape it is given."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from msgspec import json

from parley.compat.gateway import Heard, unheard
from parley.core.schemas import Json
from parley.core.streaming import Emit, Stream
from parley.providers.exchange import ModelReply

JSON = "application/json"


class Rendering(Protocol):
    media_type: str
    idle: bytes

    def text(self, delta: str) -> bytes: ...

    def end(self, reply: ModelReply) -> bytes:
        """Tool calls go out here, whole."""

    def error(self, error: Exception) -> bytes: ...

    def whole(self, reply: ModelReply) -> Json: ...


def answer(rendering: Rendering, ask: Callable[[Heard], Awaitable[ModelReply]], *, streamed: bool) -> Stream:
    async def in_pieces(emit: Emit) -> bytes:
        return rendering.end(await ask(lambda delta: emit(rendering.text(delta))))

    async def whole() -> bytes:
        return json.encode(rendering.whole(await ask(unheard)))

    if streamed:
        return Stream(in_pieces, rendering.media_type, idle=rendering.idle, error_frame=rendering.error)
    return at_once(whole)


def at_once(make: Callable[[], Awaitable[bytes]]) -> Stream:
    """Unlike a plain response, it stops paying a provider when its client leaves."""
    return Stream(lambda _: make(), JSON, idle=None)
