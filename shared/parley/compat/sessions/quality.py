"""Keeps the litter of terminal use out of the list of sessions."""

import re
from collections.abc import Mapping, Sequence

from parley.chats.models import Message

_NOISE = re.compile(r"\W*(quit|exit|q|save|manual save)?\W*")
"""Leaving, saving by hand, or no word at all."""


def worth_listing(transcripts: Mapping[str, Sequence[Message]]) -> set[str]:
    """The ids of those in which the user said something. Of two that read the same, the first is kept."""
    first_with: dict[tuple[str, ...], str] = {}
    for chat_id, messages in transcripts.items():
        asked = (message for message in messages if message.role == "user")
        if any(message.attachments or not _NOISE.fullmatch(_normalized(message)[:100]) for message in asked):
            first_with.setdefault(tuple(map(_normalized, messages)), chat_id)
    return set(first_with.values())


def _normalized(message: Message) -> str:
    return " ".join([*message.text.casefold().split(), *(each.id for each in message.attachments)])
