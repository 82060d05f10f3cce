"""A large file that is stored as a row of blobs, and read as if it were one."""

import asyncio
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cachetools import LRUCache

from parley.backends.ports import BlobMissing, Blobs
from parley.core import limits
from parley.core.errors import TooLarge, WrongState

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

PART_BYTES = 8 * 2**20
_PARTS_IN_MEMORY = 3
_FETCH_SECONDS = 60


class PartsFile(io.RawIOBase):
    """Make it on the event loop, and read it in a thread. It can seek, as a zip needs, and uses no disk."""

    def __init__(self, blobs: Blobs, names: Sequence[str], size: int) -> None:
        self._blobs, self._names, self._size, self._position = blobs, names, size, 0
        self._loop, self._parts = asyncio.get_running_loop(), LRUCache[int, bytes](_PARTS_IN_MEMORY)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        if len(view) > limits.IMPORT_CHAT_BYTES:  # Only a zip's list of names is ever asked for in so large a piece.
            raise TooLarge("This zip holds too many files.")
        if self._position >= self._size:
            return 0
        number, start = divmod(self._position, PART_BYTES)
        if number not in self._parts:
            self._parts[number] = asyncio.run_coroutine_threadsafe(self._fetch(number), self._loop).result(
                _FETCH_SECONDS
            )
        data = self._parts[number][start : start + len(view)]
        view[: len(data)] = data
        self._position += len(data)
        return len(data)

    async def _fetch(self, number: int) -> bytes:
        try:
            data = b"".join([piece async for piece in self._blobs.get(self._names[number])])
        except BlobMissing:
            data = b""
        if len(data) != min(PART_BYTES, self._size - number * PART_BYTES):
            raise WrongState(f"Part {number} of the file did not arrive whole. Import it again.")
        return data
