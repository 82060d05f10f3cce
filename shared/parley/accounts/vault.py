"""Seals secrets, each under a data key of its own that is bound to an owner and a purpose."""

from cachetools import TTLCache
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import ConfigDict

from parley.backends.ports import KeyMismatch, Keys
from parley.core.cipher import decrypt, encrypt
from parley.core.errors import ParleyError
from parley.core.schemas import Schema


class SecretUnreadable(ParleyError):
    """A saved secret was sealed under another master key."""

    status, code = 409, "secret_unreadable"


class Sealed(Schema):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    wrapped_key: bytes
    ciphertext: bytes


class Vault:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        # Spares a warm turn the round trip to KMS.
        self._unwrapped: TTLCache[tuple[str, str, bytes], AESGCM] = TTLCache(maxsize=4096, ttl=300)

    async def seal(self, secret: bytes, *, owner: str, purpose: str) -> Sealed:
        data_key = AESGCM.generate_key(256)
        wrapped = await self._keys.wrap(data_key, owner=owner, purpose=purpose)
        key = self._unwrapped[owner, purpose, wrapped] = AESGCM(data_key)
        return Sealed(wrapped_key=wrapped, ciphertext=encrypt(key, secret))

    async def open(self, sealed: Sealed, *, owner: str, purpose: str) -> bytes:
        identity = (owner, purpose, sealed.wrapped_key)
        if (key := self._unwrapped.get(identity)) is None:
            try:
                key = AESGCM(await self._keys.unwrap(sealed.wrapped_key, owner=owner, purpose=purpose))
            except KeyMismatch:
                raise SecretUnreadable(
                    f"The secret saved for {purpose} was sealed under another master key. Save it again."
                ) from None
            self._unwrapped[identity] = key
        return decrypt(key, sealed.ciphertext)
