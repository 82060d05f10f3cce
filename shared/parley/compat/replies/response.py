"""The Responses shape."""

import time
from itertools import count

from parley.compat.errors import problem_of
from parley.core.ids import new_id
from parley.core.schemas import Json
from parley.core.sse import frame
from parley.core.streaming import COMMENT, EVENT_STREAM
from parley.providers.exchange import ModelReply, TokenCount

_REPEATED: Json = {
    **dict.fromkeys(["instructions", "max_output_tokens", "previous_response_id", "temperature", "top_p", "reasoning"]),
    "metadata": {},
    "parallel_tool_calls": True,
    "store": False,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
}
"""What a response says back of its request, with the defaults."""
_REASONS = {"output_limit": "max_output_tokens", "content_filtered": "content_filter"}


class Response:
    media_type, idle = EVENT_STREAM, COMMENT

    def __init__(self, model: str, request: Json) -> None:
        asked = {name: default if request.get(name) is None else request[name] for name, default in _REPEATED.items()}
        self._about: Json = {
            "id": new_id("resp"),
            "object": "response",
            "created_at": int(time.time()),
            "model": model,
        } | asked
        self._place = {"item_id": new_id("msg"), "output_index": 0, "content_index": 0}
        self._sequence, self._opened = count(), False

    def text(self, delta: str) -> bytes:
        opening = b""
        if not self._opened:
            message = self._message("in_progress", [])
            opening = self._open() + self._event("output_item.added", output_index=0, item=message)
            opening += self._event("content_part.added", **self._place, part=_text(""))
        return opening + self._event("output_text.delta", **self._place, delta=delta, logprobs=[])

    def end(self, reply: ModelReply) -> bytes:
        response, frames = self.whole(reply), [] if self._opened else [self._open()]
        for index, item in enumerate(response["output"]):
            if item["type"] == "message":
                frames.append(self._event("output_text.done", **self._place, text=reply.text, logprobs=[]))
                frames.append(self._event("content_part.done", **self._place, part=item["content"][0]))
            else:
                place, begun = (
                    {"item_id": item["id"], "output_index": index},
                    {"arguments": "", "status": "in_progress"},
                )
                frames.append(self._event("output_item.added", output_index=index, item=item | begun))
                frames.append(self._event("function_call_arguments.delta", **place, delta=item["arguments"]))
                done = {"name": item["name"], "arguments": item["arguments"]}
                frames.append(self._event("function_call_arguments.done", **place, **done))
            frames.append(self._event("output_item.done", output_index=index, item=item))
        return b"".join([*frames, self._event(response["status"], response=response)])

    def error(self, error: Exception) -> bytes:
        """Flat as the schema has it, and nested as well, since that is what makes the SDKs raise."""
        problem = problem_of(error)
        about = {"type": "error", "sequence_number": next(self._sequence), "param": None}
        return b"event: error\n" + frame({**about, **problem, "error": problem})

    def whole(self, reply: ModelReply) -> Json:
        reason, tokens = _REASONS.get(reply.ending or ""), reply.tokens or TokenCount(0, 0)
        status = "incomplete" if reason else "completed"
        output = [self._message(status, [_text(reply.text)])] if reply.text else []
        for position, call in enumerate(reply.tool_calls):
            about = {"type": "function_call", "id": f"fc{self._about['id'][4:]}{position}", "status": status}
            output.append(about | {"call_id": call.id, "name": call.name, "arguments": call.arguments})
        usage = {
            "input_tokens": tokens.read,
            "input_tokens_details": {"cached_tokens": tokens.cached, "cache_write_tokens": tokens.cache_written},
            "output_tokens": tokens.written,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": tokens.read + tokens.written,
        }
        ending = {"status": status, "error": None, "incomplete_details": reason and {"reason": reason}}
        return {**self._about, **ending, "output": output, "usage": usage}

    def _open(self) -> bytes:
        self._opened, begun = True, self._about | {"status": "in_progress", "output": []}
        return self._event("created", response=begun) + self._event("in_progress", response=begun)

    def _message(self, status: str, content: list[Json]) -> Json:
        return {
            "type": "message",
            "id": self._place["item_id"],
            "role": "assistant",
            "status": status,
            "content": content,
        }

    def _event(self, kind: str, **fields: object) -> bytes:
        data = {"type": f"response.{kind}", "sequence_number": next(self._sequence), **fields}
        return b"event: response.%s\n%s" % (kind.encode(), frame(data))


def _text(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}
