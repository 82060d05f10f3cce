"""Typed items, and the partitions that features share."""

from abc import abstractmethod
from datetime import datetime

from pydantic import Field

from parley.backends.table import ABSENT, Check, Delete, Expected, Key
from parley.core.schemas import Schema

DEPLOYMENT = "deployment"
"""The owner of what belongs to no one user."""


def user_partition(owner: str) -> str:
    return f"USER#{owner}"


def chat_partition(owner: str, chat_id: str) -> str:
    """Everything that a chat owns lives here, so deleting the chat is emptying one partition."""
    return f"CHAT#{owner}#{chat_id}"


class Record(Schema):
    """Committing a record stores it, provided that nobody has changed it since it was read."""

    version: Expected = Field(default=ABSENT, exclude=True)

    @abstractmethod
    def table_key(self) -> Key: ...

    def index_key(self) -> Key | None:
        return None

    def expiry(self) -> datetime | None:
        return None

    def stored_json(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self, exclude_none=True)

    def unchanged(self) -> Check:
        return Check(self.table_key(), self.version)

    def removal(self) -> Delete:
        return Delete(self.table_key(), self.version)
