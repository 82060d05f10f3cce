"""The table port on SQLite.

Statements run on the event loop: in WAL mode they take microseconds and wait for nobody. What can wait does so
elsewhere. The write lock is polled for, and the sync to disk runs in a thread, once for every commit then waiting.
"""

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import json

from parley.backends.table import ANY, MAX_COMMIT_ITEMS, Add, Conflict, Delete, Item, Key, Put, Write, check_limits
from parley.core.errors import Unavailable
from parley.core.ids import new_token

_LOCK_SECONDS = 10
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk failed, or is at a limit",
    sqlite3.SQLITE_READONLY: "the disk or the database is read-only",
    sqlite3.SQLITE_BUSY: "another program has locked the database",
    sqlite3.SQLITE_CORRUPT: "the database is damaged",
}
_SCHEMA = """
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS items (
    pk TEXT NOT NULL, sk TEXT NOT NULL, version TEXT NOT NULL,
    index_pk TEXT, index_sk TEXT, expires_at INTEGER, counters BLOB, body BLOB NOT NULL,
    PRIMARY KEY (pk, sk)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS ordered ON items (index_pk, index_sk) WHERE index_pk IS NOT NULL;
CREATE INDEX IF NOT EXISTS expiring ON items (expires_at) WHERE expires_at IS NOT NULL;
"""
_GET = "SELECT * FROM items WHERE pk = ? AND sk = ?"
_GET_MANY = "WITH wanted (pk, sk) AS (VALUES {}) SELECT items.* FROM wanted CROSS JOIN items USING (pk, sk)"
_KEYS_A_STATEMENT = 100
_VERSION = "SELECT version FROM items WHERE pk = ? AND sk = ?"
_QUERY = "SELECT * FROM items WHERE pk = ? AND sk BETWEEN ? AND ? ORDER BY sk {} LIMIT ?"
_QUERY_INDEX = """
SELECT index_sk, pk, sk FROM items WHERE index_pk = ? AND index_sk BETWEEN ? AND ? ORDER BY index_sk {} LIMIT ?
"""
_EXPIRED = "SELECT pk, sk, version FROM items WHERE expires_at < ? LIMIT ?"
_PUT = "INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_DELETE = "DELETE FROM items WHERE pk = ? AND sk = ?"


