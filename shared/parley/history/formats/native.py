"""Parley's own export of a chat."""

from typing import Literal

from pydantic import Field

from parley.artifacts.envelope import acceptable
from parley.chats.models import NewChat, Role, Source
from parley.core.errors import InvalidRequest
from parley.core.schemas import Json, Schema
from parley.history.documents import VERSION
from parley.history.formats.arrival import Arrival, ArrivingFile, ArrivingMessage, Moment


class _Attachment(Schema):
    id: str
    mime_type: str
    name: str | None = None
    generated: bool = False
    data: str | None = None


class _Message(Schema):
    role: Role
    text: str
    source: Source | None = None
    interrupted: bool = False
    created_at: Moment = None
    attachments: list[_Attachment] = Field(default_factory=list)
    artifacts: list[Json] = Field(default_factory=list)
    decision: Json | None = None


class _Chat(NewChat, extra="ignore"):
    format: Literal["parley.chat"]
    version: int
    id: str
    created_at: Moment = None
    pinned: bool = False
    archived: bool = False
    messages: list[_Message]


def read(document: bytes) -> Arrival:
    chat = _Chat.model_validate_json(document)
    if chat.version > VERSION:
        raise InvalidRequest("A later release of Parley exported it. Upgrade this one.")
    messages = list(map(_message, chat.messages))
    settings = NewChat(**chat.model_dump(include=set(NewChat.model_fields)))
    return Arrival(messages, chat.title, chat.id, chat.created_at, chat.pinned, chat.archived, settings)


def _message(message: _Message) -> ArrivingMessage:
    return ArrivingMessage(
        files=list(map(_file, message.attachments)),
        artifacts=acceptable(message.artifacts) if message.role == "assistant" else [],
        **message.model_dump(exclude={"attachments", "artifacts"}),
    )


def _file(attachment: _Attachment) -> ArrivingFile:
    is_text = attachment.mime_type == "text/plain"
    return ArrivingFile(attachment.name, attachment.data, attachment.id, is_text, attachment.generated, normalized=True)
