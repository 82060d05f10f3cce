"""A run's events in the UI message stream format of Vercel's AI SDK, which `useChat` reads."""

from collections.abc import Iterable, Iterator

from parley.core import events
from parley.core.schemas import Json
from parley.core.sse import DONE, frame
from parley.runs.log import Entry

HEADERS = {"x-vercel-ai-ui-message-stream": "v1"}

_RUN_BY_PARLEY = {"dynamic": True, "providerExecuted": True}
_RESTARTED = "The reply was restarted after a fault. Resume the stream to read it."


class Chunks:
    """The reply's id is the run's, so a resumed stream rebuilds the same message and never adds a second."""

    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._text_id: str | None = None
        self._parts, self._sent, self._closed = 0, False, False

    def frames(self, batch: Iterable[Entry]) -> bytes:
        if self._closed:
            return b""
        batched = [event for _, event in batch]
        # The format cannot take text back. A replay leaves out what was reset, and a live stream must start again.
        if not self._sent:
            batched = _without_reset_text(batched)
        self._sent = True
        chunks = [chunk for event in batched if not self._closed for chunk in self._chunks(event)]
        return b"".join(map(frame, chunks)) + (DONE if self._closed else b"")

    def _chunks(self, event: events.Event) -> Iterator[Json]:
        if isinstance(event, events.MessageDelta):
            if self._text_id is None:
                self._parts += 1
                self._text_id = f"text_{self._parts}"
                yield {"type": "text-start", "id": self._text_id}
            yield {"type": "text-delta", "id": self._text_id, "delta": event.delta}
            return
        if self._text_id:
            yield {"type": "text-end", "id": self._text_id}
            self._text_id = None
        yield from self._activity(event)
        if last := _ending(event):
            self._closed = True
            yield last

    def _activity(self, event: events.Event) -> Iterator[Json]:
        match event:
            case events.RunStarted():
                about = {"run_id": self._run_id, "provider": event.provider, "model": event.model}
                yield {"type": "start", "messageId": self._run_id, "messageMetadata": about}
            case events.ToolCallStarted() | events.ApprovalRequested():
                called = {"toolCallId": event.call_id, "toolName": event.name, "input": event.arguments}
                yield {"type": "tool-input-available", **called, **_RUN_BY_PARLEY}
                if isinstance(event, events.ApprovalRequested):
                    yield {"type": "tool-approval-request", "approvalId": event.call_id, "toolCallId": event.call_id}
            case events.ToolCallCompleted():
                result = {"toolCallId": event.call_id, "output": event.output}
                yield {"type": "tool-output-available", **result, **_RUN_BY_PARLEY}
            case events.ToolCallFailed():
                result = {"toolCallId": event.call_id, "errorText": event.error.message}
                yield {"type": "tool-output-error", **result, **_RUN_BY_PARLEY}
            case events.UsageReported():
                yield {"type": "message-metadata", "messageMetadata": {"usage": event.model_dump(exclude={"kind"})}}


def _ending(event: events.Event) -> Json | None:
    match event:
        case events.RunCompleted():
            return {"type": "finish", "finishReason": "stop"}
        case events.RunCancelled():
            return {"type": "abort"}
        case events.RunFailed():
            return {"type": "error", "errorText": event.error.message}
        case events.MessageReset():
            return {"type": "error", "errorText": _RESTARTED}
    return None


def _without_reset_text(replayed: list[events.Event]) -> list[events.Event]:
    kept: list[events.Event] = []
    for event in replayed:
        if isinstance(event, events.MessageReset):
            while kept and isinstance(kept[-1], events.MessageDelta):  # The repeated round's text, and no more.
                kept.pop()
        else:
            kept.append(event)
    return kept
