"""Sends a run's events as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from parley.runs.log import Entry

_IDLE_SECONDS = 9
_COMMENT = b": idle\n"
"""It has no blank line after it, which openai-python would take for an empty event once it has seen an `id:`."""
_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store, no-transform"),
    (b"x-accel-buffering", b"no"),
]
_KIND = {"kind"}


class EventStream(Response):
    media_type = "text/event-stream"

    def __init__(
        self,
        run_id: str,
        batches: AsyncIterator[list[Entry]],
        on_disconnect: Callable[[], None] | None = None,
        status_code: int = 200,
    ) -> None:
        self.status_code, self.background, self.raw_headers = status_code, None, list(_HEADERS)
        self._run_id, self._batches, self._on_disconnect = run_id.encode(), batches, on_disconnect

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The relay has a task of its own, or each piece of text would resume every middleware's frame on its way.
        relay, listener = asyncio.create_task(self._relay(send)), asyncio.create_task(_until_disconnect(receive))
        try:
            await asyncio.wait([relay, listener], return_when=asyncio.FIRST_COMPLETED)
            if relay.done():
                relay.result()
                await send({"type": "http.response.body", "body": b""})
            elif self._on_disconnect:
                self._on_disconnect()
        finally:
            relay.cancel()
            listener.cancel()

    async def _relay(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        # A stream opens with a byte even when it has no event yet: Lambda hangs on an empty body.
        sent_at = float("-inf")
        async for batch in self._batches:
            now = time.monotonic()
            if batch or now - sent_at >= _IDLE_SECONDS:
                sent_at = now
                await send({"type": "http.response.body", "body": self._frames(batch) or _COMMENT, "more_body": True})

    def _frames(self, batch: Iterable[Entry]) -> bytes:
        frames = []
        for cursor, event in batch:
            kind, payload = event.kind.encode(), event.__pydantic_serializer__.to_json(event, exclude=_KIND)
            data = b'{"kind":"%s","run_id":"%s","payload":%s}' % (kind, self._run_id, payload)
            frames.append(b"id: %s\nevent: %s\ndata: %s\n\n" % (bytes(cursor), kind, data))
        return b"".join(frames)


async def _until_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
