"""The Responses wire protocol: OpenAI and xAI. Nothing is stored at the provider."""

from typing import Any

from msgspec import Struct, convert, json

from parley.core.schemas import Json
from parley.providers.catalog import ModelCard
from parley.providers.exchange import ModelReply, ModelRequest, TokenCount, ToolCall, Utterance
from parley.providers.failures import failure_of

PATH = "/responses"


def body(request: ModelRequest, model: ModelCard) -> Json:
    items: list[Json] = [{"role": "system", "content": text} for text in request.instructions]
    items += ({"role": utterance.role, "content": _content(utterance)} for utterance in request.conversation)
    for earlier in request.earlier_rounds:
        items += earlier.replay
        items += ({"type": "function_call_output", "call_id": c, "output": text} for c, text in earlier.results.items())
    effort = request.effort(model)
    return {
        "model": model.id,
        "input": items,
        "stream": True,
        "store": False,
        "max_output_tokens": request.output_cap(model),
        "temperature": request.temperature_for(model),
        "reasoning": {"effort": effort} if effort else None,
        "include": ["reasoning.encrypted_content"] if request.tools and model.reasoning else None,
        # Strict mode would make every optional argument required.
        "tools": [{"type": "function", **vars(tool), "strict": False} for tool in request.tools] or None,
    }


def can_be_replayed(item: Json) -> bool:
    """A stateless request that replays reasoning without its encrypted content is refused."""
    return item.get("type") != "reasoning" or bool(item.get("encrypted_content"))


def _content(utterance: Utterance) -> str | list[Json]:
    if not utterance.images:
        return utterance.text
    images = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in utterance.images]
    return images + ([{"type": "input_text", "text": utterance.text}] if utterance.text else [])


class _InputDetails(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_details: _InputDetails | None = None

    @property
    def count(self) -> TokenCount:
        details = self.input_tokens_details or _InputDetails()
        return TokenCount(
            self.input_tokens, self.output_tokens, details.cached_tokens or 0, details.cache_write_tokens or 0
        )


class _Incomplete(Struct):
    reason: str | None = None


class _Response(Struct):
    model: str | None = None
    usage: Usage | None = None
    incomplete_details: _Incomplete | None = None
    error: Any = None


class _FunctionCall(Struct):
    call_id: str
    name: str
    arguments: str = ""


class _Event(Struct, gc=False):
    type: str = ""
    delta: Any = None
    output_index: int = 0
    item: Json | None = None
    response: _Response | None = None
    error: Any = None


_decode = json.Decoder(_Event).decode


class Reader:
    def __init__(self) -> None:
        self.reply = ModelReply()
        self._items: dict[int, Json] = {}

    def read(self, frames: list[bytes]) -> None:
        for frame in frames:
            if frame.startswith(b"[DONE]"):
                return
            event = _decode(frame)
            match event.type:
                case "response.output_text.delta" | "response.refusal.delta" if event.delta:
                    self.reply.parts.append(str(event.delta))
                case "response.output_item.added" | "response.output_item.done" if event.item:
                    self._read_item(event.item, event.output_index, done=event.type.endswith("done"))
                case "response.completed" | "response.incomplete" | "response.failed":
                    self._end(event.type, event.response or _Response())
                case _ if event.type == "error" or event.error:
                    raise failure_of(frame.decode())

    def close(self) -> None:
        # xAI may finish its items out of order.
        items = [item for _, item in sorted(self._items.items())]
        for item in items:
            if item.get("type") == "function_call":
                call = convert(item, _FunctionCall)
                item["arguments"] = call.arguments.strip() or "{}"
                self.reply.tool_calls.append(ToolCall(call.call_id, call.name, item["arguments"]))
        self.reply.replay = list(filter(can_be_replayed, items))

    def _read_item(self, item: Json, index: int, *, done: bool) -> None:
        if item.get("type") == "reasoning":
            self.reply.reasoned = True
        if done:
            self._items[index] = item
        elif item.get("type") == "message" and self.reply.parts:
            self.reply.parts.append("\n\n")

    def _end(self, kind: str, response: _Response) -> None:
        reply = self.reply
        reply.served_model = response.model
        if response.usage:
            reply.tokens = response.usage.count
        if kind == "response.failed":
            raise failure_of(str(response.error))
        if kind == "response.completed":
            reply.ending = "complete"
        elif response.incomplete_details and response.incomplete_details.reason == "content_filter":
            reply.ending = "content_filtered"
        else:
            reply.ending = "output_limit"
