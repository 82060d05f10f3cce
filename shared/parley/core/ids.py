"""Ids. They come from the operating system's randomness, because a snapshot may clone this process."""

import os
import re
from typing import NamedTuple

from parley.core.errors import NotFound

_PLACE_IN_CHAT = re.compile(r"[a-z]+_([0-9a-f]{24})_([1-9][0-9]{0,9})")


def new_token(size: int = 12) -> str:
    return os.urandom(size).hex()


def new_id(prefix: str) -> str:
    return f"{prefix}_{new_token()}"


def token_of(identifier: str) -> str:
    return identifier.partition("_")[2]


def jitter() -> float:
    """A random factor between 0.5 and 1.5."""
    return 0.5 + os.urandom(1)[0] / 255


class Place(NamedTuple):
    """Where a message or a run stands in its chat. Its id spells this out, so finding it takes no index."""

    chat_id: str
    number: int

    def id(self, prefix: str) -> str:
        return f"{prefix}_{token_of(self.chat_id)}_{self.number}"

    @classmethod
    def of(cls, identifier: str, prefix: str) -> "Place":
        match = _PLACE_IN_CHAT.fullmatch(identifier)
        if match is None or not identifier.startswith(f"{prefix}_"):
            raise NotFound(prefix, identifier)
        return cls(f"chat_{match[1]}", int(match[2]))
