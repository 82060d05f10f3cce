"""The blobs port on files."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from parley.backends.local.files import write_durably
from parley.backends.ports import BlobMissing
from parley.core.errors import Unavailable

_READ_BYTES = 2**20


class FileBlobs:
    def __init__(self, root: Path) -> None:
        root.mkdir(mode=0o700, exist_ok=True)
        self._root = root

    async def put(self, name: str, data: bytes) -> None:
        try:
            await asyncio.to_thread(write_durably, self._path(name), data)
        except OSError as error:
            raise Unavailable(f"A file cannot be saved: {error.strerror}. Tell whoever runs Parley.") from error

    async def get(self, name: str) -> AsyncIterator[bytes]:
        try:
            file = await asyncio.to_thread(self._path(name).open, "rb")
        except FileNotFoundError:
            raise BlobMissing from None
        with file:
            while part := await asyncio.to_thread(file.read, _READ_BYTES):
                yield part

    async def delete(self, name: str) -> None:
        await asyncio.to_thread(self._path(name).unlink, missing_ok=True)

    async def delete_folder(self, name: str) -> None:
        with suppress(FileNotFoundError):
            await asyncio.to_thread(shutil.rmtree, self._path(name))

    async def grant_upload(self, name: str, max_bytes: int, seconds: int) -> None:
        return None

    def _path(self, name: str) -> Path:
        # With its dots escaped, no name can climb out of the root.
        return self._root.joinpath(*(quote(part, safe="#").replace(".", "%2E") for part in name.split("/")))
