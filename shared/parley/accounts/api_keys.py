"""API keys. Only a digest is stored, and a key names its owner, so checking one takes a single read."""

import hashlib
import hmac
import re
from datetime import datetime

from pydantic import AwareDatetime, Field

from parley.accounts.users import UserRecord
from parley.backends.records import Record, user_partition
from parley.backends.store import Store
from parley.backends.table import Delete, Key
from parley.core import clock
from parley.core.access import Scope
from parley.core.errors import InvalidRequest, NotFound, Unauthenticated
from parley.core.ids import new_id, new_token, token_of
from parley.core.schemas import Input, Name, Page, Schema

PREFIX = "parley_"
_SHAPE = re.compile(PREFIX + r"([0-9a-f]{24})([0-9a-f]{24})[0-9a-f]{48}")


class NewApiKey(Input):
    name: Name
    scope: Scope
    expires_at: AwareDatetime | None = None


class ApiKey(Schema):
    id: str
    name: str
    scope: Scope
    hint: str = Field(description="The key's last four characters.")
    created_at: datetime
    expires_at: datetime | None = None


class IssuedApiKey(ApiKey):
    key: str = Field(description="Shown this once.")


class ApiKeyRecord(ApiKey, Record):
    owner: str
    digest: str

    @staticmethod
    def key_of(owner: str, key_id: str) -> Key:
        return Key(user_partition(owner), f"KEY#{key_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.id)

    def expiry(self) -> datetime | None:
        return self.expires_at


class ApiKeys:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def issue(self, owner: str, new: NewApiKey) -> IssuedApiKey:
        if new.expires_at and new.expires_at <= clock.now():
            raise InvalidRequest("expires_at: give a time in the future, or leave it out.")
        key_id = new_id("key")
        key = PREFIX + token_of(owner) + token_of(key_id) + new_token(24)
        issued = IssuedApiKey(id=key_id, key=key, hint=key[-4:], created_at=clock.now(), **dict(new))
        await self._store.commit(ApiKeyRecord(owner=owner, digest=_digest(key), **issued.model_dump(exclude={"key"})))
        return issued

    async def page(self, owner: str, limit: int, cursor: str | None) -> Page[ApiKey]:
        return await self._store.page(ApiKeyRecord, ApiKeyRecord.key_of(owner, ""), limit, cursor)

    async def get(self, owner: str, key_id: str) -> ApiKeyRecord:
        record = await self._store.get(ApiKeyRecord, ApiKeyRecord.key_of(owner, key_id))
        if record is None:
            raise NotFound("API key", key_id)
        return record

    async def revoke(self, owner: str, key_id: str) -> None:
        await self._store.commit(Delete((await self.get(owner, key_id)).table_key()))

    async def verify(self, key: str) -> tuple[ApiKeyRecord, UserRecord]:
        shape = _SHAPE.fullmatch(key)
        if shape is None:
            raise Unauthenticated("This is not a whole Parley API key. Check that all of it was copied.")
        owner, key_id = f"user_{shape[1]}", f"key_{shape[2]}"
        record, user = await self._store.get_many(
            (ApiKeyRecord, ApiKeyRecord.key_of(owner, key_id)), (UserRecord, UserRecord.key_of(owner))
        )
        if not (record and user and hmac.compare_digest(record.digest, _digest(key))):
            raise Unauthenticated("This API key is unknown or has been revoked. Make a new one.")
        if record.expires_at and record.expires_at <= clock.now():
            raise Unauthenticated("This API key has expired. Make a new one.")
        return record, user


def _digest(key: str) -> str:
    # A slow hash would add nothing: the secret is 192 random bits.
    return hashlib.sha256(key.encode()).hexdigest()
