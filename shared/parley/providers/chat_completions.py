"""The Chat Completions wire protocol: NVIDIA, and every OpenAI-compatible server."""

from itertools import groupby
from typing import Any

from msgspec import Struct, json

from parley.core.ids import new_token
from parley.core.schemas import Json
from parley.providers.catalog import ModelCard
from parley.providers.exchange import ModelReply, ModelRequest, TokenCount, ToolCall, Utterance
from parley.providers.failures import failure_of
from parley.providers.think_filter import ThinkFilter

PATH = "/chat/completions"


def body(request: ModelRequest, model: ModelCard) -> Json:
    instructions = list(request.instructions)
    if model.thinking_switch == "template_and_tag":
        instructions.append("/think" if request.thinks(model) else "/no_think")
    # Many chat templates refuse a second system message, or two messages in a row from one side.
    messages: list[Json] = [{"role": "system", "content": "\n\n".join(instructions)}]
    for role, utterances in groupby(request.conversation, lambda utterance: utterance.role):
        messages.append({"role": role, "content": _content(list(utterances))})
    for earlier in request.earlier_rounds:
        messages += earlier.replay
        messages += ({"role": "tool", "tool_call_id": call, "content": text} for call, text in earlier.results.items())
    return {
        "model": model.id,
        "messages": messages,
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_tokens": request.output_cap(model),
        "temperature": request.temperature_for(model),
        "reasoning_effort": request.effort(model),
        "chat_template_kwargs": {"enable_thinking": request.thinks(model)} if model.thinking_switch else None,
        "tools": [{"type": "function", "function": tool} for tool in request.tools] or None,
    }


def _content(utterances: list[Utterance]) -> str | list[Json]:
    if not any(utterance.images for utterance in utterances):
        return "\n\n".join(utterance.text for utterance in utterances)
    parts: list[Json] = []
    for utterance in utterances:
        parts += ({"type": "image_url", "image_url": {"url": url}} for url in utterance.images)
        parts += [{"type": "text", "text": utterance.text}] if utterance.text else []
    return parts


class _Function(Struct):
    name: str | None = None
    arguments: str | Json | None = None


class _CallPiece(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None


class _ContentPart(Struct):
    type: str = "text"
    text: str = ""


class _Delta(Struct, gc=False):
    content: str | list[_ContentPart] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_CallPiece] | None = None


class _Choice(Struct, gc=False):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _PromptDetails(Struct):
    cached_tokens: int | None = None


class Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None

    @property
    def count(self) -> TokenCount:
        cached = self.prompt_tokens_details.cached_tokens if self.prompt_tokens_details else 0
        return TokenCount(self.prompt_tokens or 0, self.completion_tokens or 0, cached or 0)


class _Chunk(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: Usage | None = None
    model: str | None = None
    error: Any = None


_decode = json.Decoder(_Chunk).decode


class Reader:
    def __init__(self) -> None:
        self.reply = ModelReply()
        self._filter = ThinkFilter()
        self._reasoning: dict[str, list[str]] = {}
        self._call_at: dict[int | None, ToolCall] = {}
        self._extra_content: dict[int, object] = {}

    def read(self, frames: list[bytes]) -> None:
        reply = self.reply
        for frame in frames:
            if frame.startswith(b"[DONE]"):
                reply.ending = reply.ending or "complete"
                return
            chunk = _decode(frame)
            if chunk.error:
                raise failure_of(str(chunk.error))
            reply.served_model = chunk.model or reply.served_model
            if chunk.usage:
                reply.tokens = chunk.usage.count
            if chunk.choices:
                choice = chunk.choices[0]
                if choice.delta:
                    self._read_delta(choice.delta)
                if choice.finish_reason:
                    self._end(choice.finish_reason)

    def close(self) -> None:
        reply = self.reply
        if held := self._filter.close():
            reply.parts.append(held)
        reply.reasoned |= self._filter.reasoned
        if reply.tool_calls:
            message: Json = {"role": "assistant", "content": reply.text or None}
            message |= {field: "".join(parts) for field, parts in self._reasoning.items()}
            reply.replay = [message | {"tool_calls": [self._replayable(call) for call in reply.tool_calls]}]

    def _read_delta(self, delta: _Delta) -> None:
        if content := delta.content or delta.refusal:
            if not isinstance(content, str):
                content = "".join(part.text for part in content if part.type == "text")
            if text := self._filter.feed(content):
                self.reply.parts.append(text)
        if thought := delta.reasoning_content or delta.reasoning:
            self.reply.reasoned = True
            field = "reasoning_content" if delta.reasoning_content else "reasoning"
            self._reasoning.setdefault(field, []).append(thought)
        if delta.tool_calls:
            for piece in delta.tool_calls:
                self._read_call(piece)

    def _read_call(self, piece: _CallPiece) -> None:
        """Servers leave out the index, or give every call the same one, so a new id also begins a new call."""
        function = piece.function or _Function()
        call = self._call_at.get(piece.index)
        if piece.id and call and piece.id != call.id:
            call = next((known for known in self.reply.tool_calls if known.id == piece.id), None)
        elif call and function.name and call.name and not piece.id and _is_json(call.arguments):
            call = None
        if call is None:
            call = ToolCall(piece.id or "", "", "")
            self.reply.tool_calls.append(call)
        self._call_at[piece.index] = call
        call.name = call.name or function.name or ""
        arguments = function.arguments or ""
        call.arguments += arguments if isinstance(arguments, str) else json.encode(arguments).decode()
        if piece.extra_content is not None:
            self._extra_content[id(call)] = piece.extra_content

    def _replayable(self, call: ToolCall) -> Json:
        if not call.id or sum(other.id == call.id for other in self.reply.tool_calls) > 1:
            call.id = f"call_{new_token(8)}"
        call.arguments = call.arguments.strip() or "{}"
        # Servers parse what is replayed, and would refuse the whole request over one malformed call.
        function = {"name": call.name, "arguments": call.arguments if _is_json(call.arguments) else "{}"}
        extra = {"extra_content": self._extra_content[id(call)]} if id(call) in self._extra_content else {}
        return {"id": call.id, "type": "function", "function": function, **extra}

    def _end(self, reason: str) -> None:
        match reason:
            case "error" | "abort":
                raise failure_of(reason)
            case "length":
                self.reply.ending = "output_limit"
            case "content_filter":
                self.reply.ending = "content_filtered"
            case _:
                self.reply.ending = "complete"


def _is_json(text: str) -> bool:
    try:
        json.decode(text)
    except (ValueError, RecursionError):
        return False
    return True
