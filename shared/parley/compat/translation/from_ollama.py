"""An Ollama request, as one of Chat Completions."""

from typing import Any, Literal

from msgspec import ValidationError, convert, json

from parley.compat.errors import Untranslatable
from parley.compat.translation.shapes import Nothing, Shape, present
from parley.core.schemas import Json
from parley.providers.catalog import ModelCard

_RENAMED = {"num_predict": "max_tokens"}
_FOR_LOADING = {
    *("num_ctx", "num_batch", "num_gpu", "num_thread", "num_keep", "main_gpu"),
    *("numa", "low_vram", "use_mmap", "use_mlock", "f16_kv", "vocab_only"),
}
"""They say how Ollama should load a model into memory, and change no answer."""
_IMAGE_TYPES = {"/9j/": "jpeg", "iVBO": "png", "UklG": "webp", "R0lG": "gif"}
"""By how each begins, in base64."""


class _Function(Shape):
    name: str
    arguments: Json | None = None
    index: int | None = None


class _Call(Shape):
    function: _Function
    id: str | None = None
    index: int | None = None
    type: Literal["function"] = "function"


class _Message(Shape):
    role: str
    content: str | None = None
    images: list[str] | None = None
    thinking: str | None = None
    tool_calls: list[_Call] | None = None
    tool_name: str | None = None
    name: str | None = None
    """Some clients name a result's tool so."""
    tool_call_id: str | None = None


class Request(Shape):
    model: str | None = None
    stream: bool = True
    format: Literal["", "json"] | Json | None = None
    options: Json | None = None
    think: bool | str | None = None
    keep_alive: object = None
    logprobs: Literal[False] = False

    def completion(self, model: ModelCard) -> Json:
        options = present({name: value for name, value in (self.options or {}).items() if name not in _FOR_LOADING})
        if options.get("num_predict") in (-1, -2):
            del options["num_predict"]
        level = self.think if isinstance(self.think, str) and model.reasoning else None
        effort = model.fast_effort if self.think is False else level
        asked = {"response_format": self._response_format(), "reasoning_effort": effort, **self.conversation()}
        return {_RENAMED.get(name, name): value for name, value in options.items()} | present(asked)

    def conversation(self) -> Json:
        raise NotImplementedError

    def _response_format(self) -> Json | None:
        if isinstance(self.format, dict):
            return {"type": "json_schema", "json_schema": {"name": "answer", "schema": self.format}}
        return {"type": "json_object"} if self.format else None


class ChatRequest(Request):
    messages: list[_Message] | None = None
    tools: list[Json] | None = None

    def conversation(self) -> Json:
        tools = [{"type": "function", **present(tool)} for tool in self.tools or ()]
        return {"messages": _messages(self.messages or []), "tools": tools or None}


class GenerateRequest(Request):
    prompt: str = ""
    system: str = ""
    images: list[str] | None = None
    suffix: Literal[""] = ""
    template: Literal[""] = ""
    raw: Literal[False] = False
    context: Nothing = None

    def conversation(self) -> Json:
        system = [_Message(role="system", content=self.system)] * bool(self.system)
        question = _Message(role="user", content=self.prompt, images=self.images)
        return {"messages": _messages([*system, question]) if self.prompt or self.images else []}


class EmbedRequest(Shape):
    model: str
    input: str | list[str] | None = None
    prompt: str | None = None
    dimensions: int | None = None
    truncate: bool | None = None
    """It is for the provider to cut or to refuse an input that is too long."""
    options: Json | None = None
    keep_alive: object = None


def read_ollama(body: Json, shape: type[Any]) -> Any:
    try:
        return convert(present(body), shape)
    except ValidationError as problem:
        raise Untranslatable(f"This request cannot be passed on to a provider. {str(problem)[:300]}.") from None


def _messages(given: list[_Message]) -> list[Json]:
    """Ollama's calls need no ids, so each result is paired with the first open call of its name."""
    messages: list[Json] = []
    unanswered: dict[str, str] = {}
    for position, message in enumerate(given):
        written: Json = {"role": message.role, "content": _content(message, position)}
        if message.tool_calls:
            # Nine letters and digits, which is all that some servers take.
            calls = {call.id or f"c{position:04}{n:04}": call.function for n, call in enumerate(message.tool_calls)}
            unanswered = {call_id: function.name for call_id, function in calls.items()}
            written["tool_calls"] = [_call(call_id, function) for call_id, function in calls.items()]
        elif message.role == "tool":
            fitting = (
                call for call, name in unanswered.items() if (message.tool_name or message.name) in (None, "", name)
            )
            if (call_id := message.tool_call_id or next(fitting, None)) is None:
                raise Untranslatable(f"messages[{position}] is a tool's result, and no call before it lacks one.")
            unanswered.pop(call_id, None)
            written["tool_call_id"] = call_id
        messages.append(written)
    return messages


def _call(call_id: str, function: _Function) -> Json:
    arguments = json.encode(function.arguments or {}).decode()
    return {"id": call_id, "type": "function", "function": {"name": function.name, "arguments": arguments}}


def _content(message: _Message, position: int) -> str | list[Json]:
    if not message.images:
        return message.content or ""
    if not all(image[:4] in _IMAGE_TYPES for image in message.images):
        raise Untranslatable(f"messages[{position}].images: give a JPEG, PNG, WebP or GIF, in base64.")
    urls = (f"data:image/{_IMAGE_TYPES[image[:4]]};base64,{image}" for image in message.images)
    text = [{"type": "text", "text": message.content}] if message.content else []
    return [*({"type": "image_url", "image_url": {"url": url}} for url in urls), *text]
