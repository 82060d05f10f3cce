"""Posts an assistant message that nobody is watching arrive."""

from collections.abc import Awaitable, Callable

from parley.backends.changes import note_change
from parley.backends.store import Change
from parley.chats.models import ChatRecord, MessageRecord, Source

Announce = Callable[[ChatRecord, MessageRecord], Awaitable[list[Change]]]
"""Gives the writes that tell the outside world of a message. They are committed with it."""


class Poster:
    def __init__(self, announce: Announce) -> None:
        self.announce = announce

    async def post(
        self, chat: ChatRecord, source: Source, text: str, run_id: str | None = None
    ) -> tuple[MessageRecord, list[Change]]:
        """The message, and all the writes to commit for it."""
        message = chat.append("assistant", source, text, run_id)
        return message, [chat, message, note_change(chat.owner), *await self.announce(chat, message)]
