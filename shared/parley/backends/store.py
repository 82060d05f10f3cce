"""Reads and commits records. This is the one place where a large body spills to a blob."""

import asyncio
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeVar

from parley.backends.due import Due
from parley.backends.ports import Blobs
from parley.backends.records import DEPLOYMENT, Record
from parley.backends.table import LAST, MAX_COMMIT_ITEMS, Conflict, Delete, Item, Key, Put, Table, Write
from parley.core import clock
from parley.core.errors import InvalidRequest, Unavailable
from parley.core.ids import jitter, new_token
from parley.core.schemas import Page

R = TypeVar("R", bound=Record)
T = TypeVar("T")
Change = Record | Write

DISCARD_BLOB = "discard_blob"
SPILL_BYTES = 256 * 1024
_SPILLED = "blob-"
"""Starts the version of an item whose body is a blob."""
_READERS_GRACE_SECONDS = 300
_CONFLICT_ATTEMPTS = 12
_BATCH = 500
_PAGE_BYTES = 2**20
"""A page ends with the item that passes this. Lambda returns 6 MB at most, and escaping can triple a text."""


class Store:
    def __init__(self, table: Table, blobs: Blobs) -> None:
        self._table, self._blobs = table, blobs
        self._watchers: dict[Key, set[asyncio.Event]] = {}
        self.released = False
        """The process is stopping, so nobody should wait for a write any longer."""

    async def get(self, kind: type[R], key: Key) -> R | None:
        item = await self._table.get(key)
        return None if item is None else await self._decode(kind, item)

    async def get_many(self, *wanted: tuple[type[Record], Key]) -> list[Any]:
        """Records of any kinds, in one round trip. A missing one is `None`."""
        items = await self._table.get_many([key for _, key in wanted])
        return [item and await self._decode(kind, item) for (kind, _), item in zip(wanted, items, strict=True)]

    async def between(self, kind: type[R], low: Key, high: Key, *, limit: int, descending: bool = False) -> list[R]:
        items = await self._table.query(low.partition, low.sort, high.sort, limit=limit, descending=descending)
        return [await self._decode(kind, item) for item in items]

    async def all_between(self, kind: type[R], low: Key, high: Key) -> list[R]:
        return [await self._decode(kind, item) async for item in self._walk(low, high)]

    async def counters(self, key: Key) -> Mapping[str, int]:
        item = await self._table.get(key)
        return item.counters if item else {}

    async def counters_between(self, low: Key, high: Key) -> dict[str, Mapping[str, int]]:
        return {item.key.sort: item.counters async for item in self._walk(low, high)}

    async def page(
        self, kind: type[R], prefix: Key, limit: int, cursor: str | None, *, descending: bool = False
    ) -> Page[Any]:
        low, high = _page_range(prefix.sort, cursor, descending)
        items = await self._table.query(prefix.partition, low, high, limit=limit + 1, descending=descending)
        records: list[R] = []
        room = _PAGE_BYTES
        for item in items:
            if len(records) == limit or room < 0:
                return _page(records, item.key.sort.removeprefix(prefix.sort))
            item.body = await self._body(item)
            room -= len(item.body)
            records.append(await self._decode(kind, item))
        return _page(records, None)

    async def index_page(
        self, kind: type[R], partition: str, limit: int, cursor: str | None, *, descending: bool = False
    ) -> Page[Any]:
        """The index gives the order and the table gives the records, so a lagging index shows nothing stale."""
        low, high = _page_range("", cursor, descending)
        entries = await self._table.query_index(partition, low, high, limit=limit + 1, descending=descending)
        found = await self.get_many(*((kind, key) for _, key in entries[:limit]))
        records = [record for record in found if record and record.index_key()]
        return _page(records, entries[limit][0] if len(entries) > limit else None)

    async def commit(self, *changes: Change) -> None:
        """Make all the changes or none, and leave each record ready to be committed again."""
        writes = [await self._encode(change) if isinstance(change, Record) else change for change in changes]
        discards = [await self._encode(due) for write in writes if (due := _discard_of_replaced(write))]
        try:
            await self._table.commit(writes + discards)
        except Conflict:
            for write in writes:
                if isinstance(write, Put) and write.item.version.startswith(_SPILLED):
                    await self._blobs.delete(_blob_name(write.key, write.item.version))
            raise
        for change, write in zip(changes, writes, strict=True):
            if isinstance(change, Record) and isinstance(write, Put):
                change.version = write.item.version
            for watcher in self._watchers.get(write.key, ()):
                watcher.set()

    @contextmanager
    def watching(self, key: Key) -> Iterator[asyncio.Event]:
        """An event that is set when this process next writes the item."""
        written = asyncio.Event()
        self._watchers.setdefault(key, set()).add(written)
        try:
            yield written
        finally:
            self._watchers[key].remove(written)
            if not self._watchers[key]:
                del self._watchers[key]

    def release_watchers(self) -> None:
        self.released = True
        for watcher in chain.from_iterable(self._watchers.values()):
            watcher.set()

    async def purge(self, partition: str, at_most: int) -> bool:
        """Delete up to `at_most` of a partition's items. Says whether it is now empty, blobs and all."""
        items = await self._table.query(partition, " ", LAST, limit=at_most)
        for start in range(0, len(items), MAX_COMMIT_ITEMS):
            await self._table.commit([Delete(item.key) for item in items[start : start + MAX_COMMIT_ITEMS]])
        if len(items) < at_most:
            await self._blobs.delete_folder(partition)
        return len(items) < at_most

    async def discard_blob(self, due: Due) -> None:
        await self._blobs.delete(due.target)

    async def _walk(self, low: Key, high: Key) -> AsyncIterator[Item]:
        start = low.sort
        while len(items := await self._table.query(low.partition, start, high.sort, limit=_BATCH)) == _BATCH:
            start = items.pop().key.sort
            for item in items:
                yield item
        for item in items:
            yield item

    async def _encode(self, record: Record) -> Put:
        key, version, expiry = record.table_key(), new_token(8), record.expiry()
        body = record.stored_json()
        if len(body) > SPILL_BYTES:
            version = _SPILLED + version
            await self._blobs.put(_blob_name(key, version), body)
            body = b""
        expires_at = int(expiry.timestamp()) if expiry else None
        return Put(Item(key, version, body, record.index_key(), expires_at), record.version)

    async def _body(self, item: Item) -> bytes:
        return item.body or b"".join([part async for part in self._blobs.get(_blob_name(item.key, item.version))])

    async def _decode(self, kind: type[R], item: Item) -> R:
        record = kind.model_validate_json(await self._body(item))
        record.version = item.version
        return record


