"""A chat in Open WebUI's export: https://docs.openwebui.com/reference/chat-export-format."""

import re

from pydantic import Field

from parley.core.schemas import Schema
from parley.history.formats.arrival import Arrival, ArrivingFile, ArrivingMessage, Moment, branch

_FOLDED = re.compile(r'<details type="(?:reasoning|tool_calls|code_interpreter)".*?(?:</details>\s*|\Z)', re.DOTALL)
"""Open WebUI keeps reasoning and tool output in the reply's text."""


class _File(Schema):
    type: str | None = None
    content_type: str | None = None
    url: str | None = None

    @property
    def is_image(self) -> bool:
        return self.type == "image" or (self.content_type or "").startswith("image/")


class _Part(Schema):
    text: str | None = None


class _Output(Schema):
    """An item of the Responses API. Since 0.10, a reply's text may be in these alone."""

    type: str | None = None
    content: list[_Part] | str | None = None


class _Message(Schema):
    role: str | None = None
    content: str | None = None
    output: list[_Output] | None = None
    parent_id: str | None = Field(default=None, alias="parentId")
    timestamp: Moment = None
    files: list[_File] | None = None


class _History(Schema):
    messages: dict[str, _Message]
    current_id: str | None = Field(default=None, alias="currentId")


class _Chat(Schema):
    id: str | None = None
    title: str | None = None
    history: _History | None = None
    messages: list[_Message] | None = None


class _Entry(Schema):
    chat: _Chat
    id: str | None = None
    title: str | None = None
    created_at: Moment = None
    pinned: bool | None = None
    archived: bool | None = None


def read(document: bytes) -> Arrival:
    return _arrival(_Entry.model_validate_json(document))


def read_bare(document: bytes) -> Arrival:
    """Early releases exported the chat with nothing around it."""
    return _arrival(_Entry(chat=_Chat.model_validate_json(document)))


def _arrival(entry: _Entry) -> Arrival:
    chat, line = entry.chat, entry.chat.messages or []
    if chat.history and chat.history.messages:
        line = branch(chat.history.messages, chat.history.current_id, lambda message: message.parent_id)
    messages = [_message(each) for each in line if each.role in ("user", "assistant")]
    title, source_id = entry.title or chat.title, entry.id or chat.id or None
    return Arrival(messages, title, source_id, entry.created_at, bool(entry.pinned), bool(entry.archived))


def _message(message: _Message) -> ArrivingMessage:
    text, by_user = message.content or "", message.role == "user"
    images = [ArrivingFile(data=each.url, generated=not by_user) for each in message.files or () if each.is_image]
    if by_user:
        return ArrivingMessage("user", text, message.timestamp, images)
    return ArrivingMessage(
        "assistant", _FOLDED.sub("", text) or _said_in(message.output or []), message.timestamp, images
    )


def _said_in(output: list[_Output]) -> str:
    said = [item.content for item in output if item.type == "message" and item.content]
    texts = [each if isinstance(each, str) else "".join(part.text or "" for part in each) for each in said]
    return "\n\n".join(filter(str.strip, texts))
