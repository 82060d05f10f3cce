"""The keys port on a master key in a file."""

from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from parley.backends.local.files import write_durably
from parley.backends.ports import KeyMismatch
from parley.core.cipher import decrypt, encrypt


class FileKeys:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            write_durably(path, AESGCM.generate_key(256), replace=False)
        self._master = AESGCM(path.read_bytes())

    async def wrap(self, data_key: bytes, *, owner: str, purpose: str) -> bytes:
        return encrypt(self._master, data_key, f"{owner}\0{purpose}".encode())

    async def unwrap(self, wrapped: bytes, *, owner: str, purpose: str) -> bytes:
        try:
            return decrypt(self._master, wrapped, f"{owner}\0{purpose}".encode())
        except InvalidTag:
            raise KeyMismatch from None
