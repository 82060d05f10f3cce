"""A Chat Completions request, for a provider that speaks Responses."""

from typing import Literal

from parley.compat.translation.shapes import Common, Nothing, Shape, Zero, present, read
from parley.core.schemas import Json

_LEAST_OUTPUT_TOKENS = 16


class _Part(Shape, tag_field="type"):
    pass


class _Text(_Part, tag="text"):
    text: str


class _Refusal(_Part, tag="refusal"):
    refusal: str


class _Address(Shape):
    url: str
    detail: str | None = None


class _Image(_Part, tag="image_url"):
    image_url: _Address | str


class _File(_Part, tag="file"):
    file: Json


class _Function(Shape):
    name: str
    arguments: str = "{}"
    parsed_arguments: object = None
    """The SDK's own reading of `arguments`, which comes back with a message that it parsed."""


class _Call(Shape):
    id: str
    function: _Function
    type: Literal["function"] = "function"
    index: int | None = None


class _Message(Shape, tag_field="role", kw_only=True):
    name: str | None = None


class _System(_Message, tag="system"):
    content: str | list[_Text]


class _Developer(_System, tag="developer"):
    pass


class _User(_Message, tag="user"):
    content: str | list[_Text | _Image | _File]


class _Assistant(_Message, tag="assistant"):
    content: str | list[_Text | _Refusal] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None
    annotations: Nothing = None
    parsed: object = None


class _Result(_Message, tag="tool"):
    tool_call_id: str
    content: str | list[_Text]


class _Tool(Shape):
    type: Literal["function"]
    function: Json


class _Named(Shape):
    name: str


class _ChosenTool(Shape):
    type: Literal["function"]
    function: _Named


class _Format(Shape):
    type: str
    json_schema: Json = {}  # noqa: RUF012


class _Request(Common, kw_only=True):
    messages: list[_System | _Developer | _User | _Assistant | _Result]
    stream_options: Json | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    tools: list[_Tool] | None = None
    tool_choice: str | _ChosenTool | None = None
    response_format: _Format | None = None
    verbosity: str | None = None
    reasoning_effort: str | None = None
    metadata: Json | None = None
    store: bool = False
    n: Literal[1] = 1
    frequency_penalty: Zero = 0
    presence_penalty: Zero = 0
    logprobs: Literal[False] = False
    logit_bias: Nothing = None
    stop: Nothing = None
    modalities: list[Literal["text"]] | None = None


def to_responses(body: Json) -> Json:
    request = read(body | {"messages": list(map(present, body["messages"]))}, _Request, "Responses")
    cap, choice, form = (
        request.max_completion_tokens or request.max_tokens,
        request.tool_choice,
        request.response_format,
    )
    text = present({"format": form and {"type": form.type, **form.json_schema}, "verbosity": request.verbosity})
    return present(
        {
            **request.carried(),
            "input": [item for message in request.messages for item in _items(message)],
            "store": request.store,
            "metadata": request.metadata,
            "max_output_tokens": cap and max(cap, _LEAST_OUTPUT_TOKENS),
            "tools": [_tool(tool.function) for tool in request.tools or ()] or None,
            "tool_choice": {"type": "function", "name": choice.function.name}
            if isinstance(choice, _ChosenTool)
            else choice,
            "text": text or None,
            "reasoning": request.reasoning_effort and {"effort": request.reasoning_effort},
        }
    )


def _tool(function: Json) -> Json:
    """Left unsaid, `strict` is off in one protocol and on in the other."""
    return {"type": "function", "strict": False, "parameters": {"type": "object", "properties": {}}} | present(function)


def _items(message: _System | _User | _Assistant | _Result) -> list[Json]:
    speaker = f"{message.name}: " if message.name else ""  # Responses has no field for it.
    match message:
        case _System():
            return [{"role": message.__struct_config__.tag, "content": speaker + _plain(message.content)}]
        case _User(content=str(text)):
            return [{"role": "user", "content": speaker + text}]
        case _User():
            assert not isinstance(message.content, str)
            return [
                {"role": "user", "content": list(map(_part, [_Text(text=speaker)] * bool(speaker) + message.content))}
            ]
        case _Result():
            return [
                {"type": "function_call_output", "call_id": message.tool_call_id, "output": _plain(message.content)}
            ]
        case _Assistant():
            said = _plain(message.content or message.refusal or "")
            calls = [
                {"type": "function_call", "call_id": c.id, "name": c.function.name, "arguments": c.function.arguments}
                for c in message.tool_calls or ()
            ]
            return [{"role": "assistant", "content": speaker + said}, *calls] if said else calls


def _plain(content: str | list[_Text] | list[_Text | _Refusal]) -> str:
    if isinstance(content, str):
        return content
    return "\n\n".join(part.text if isinstance(part, _Text) else part.refusal for part in content)


def _part(part: _Text | _Image | _File) -> Json:
    match part:
        case _Text():
            return {"type": "input_text", "text": part.text}
        case _File():
            return {**part.file, "type": "input_file"}
        case _Image():
            address = _Address(url=part.image_url) if isinstance(part.image_url, str) else part.image_url
            return {"type": "input_image", "image_url": address.url, "detail": address.detail or "auto"}