class SqliteTable:
    def __init__(self, path: Path) -> None:
        if not path.exists():  # Closing a descriptor of an open database would drop this process's locks on it.
            path.touch(mode=0o600)
        self._writer = _connect(path)
        _enter_wal_mode(self._writer)
        self._writer.executescript(f"{_SCHEMA} PRAGMA busy_timeout = 0;")
        # A connection of their own keeps readers from seeing a commit that is not yet on disk.
        self._reader = _connect(path)
        self._disk = ThreadPoolExecutor(1, thread_name_prefix="sqlite")
        self._waiting: list[tuple[Sequence[Write], asyncio.Future[None]]] = []
        self._flusher: asyncio.Task[None] | None = None

    async def get(self, key: Key) -> Item | None:
        rows = self._read(_GET, key)
        return _item(rows[0]) if rows else None

    async def get_many(self, keys: Sequence[Key]) -> list[Item | None]:
        found: dict[Key, Item] = {}
        for start in range(0, len(keys), _KEYS_A_STATEMENT):
            some = keys[start : start + _KEYS_A_STATEMENT]
            rows = self._read(_GET_MANY.format(",".join(["(?, ?)"] * len(some))), list(chain.from_iterable(some)))
            found |= {item.key: item for item in map(_item, rows)}
        return [found.get(key) for key in keys]

    async def query(self, partition: str, low: str, high: str, *, limit: int, descending: bool = False) -> list[Item]:
        rows = self._read(_QUERY.format("DESC" if descending else "ASC"), (partition, low, high, limit))
        return [_item(row) for row in rows]

    async def query_index(
        self, partition: str, low: str, high: str, *, limit: int, descending: bool = False
    ) -> list[tuple[str, Key]]:
        rows = self._read(_QUERY_INDEX.format("DESC" if descending else "ASC"), (partition, low, high, limit))
        return [(index_sort, Key(pk, sk)) for index_sort, pk, sk in rows]

    async def commit(self, writes: Sequence[Write]) -> None:
        check_limits(writes)
        durable = asyncio.get_running_loop().create_future()
        self._waiting.append((writes, durable))
        if self._flusher is None or self._flusher.done():
            self._flusher = asyncio.create_task(self._flush())
        await durable

    async def remove_expired(self) -> None:
        while rows := self._read(_EXPIRED, (time.time(), MAX_COMMIT_ITEMS)):
            await self.commit([Delete(Key(pk, sk), version) for pk, sk, version in rows])

    async def close(self) -> None:
        if self._flusher:
            await self._flusher
        self._disk.shutdown()
        self._reader.close()
        self._writer.close()

    def _read(self, statement: str, values: Sequence[object]) -> list[Any]:
        try:
            return self._reader.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise _unavailable(error) from error

    async def _flush(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            failures: Sequence[Exception | None]
            try:
                await self._begin()
                failures = [self._apply(writes) for writes, _ in group]
                await asyncio.get_running_loop().run_in_executor(self._disk, self._writer.commit)
            except sqlite3.Error as error:
                self._writer.rollback()
                failures = [_unavailable(error) for _ in group]
            for (_, durable), failure in zip(group, failures, strict=True):
                if durable.cancelled():
                    continue
                if failure:
                    durable.set_exception(failure)
                else:
                    durable.set_result(None)

    async def _begin(self) -> None:
        """Take the write lock, which another process, such as `parley user add`, may hold."""
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                self._writer.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                _raise_unless_busy(error, deadline)
            await asyncio.sleep(0.002)

    def _apply(self, writes: Sequence[Write]) -> Conflict | None:
        """Every condition is tested before the first write, so a conflict leaves nothing to undo."""
        sums = {write.key: self._sum(write) for write in writes if isinstance(write, Add)}
        if refused := [write.key for write in writes if not self._allows(write, sums)]:
            return Conflict(refused)
        for write in writes:
            if isinstance(write, Delete):
                self._writer.execute(_DELETE, write.key)
            elif isinstance(write, Put | Add):
                self._writer.execute(_PUT, _row(write.item if isinstance(write, Put) else sums[write.key]))
        return None

    def _allows(self, write: Write, sums: dict[Key, Item]) -> bool:
        if isinstance(write, Add):
            counters = sums[write.key].counters
            return write.at_most is None or all(counters[name] <= write.at_most for name in write.amounts)
        if write.expect == ANY:
            return True
        row = self._writer.execute(_VERSION, write.key).fetchone()
        return write.expect == (row[0] if row else None)

    def _sum(self, add: Add) -> Item:
        row = self._writer.execute(_GET, add.key).fetchone()
        before = _item(row).counters if row else {}
        counters = {**before, **{name: before.get(name, 0) + amount for name, amount in add.amounts.items()}}
        return Item(add.key, new_token(8), expires_at=add.expires_at, counters=counters)


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False)


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for the lock that this needs, and two commands may be creating the store at once."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            _raise_unless_busy(error, deadline)
        time.sleep(0.01)


def _raise_unless_busy(error: sqlite3.OperationalError, deadline: float) -> None:
    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
        raise error


def _item(row: tuple[Any, ...]) -> Item:
    pk, sk, version, index_pk, index_sk, expires_at, counters, body = row
    index = Key(index_pk, index_sk) if index_pk else None
    return Item(Key(pk, sk), version, body, index, expires_at, json.decode(counters) if counters else {})


def _row(item: Item) -> tuple[object, ...]:
    counters = json.encode(item.counters) if item.counters else None
    return (*item.key, item.version, *(item.index or (None, None)), item.expires_at, counters, item.body)


def _unavailable(error: sqlite3.Error) -> Unavailable:
    cause = _CAUSES.get(error.sqlite_errorcode & 0xFF, error.sqlite_errorname)
    return Unavailable(f"The store cannot be used: {cause}. Try again, or tell whoever runs Parley.")
