"""The table port: what Parley asks of a database, within DynamoDB's limits on every backend."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

MAX_ITEM_BYTES = 400 * 1024
MAX_COMMIT_BYTES = 4 * 2**20
MAX_COMMIT_ITEMS = 100
MAX_PARTITION_BYTES = 2048
MAX_SORT_BYTES = 1024
_ATTRIBUTE_BYTES = 128
"""An upper bound on what attribute names, the version and the expiry add to an item."""

ABSENT = None
ANY = "*"
Expected = str | None
"""What a write requires of the stored item: that version, `ABSENT`, or `ANY`."""

LAST = "\U0010ffff"
"""Sorts after every key, so `prefix + LAST` ends the prefix's range."""


class Key(NamedTuple):
    partition: str
    sort: str


@dataclass(slots=True)
class Item:
    key: Key
    version: str
    """Random, and new for each write. So an adapter that lost a reply can tell its own write from a rival's."""
    body: bytes = b""
    """UTF-8."""
    index: Key | None = None
    expires_at: int | None = None
    """Epoch seconds after which the item may be removed. It can stay readable for days longer."""
    counters: Mapping[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class Put:
    item: Item
    expect: Expected

    @property
    def key(self) -> Key:
        return self.item.key


@dataclass(slots=True)
class Delete:
    key: Key
    expect: Expected = ANY


@dataclass(slots=True)
class Check:
    key: Key
    expect: Expected


@dataclass(slots=True)
class Add:
    """Adds to an item's counters, creating it if need be. Conflicts where a sum would pass `at_most`."""

    key: Key
    amounts: Mapping[str, int]
    at_most: int | None = None
    expires_at: int | None = None


Write = Put | Delete | Check | Add


class Conflict(Exception):
    """A commit wrote nothing, because these items were not as it expected."""

    def __init__(self, keys: Collection[Key]) -> None:
        super().__init__()
        self.keys = frozenset(keys)


class Table(Protocol):
    """Reads are consistent, except those of the index. Failures other than `Conflict` raise `Unavailable`."""

    async def get(self, key: Key) -> Item | None: ...

    async def get_many(self, keys: Sequence[Key]) -> list[Item | None]:
        """One answer for each key, in order."""

    async def query(self, partition: str, low: str, high: str, *, limit: int, descending: bool = False) -> list[Item]:
        """Items with `low <= sort <= high`, in UTF-8 order. Fewer than `limit` means that there are no more."""

    async def query_index(
        self, partition: str, low: str, high: str, *, limit: int, descending: bool = False
    ) -> list[tuple[str, Key]]:
        """As `query`, giving each entry's sort key in the index and its item's key. It may lag behind commits."""

    async def commit(self, writes: Sequence[Write]) -> None:
        """Make all the writes durable, or none."""


def is_storable(key: Key) -> bool:
    return 0 < len(key.partition.encode()) <= MAX_PARTITION_BYTES and 0 < len(key.sort.encode()) <= MAX_SORT_BYTES


def size_of(write: Write) -> int:
    keys = [write.key, write.item.index] if isinstance(write, Put) and write.item.index else [write.key]
    if not all(map(is_storable, keys)):
        raise ValueError("a key is empty or too long")
    body = write.item.body if isinstance(write, Put) else b""
    return _ATTRIBUTE_BYTES + len(body) + sum(len(part.encode()) for key in keys for part in key)


def check_limits(writes: Sequence[Write]) -> None:
    if not 0 < len(writes) <= MAX_COMMIT_ITEMS:
        raise ValueError(f"a commit takes 1 to {MAX_COMMIT_ITEMS} writes")
    if len({write.key for write in writes}) < len(writes):
        raise ValueError("a commit takes one write for each item")
    sizes = [size_of(write) for write in writes]
    if max(sizes) > MAX_ITEM_BYTES or sum(sizes) > MAX_COMMIT_BYTES:
        raise ValueError("an item or the commit is too large")
