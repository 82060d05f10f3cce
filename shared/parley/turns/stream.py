"""Sends a run's events as server-sent events."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Literal

from parley.core.streaming import COMMENT, Emit, Stream
from parley.runs.log import Entry
from parley.turns import ai_sdk

Format = Literal["events", "ai-sdk"]

_KIND = {"kind"}


def stream_of(
    run_id: str, batches: AsyncIterator[list[Entry]], form: Format, on_disconnect: Callable[[], None] | None = None
) -> Stream:
    async def produce(emit: Emit) -> None:
        render = ai_sdk.Chunks(run_id).frames if form == "ai-sdk" else lambda batch: _frames(run_id.encode(), batch)
        await asyncio.sleep(0)  # Lets the provider's request leave first, since the first word waits for it.
        # A stream opens with a byte even when it has no event yet: Lambda hangs on an empty body.
        await emit(render(await anext(batches)) or COMMENT)
        async for batch in batches:
            if frames := render(batch):
                await emit(frames)

    return Stream(produce, on_disconnect=on_disconnect, headers=ai_sdk.HEADERS if form == "ai-sdk" else {})


def _frames(run_id: bytes, batch: Iterable[Entry]) -> bytes:
    frames = []
    for cursor, event in batch:
        kind, payload = event.kind.encode(), event.__pydantic_serializer__.to_json(event, exclude=_KIND)
        data = b'{"kind":"%s","run_id":"%s","payload":%s}' % (kind, run_id, payload)
        frames.append(b"id: %s\nevent: %s\ndata: %s\n\n" % (bytes(cursor), kind, data))
    return b"".join(frames)
