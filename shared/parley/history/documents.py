"""Writes one chat as JSON or Markdown, a message at a time."""

import re
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable

from msgspec import json

from parley.attachments.service import Attachments
from parley.chats.models import Chat, ChatRecord, Message
from parley.chats.service import Chats
from parley.core.events import Attachment
from parley.core.schemas import Json

FORMAT, VERSION = "parley.chat", 1
Locate = Callable[[ChatRecord, Attachment], Awaitable[Json]]
"""Gives the fields that say where an attachment's bytes are."""

_CHAT_FIELDS = Chat.model_fields.keys() - {"active_run_id", "summarized_through"}
_MESSAGE_FIELDS = Message.model_fields.keys() - {"run_id"}
_SPEAKERS = {"user": "You", "assistant": "Assistant"}
_NAME_WIDTH = 60


class Documents:
    def __init__(self, chats: Chats, attachments: Attachments) -> None:
        self._chats, self._attachments = chats, attachments

    async def as_json(self, chat: ChatRecord, locate: Locate | None = None) -> AsyncIterator[bytes]:
        """Without `locate`, each attachment's bytes are in the document."""
        head = {"format": FORMAT, "version": VERSION, **chat.model_dump(mode="json", include=_CHAT_FIELDS)}
        yield json.encode(head).removesuffix(b"}") + b',"messages":['
        separator = b"\n"
        async for message in self._chats.transcript(chat):
            fields = message.model_dump(mode="json", include=_MESSAGE_FIELDS)
            for described, attachment in zip(fields["attachments"], message.attachments, strict=True):
                described |= await (locate or self._embed)(chat, attachment)
            yield separator + json.encode(fields)
            separator = b",\n"
        yield b"\n]}\n"

    async def as_markdown(self, chat: ChatRecord) -> AsyncIterator[bytes]:
        yield f"# {_literal(chat.title) or 'Chat'}\n".encode()
        async for message in self._chats.transcript(chat):
            blocks = [
                f"## {_SPEAKERS[message.role]} · {message.created_at:%Y-%m-%d %H:%M} UTC",
                message.text,
                *(f"*Attached: {_literal(each.name or 'an image')}*" for each in message.attachments),
                "*This reply was cut short.*" * message.interrupted,
            ]
            yield "".join(f"\n{block}\n" for block in blocks if block).encode()

    async def _embed(self, chat: ChatRecord, attachment: Attachment) -> Json:
        return {"data": b64encode(await self._attachments.read(chat.owner, chat.id, attachment.id)).decode()}


def file_stem(title: str) -> str:
    """A name that every file system takes."""
    return re.sub(r"\W+", "-", title)[:_NAME_WIDTH].strip("-") or "chat"


def _literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#&])", r"\\\1", " ".join(text.split()))
