"""A message as a client sends it."""

import hashlib
from typing import Annotated, Literal, Self

from msgspec import json
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from parley.core import limits
from parley.core.errors import TooLarge
from parley.core.schemas import Input, Name
from parley.tools.location import Location


def _not_too_long(text: object) -> object:
    if isinstance(text, str) and len(text) > limits.MESSAGE_CHARACTERS:
        raise TooLarge(f"text: {len(text):,} characters is more than the limit of {limits.MESSAGE_CHARACTERS:,}.")
    return text


def _distinct(ids: list[str]) -> list[str]:
    if len(set(ids)) < len(ids):
        raise ValueError("name each image once")
    return ids


Text = Annotated[str, StringConstraints(max_length=limits.MESSAGE_CHARACTERS), BeforeValidator(_not_too_long)]
AttachmentIds = Annotated[list[Name], Field(max_length=limits.IMAGES_PER_TURN), AfterValidator(_distinct)]


class NewMessage(Input):
    text: Text = ""
    attachment_ids: AttachmentIds = Field(default_factory=list, description="Images of this chat, in order.")
    client_turn_id: Name | None = Field(default=None, description="Makes sending again safe. Unique within the chat.")
    on_disconnect: Literal["cancel", "continue"] = "cancel"
    location: Location | None = Field(default=None, description="Used by this turn alone, if under 15 minutes old.")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.text.strip() or self.attachment_ids):
            raise ValueError("give some text, or attachment_ids")
        return self

    def digest(self, kind: str) -> str:
        return hashlib.sha256(json.encode([kind, self.text, self.attachment_ids])).hexdigest()[:32]
