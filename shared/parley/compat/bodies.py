"""Reads a body that may hold fields which Parley does not know, and takes Parley's own out of it."""

from codecs import BOM_UTF8
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from msgspec import json
from pydantic import ConfigDict, Field, StrictBool, ValidationError

from parley.core import limits
from parley.core.access import Scope
from parley.core.errors import InvalidRequest
from parley.core.grants import ToolName
from parley.core.schemas import HELD, Json, Name, Schema

K = TypeVar("K", bound="Known")

Seconds = Annotated[float, Field(gt=0, le=600)]

_decode = json.Decoder(Json).decode


class Known(Schema):
    """The fields of a body that Parley reads."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=False, defer_build=False)


class Addressed(Known):
    model: Name | None = Field(default=None, description="Default: the model of your default agent.")
    stream: StrictBool | None = None
    timeout_s: Seconds | None = Field(default=None, description="For each request to the provider. Default 600.")


class RealtimeOptions(Known):
    model_config = ConfigDict(extra="forbid")

    max_history_messages: int = Field(default=12, ge=1, le=40)
    max_tokens: int = Field(default=160, ge=1, le=4096)


class Controls(Addressed):
    """What Parley adds to Chat Completions."""

    realtime: StrictBool | None = None
    realtime_options: RealtimeOptions | None = None
    agent_loop: StrictBool | None = None
    include_daemon_tools: list[Scope] | None = None
    daemon_tool_names: Annotated[list[ToolName], Field(max_length=64)] | None = None
    agent_timeout_s: Seconds | None = Field(default=None, description="For the whole loop. Default 45.")
    agent_max_tool_rounds: Annotated[int, Field(ge=0, le=16)] | None = Field(default=None, description="Default 1.")
    agent_prefetch_web_search: StrictBool | None = None
    max_turns: Annotated[int, Field(ge=1, le=32)] | None = None
    prompt_template: Literal["factual-first"] | None = None

    @property
    def prefetches(self) -> bool:
        return bool(self.agent_prefetch_web_search or self.prompt_template)

    @property
    def loops(self) -> bool:
        return bool(self.agent_loop) or self.prefetches


OWN_FIELDS = Controls.model_fields.keys() - {"model", "stream"}
"""No provider ever sees one."""


async def read_body(request: Request) -> Json:
    """Whatever its content type: `curl -d` names none that fits, and Ollama's own examples use it."""
    request.scope[limits.BODY_LIMIT] = limits.GATEWAY_BODY_BYTES
    try:
        return _decode((await request.body()).removeprefix(BOM_UTF8))
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"The body is not a JSON object: {str(error)[:200]}.") from None


def known_in(body: Json, kind: type[K]) -> K:
    try:
        return kind.model_validate(body)
    except ValidationError as invalid:
        raise RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in invalid.errors()]) from None


def for_provider(body: Json) -> Json:
    return {name: value for name, value in body.items() if name not in OWN_FIELDS}


def messages_in(body: Json) -> list[Json]:
    messages = body.get("messages")
    if not (isinstance(messages, list) and messages and all(isinstance(each, dict) for each in messages)):
        raise InvalidRequest("messages: give a list of one message or more.")
    return messages


def text_in(message: Json) -> str:
    content = message.get("content")
    parts = content if isinstance(content, list) else [{"text": content}]
    return "\n\n".join(part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str))


def described(what: str) -> dict[str, Any]:
    """The arguments of a slow route that reads its own body."""
    schema = {"type": "object", "description": what}
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    return {"openapi_extra": HELD | {"requestBody": body}}
