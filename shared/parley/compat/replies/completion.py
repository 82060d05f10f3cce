"""The Chat Completions shape."""

import time

from parley.compat.errors import problem_of
from parley.core.ids import new_token
from parley.core.schemas import Json
from parley.core.sse import DONE, frame
from parley.core.streaming import COMMENT, EVENT_STREAM
from parley.providers.exchange import ModelReply, TokenCount

_FINISH_REASONS = {"output_limit": "length", "content_filtered": "content_filter"}


class Completion:
    media_type, idle = EVENT_STREAM, COMMENT

    def __init__(self, model: str | None, *, wants_usage: bool = False) -> None:
        self.about: Json = {"id": f"chatcmpl-{new_token()}", "created": int(time.time()), "model": model}
        """It goes in every chunk."""
        self._wants_usage, self._opening = wants_usage, {"role": "assistant"}

    def text(self, delta: str) -> bytes:
        return self._chunk({"content": delta})

    def end(self, reply: ModelReply) -> bytes:
        calls = [{"index": index, **call} for index, call in enumerate(calls_of(reply))]
        frames = [self._chunk({"tool_calls": calls})] if calls else []
        frames.append(self._chunk({}, _finish_reason(reply)))
        if self._wants_usage:
            frames.append(
                frame({**self.about, "object": "chat.completion.chunk", "choices": [], "usage": _usage(reply)})
            )
        return b"".join([*frames, DONE])

    @staticmethod
    def error(error: Exception) -> bytes:
        return frame({"error": problem_of(error)})

    def whole(self, reply: ModelReply) -> Json:
        choice = {"index": 0, "message": message_of(reply), "finish_reason": _finish_reason(reply)}
        return {**self.about, "object": "chat.completion", "choices": [choice], "usage": _usage(reply)}

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> bytes:
        choice = {"index": 0, "delta": self._opening | delta, "finish_reason": finish_reason}
        self._opening = {}
        return frame({**self.about, "object": "chat.completion.chunk", "choices": [choice]})


def message_of(reply: ModelReply) -> Json:
    if not reply.tool_calls:
        return {"role": "assistant", "content": reply.text}
    return {"role": "assistant", "content": reply.text or None, "tool_calls": calls_of(reply)}


def calls_of(reply: ModelReply) -> list[Json]:
    return [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in reply.tool_calls
    ]


def _finish_reason(reply: ModelReply) -> str:
    return _FINISH_REASONS.get(reply.ending or "", "tool_calls" if reply.tool_calls else "stop")


def _usage(reply: ModelReply) -> Json:
    tokens = reply.tokens or TokenCount(0, 0)
    return {
        "prompt_tokens": tokens.read,
        "completion_tokens": tokens.written,
        "total_tokens": tokens.read + tokens.written,
        "prompt_tokens_details": {"cached_tokens": tokens.cached},
    }
