"""Writes a zip as a row of blobs, over several steps."""

import time
from collections.abc import AsyncIterable
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from msgspec import json

from parley.backends.ports import Blobs
from parley.core.ids import new_token
from parley.history.parts import PART_BYTES

_LISTED = ("compress_type", "flag_bits", "header_offset", "CRC", "compress_size", "file_size", "external_attr")
"""What the list at the end of a zip says of each file, beside its name and time."""


class Bookmark(NamedTuple):
    """Blobs get random names, so a worker that has lost its job cannot spoil its successor's."""

    parts: list[str]
    byte_size: int
    listing: str | None


class _Sink:
    """It cannot seek, so `ZipFile` never goes back over what it has written."""

    def __init__(self, position: int) -> None:
        self.position, self.pending = position, bytearray()

    def write(self, data: bytes) -> int:
        self.pending += data
        self.position += len(data)
        return len(data)

    def tell(self) -> int:
        return self.position

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass


class ZipWriter:
    def __init__(self, blobs: Blobs, folder: str, bookmark: Bookmark) -> None:
        self._blobs, self._folder, self._bookmark = blobs, folder, bookmark
        self._parts, self._sink = list(bookmark.parts), _Sink(bookmark.byte_size)
        self._zip = ZipFile(self._sink, "w")
        self.names: set[str] = set()

    async def resume(self) -> None:
        if self._bookmark.listing:
            listing = b"".join([piece async for piece in self._blobs.get(f"{self._folder}/{self._bookmark.listing}")])
            for name, moment, *values in json.decode(listing):
                entry = ZipInfo(name, tuple(moment))
                for field, value in zip(_LISTED, values, strict=True):
                    setattr(entry, field, value)
                self._zip.filelist.append(entry)
                self.names.add(name)

    async def add(self, name: str, content: AsyncIterable[bytes], *, compress: bool = True) -> None:
        entry = ZipInfo(name, time.gmtime()[:6])
        entry.compress_type = ZIP_DEFLATED if compress else ZIP_STORED
        with self._zip.open(entry, "w") as file:
            async for piece in content:
                file.write(piece)
                if len(self._sink.pending) >= PART_BYTES:
                    await self._store_pending()
        self.names.add(name)

    async def pause(self) -> Bookmark:
        await self._store_pending()
        entries = [[each.filename, each.date_time, *(getattr(each, f) for f in _LISTED)] for each in self._zip.filelist]
        return Bookmark(self._parts, self._sink.position, await self._put(json.encode(entries)))

    async def finish(self) -> Bookmark:
        self._zip.close()
        await self._store_pending()
        return Bookmark(self._parts, self._sink.position, None)

    async def _store_pending(self) -> None:
        if self._sink.pending:
            self._parts.append(await self._put(bytes(self._sink.pending)))
            self._sink.pending.clear()

    async def _put(self, data: bytes) -> str:
        await self._blobs.put(f"{self._folder}/{(name := new_token(6))}", data)
        return name
