"""Whatever must happen after a commit is written in that commit, as a due item."""

import zlib
from datetime import datetime

from pydantic import Field

from parley.backends.records import Record
from parley.backends.table import ANY, Expected, Key
from parley.core import clock

SHARDS = [f"DUE#{shard}" for shard in range(16)]
"""Index partitions. Every turn writes a due item, and one DynamoDB partition takes 1,000 writes a second."""


class Due(Record):
    kind: str
    owner: str
    target: str
    at: datetime
    punctual: bool = False
    """It is always given a timer, since a sweep may come a minute late."""
    version: Expected = Field(default=ANY, exclude=True)
    """A new due item replaces the one of the same name."""

    @property
    def name(self) -> str:
        return f"{self.kind}#{self.owner}#{self.target}"

    @staticmethod
    def key_of(name: str) -> Key:
        return Key(f"DUE#{name}", "DUE")

    def table_key(self) -> Key:
        return self.key_of(self.name)

    def index_key(self) -> Key:
        checksum = zlib.crc32(self.name.encode())
        return Key(SHARDS[checksum % len(SHARDS)], f"{clock.sortable(self.at)}#{checksum:08x}")
