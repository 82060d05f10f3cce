"""A response that is sent as it is made, keeps an idle connection open, and notices when its client leaves."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from urllib.parse import quote

from starlette.responses import Content, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

Emit = Callable[[bytes], Awaitable[None]]
"""Waits while the client is not reading, so a slow one holds no growing queue."""

EVENT_STREAM = "text/event-stream"
COMMENT = b": idle\n"
"""It has no blank line after it, which openai-python would take for an empty event once it has seen an `id:`."""

_IDLE_SECONDS = 9
_HEADERS = [(b"cache-control", b"no-store, no-transform"), (b"x-accel-buffering", b"no")]


class Stream(Response):
    """The status goes with the first byte, so an error that `produce` raises before then is answered as usual."""

    media_type = EVENT_STREAM

    def __init__(
        self,
        produce: Callable[[Emit], Awaitable[bytes | None]],
        media_type: str = EVENT_STREAM,
        *,
        idle: bytes | None = COMMENT,
        error_frame: Callable[[Exception], bytes] | None = None,
        on_disconnect: Callable[[], None] | None = None,
        headers: Mapping[str, str] = {},
        status_code: int = 200,
    ) -> None:
        """What `produce` returns leaves with the end, in one write. `idle` fills a silence. `error_frame` ends a stream
        whose status has already been sent.
        """
        self.status_code, self.background = status_code, None
        self.raw_headers = [(b"content-type", f"{media_type}; charset=utf-8".encode()), *_HEADERS]
        self.raw_headers += [(name.encode(), value.encode()) for name, value in headers.items()]
        self._produce, self._idle, self._error_frame, self._on_disconnect = produce, idle, error_frame, on_disconnect
        self._started, self._sent_at = False, time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def emit(data: bytes, more: bool = True) -> None:
            self._sent_at = time.monotonic()
            if not self._started:
                self._started = True
                await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            await send({"type": "http.response.body", "body": data, "more_body": more})

        # A task of its own, or each piece of text would resume every middleware's frame on its way.
        producer = asyncio.ensure_future(self._produce(emit))
        tasks = [producer, asyncio.ensure_future(_until_disconnect(receive))]
        try:
            while not (await asyncio.wait(tasks, timeout=self._patience(), return_when=asyncio.FIRST_COMPLETED))[0]:
                if self._idle and self._patience() == 0:
                    await emit(self._idle)
            if producer.done():
                await emit(self._last_words(producer), more=False)
            elif self._on_disconnect:
                self._on_disconnect()
        finally:
            for task in tasks:
                task.cancel()
            if not producer.done():  # It may have usage to record, and Lambda freezes once this returns.
                await asyncio.wait([producer])

    def _patience(self) -> float | None:
        return max(0, self._sent_at + _IDLE_SECONDS - time.monotonic()) if self._idle else None

    def _last_words(self, producer: asyncio.Future[bytes | None]) -> bytes:
        if (error := producer.exception()) is None:
            return producer.result() or b""
        if self._started and self._error_frame and isinstance(error, Exception):
            return self._error_frame(error)
        raise error


class Download(StreamingResponse):
    """The status waits for the first bytes, so a store that is down gives an error and not an empty file."""

    def __init__(
        self, content: AsyncIterator[bytes], media_type: str, headers: Mapping[str, str], *, save_as: str | None
    ) -> None:
        """With `save_as`, a browser saves it under that name, and never shows it."""
        super().__init__(content, media_type=media_type, headers=headers)
        if save_as is not None:
            self.headers["content-disposition"] = f"attachment; filename*=UTF-8''{quote(save_as, safe='')}"

    async def stream_response(self, send: Send) -> None:
        rest = aiter(self.body_iterator)
        first = await anext(rest, b"")

        async def whole() -> AsyncIterator[Content]:
            yield first
            async for part in rest:
                yield part

        self.body_iterator = whole()
        await super().stream_response(send)


async def _until_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