async def retrying(attempt: Callable[[], Awaitable[T]]) -> T:
    """Run a read, decide and commit again, until no other writer gets in between."""
    for failures in range(_CONFLICT_ATTEMPTS):
        try:
            return await attempt()
        except Conflict:
            await asyncio.sleep(0.005 * failures**2 * jitter())
    raise Unavailable("Too many requests are changing this at once. Try again.")


def _blob_name(key: Key, version: str) -> str:
    return f"{key.partition}/{version}"


def _discard_of_replaced(write: Write) -> Due | None:
    """A replaced blob stays a while, for readers that have its item and have yet to fetch it."""
    if isinstance(write, Put | Delete) and write.expect and write.expect.startswith(_SPILLED):
        name = _blob_name(write.key, write.expect)
        return Due(kind=DISCARD_BLOB, owner=DEPLOYMENT, target=name, at=clock.after(_READERS_GRACE_SECONDS))
    return None


def _page(records: list[Any], next_sort: str | None) -> Page[Any]:
    cursor = None if next_sort is None else urlsafe_b64encode(f">{next_sort}".encode()).decode()
    return Page.model_construct(items=records, next_cursor=cursor)


def _page_range(prefix: str, cursor: str | None, descending: bool) -> tuple[str, str]:
    low, high = prefix or " ", prefix + LAST
    if not cursor:
        return low, high
    try:
        decoded = urlsafe_b64decode(cursor).decode()
    except ValueError:
        decoded = ""
    if not decoded.startswith(">") or not low <= (start := prefix + decoded[1:]) <= high:
        raise InvalidRequest("cursor: pass the `next_cursor` of the page before, unchanged.")
    return (low, start) if descending else (start, high)
