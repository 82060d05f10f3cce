"""What the usage routes ask of accounts, which stand beside this package and so are handed in."""

from typing import Any, Protocol

from parley.core.schemas import Page


class KnownUser(Protocol):
    id: str
    email: str | None


class KnownUsers(Protocol):
    async def get(self, user_id: str) -> KnownUser: ...

    async def page(self, limit: int, cursor: str | None) -> Page[Any]: ...


class KnownKeys(Protocol):
    async def get(self, owner: str, key_id: str) -> object: ...
