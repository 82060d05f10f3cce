"""A Responses request, for a provider that speaks Chat Completions."""

from typing import Literal

from parley.compat.translation.shapes import Common, Nothing, Shape, present, read, untranslatable
from parley.core.schemas import Json

_PROTOCOL = "Chat Completions"


class _Typed(Shape, tag_field="type"):
    pass


class _Text(_Typed, tag="input_text"):
    text: str


class _Answer(_Text, tag="output_text"):
    annotations: Nothing = None
    logprobs: Nothing = None
    parsed: object = None


class _Refusal(_Typed, tag="refusal"):
    refusal: str


class _Image(_Typed, tag="input_image"):
    image_url: str
    detail: str | None = None
    file_id: None = None


class _Item(_Typed, kw_only=True):
    """An item that comes back from an earlier answer has these, which mean nothing to a model."""

    id: str | None = None
    status: str | None = None


class _Message(_Item, tag="message"):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_Text | _Answer | _Refusal | _Image]
    phase: str | None = None


class _Call(_Item, tag="function_call"):
    call_id: str
    name: str
    arguments: str
    parsed_arguments: object = None


class _Result(_Item, tag="function_call_output"):
    call_id: str
    output: str | list[_Text]


class _ChosenTool(Shape):
    type: Literal["function"]
    name: str


class _Tool(_ChosenTool):
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None


class _TextOptions(Shape):
    format: Json | None = None
    verbosity: str | None = None


class _Reasoning(Shape):
    effort: str | None = None
    summary: Literal["auto"] | None = None


class _Request(Common, kw_only=True):
    input: list[_Message | _Call | _Result]
    instructions: str | None = None
    max_output_tokens: int | None = None
    tools: list[_Tool] | None = None
    tool_choice: str | _ChosenTool | None = None
    text: _TextOptions | None = None
    reasoning: _Reasoning | None = None
    metadata: Json | None = None
    """Parley's own answer repeats it."""
    store: Literal[False] = False
    background: Literal[False] = False
    truncation: Literal["disabled"] = "disabled"
    include: list[Literal["reasoning.encrypted_content"]] | None = None


def input_items(body: Json) -> list[object]:
    given = body.get("input", [])
    return given if isinstance(given, list) else [{"role": "user", "content": given}]


def to_completions(body: Json) -> Json:
    items = [{"type": "message", **present(item)} if isinstance(item, dict) else item for item in input_items(body)]
    request = read(body | {"input": items}, _Request, _PROTOCOL)
    if not request.tools and request.tool_choice in ("auto", "none", None):  # Some servers refuse either without tools.
        request.tool_choice = request.parallel_tool_calls = None
    text, choice = request.text or _TextOptions(), request.tool_choice
    return present(
        {
            **request.carried(),
            "messages": _messages(request),
            "max_tokens": request.max_output_tokens,
            "tools": list(map(_tool, request.tools or ())) or None,
            "tool_choice": {"type": "function", "function": {"name": choice.name}}
            if isinstance(choice, _ChosenTool)
            else choice,
            "response_format": text.format and _format(text.format),
            "verbosity": text.verbosity,
            "reasoning_effort": request.reasoning and request.reasoning.effort,
        }
    )


def _tool(tool: _Tool) -> Json:
    fields = {"name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": tool.strict}
    return {"type": "function", "function": present(fields)}


def _format(form: Json) -> Json:
    details = {name: value for name, value in form.items() if name != "type"}
    return {"type": "json_schema", "json_schema": details} if form.get("type") == "json_schema" else form


def _messages(request: _Request) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": request.instructions}]
    for item in request.input:
        last = messages[-1]
        match item:
            case _Result():
                messages.append({"role": "tool", "tool_call_id": item.call_id, "content": _content(item.output)})
            case _Call():
                if last["role"] != "assistant":
                    messages.append(last := {"role": "assistant", "content": None})
                function = {"name": item.name, "arguments": item.arguments}
                last.setdefault("tool_calls", []).append({"id": item.call_id, "type": "function", "function": function})
            case _Message(role="user"):
                messages.append({"role": "user", "content": _content(item.content)})
            case _Message():
                role, content = "assistant" if item.role == "assistant" else "system", _content(item.content)
                if not isinstance(content, str):
                    raise untranslatable("Only a user's message can hold an `input_image`", _PROTOCOL)
                # Many chat templates refuse a later system message, or two in a row from one side.
                if joined := messages[0] if role == "system" else last if last["role"] == role else None:
                    joined["content"] = "\n\n".join(filter(None, [joined["content"], content]))
                else:
                    messages.append({"role": role, "content": content})
    return messages if messages[0]["content"] else messages[1:]


def _content(content: str | list[_Text] | list[_Text | _Answer | _Refusal | _Image]) -> str | list[Json]:
    if isinstance(content, str):
        return content
    parts = list(map(_part, content))
    return parts if any("image_url" in part for part in parts) else "\n\n".join(part["text"] for part in parts)


def _part(part: _Text | _Refusal | _Image) -> Json:
    if isinstance(part, _Image):
        return {"type": "image_url", "image_url": present({"url": part.image_url, "detail": part.detail})}
    return {"type": "text", "text": part.text if isinstance(part, _Text) else part.refusal}
