"""Ollama's shape: one JSON object a line."""

import time
from contextlib import suppress

from msgspec import json

from parley.compat.errors import problem_of
from parley.core import clock
from parley.core.schemas import Json
from parley.providers.exchange import ModelReply, TokenCount, ToolCall
from parley.providers.failures import ModelFailure


class Lines:
    media_type = "application/x-ndjson"

    def __init__(self, model: str, *, chat: bool) -> None:
        self._about, self._chat = {"model": model, "created_at": clock.now()}, chat
        self._began_at = self._first_at = time.monotonic_ns()
        self.idle = _line(self._said(""))

    def text(self, delta: str) -> bytes:
        if self._first_at == self._began_at:
            self._first_at = time.monotonic_ns()
        return _line(self._said(delta))

    def end(self, reply: ModelReply) -> bytes:
        calls = _line(self._said("", reply.tool_calls)) if reply.tool_calls else b""
        return calls + _line(self._said("") | self._totals(reply))

    @staticmethod
    def error(error: Exception) -> bytes:
        return _line({"error": problem_of(error)["message"]})

    def whole(self, reply: ModelReply) -> Json:
        return self._said(reply.text, reply.tool_calls) | self._totals(reply)

    def loaded(self) -> Json:
        """The answer to an empty request, with which a client has a model loaded."""
        return self._said("") | {"done": True, "done_reason": "load"}

    def _said(self, text: str, calls: list[ToolCall] | None = None) -> Json:
        if not self._chat:
            return {**self._about, "response": text, "done": False}
        made = {"tool_calls": [_call(index, call) for index, call in enumerate(calls)]} if calls else {}
        return {**self._about, "message": {"role": "assistant", "content": text, **made}, "done": False}

    def _totals(self, reply: ModelReply) -> Json:
        now, tokens = time.monotonic_ns(), reply.tokens or TokenCount(0, 0)
        return {
            "done": True,
            "done_reason": "length" if reply.ending == "output_limit" else "stop",
            "total_duration": now - self._began_at,
            "load_duration": 0,
            "prompt_eval_count": tokens.read,
            "prompt_eval_duration": max(1, self._first_at - self._began_at),  # Clients divide by both.
            "eval_count": tokens.written,
            "eval_duration": max(1, now - self._first_at),
        }


def _call(index: int, call: ToolCall) -> Json:
    with suppress(ValueError, RecursionError):
        arguments = json.decode(call.arguments, type=Json)
        return {"id": call.id, "function": {"index": index, "name": call.name, "arguments": arguments}}
    raise ModelFailure(
        "provider_stream_malformed", f"The model's arguments for {call.name[:64]} are not a JSON object."
    )


def _line(data: Json) -> bytes:
    return json.encode(data) + b"\n"
