"""`{title?, messages: [{role, content}]}`, as one would send to a model."""

from typing import Literal

from parley.core.schemas import Schema
from parley.history.formats.arrival import Arrival, ArrivingFile, ArrivingMessage, Moment


class _Image(Schema):
    url: str


class _Part(Schema):
    text: str | None = None
    image_url: _Image | str | None = None


class _Message(Schema):
    role: Literal["user", "assistant", "system", "developer", "tool", "function"]
    content: str | list[_Part] | None = None
    created_at: Moment = None


class _Chat(Schema):
    title: str | None = None
    messages: list[_Message]


def read(document: bytes) -> Arrival:
    chat, messages = _Chat.model_validate_json(document), []
    for message in chat.messages:
        if message.role == "user" or message.role == "assistant":
            parts = message.content if isinstance(message.content, list) else [_Part(text=message.content)]
            text = "\n\n".join(part.text for part in parts if part.text)
            urls = [part.image_url for part in parts if part.image_url]
            files = [ArrivingFile(data=url if isinstance(url, str) else url.url) for url in urls]
            messages.append(ArrivingMessage(message.role, text, message.created_at, files))
    return Arrival(messages, chat.title)
