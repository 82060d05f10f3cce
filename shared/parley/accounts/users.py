"""Users. Each verified email and each login at the identity provider leads to exactly one."""

import hashlib
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Annotated

from cachetools import TTLCache
from pydantic import Field, StringConstraints

from parley.backends.records import Record, user_partition
from parley.backends.store import Change, Store, retrying
from parley.backends.table import Delete, Key
from parley.core import clock
from parley.core.errors import NotFound, WrongState
from parley.core.ids import new_id
from parley.core.schemas import Input, Name, Page, Schema
from parley.core.time_zone import TimeZone

Email = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, max_length=254, pattern=r"^[^@\s]+@[^@\s]+$")
]
LoginHook = Callable[[str, list[str]], Awaitable[list[Change]]]
"""Takes a user's id and the names of their logins, and gives more writes."""

_DIRECTORY = "USERS"


class User(Schema):
    id: str
    email: str | None = None
    name: str | None = None
    operator: bool = False
    disabled: bool = False
    timezone: str | None = None
    created_at: datetime


class NewUser(Input):
    email: Email
    name: Name | None = None
    operator: bool = False


class ProfileUpdate(Input):
    name: Name | None = None
    timezone: TimeZone | None = Field(default=None, description="The model is told it, and schedules default to it.")


class UserUpdate(Input):
    name: Name | None = None
    operator: bool = False
    disabled: bool = False


class UserRecord(User, Record):
    logins: list[str] = Field(default_factory=list)
    """The names of their aliases at the identity provider."""
    closed: bool = False
    """The account is being deleted."""

    signed_in: bool = False
    """A token of theirs has been used."""

    @staticmethod
    def key_of(user_id: str) -> Key:
        return Key(user_partition(user_id), "USER")

    def table_key(self) -> Key:
        return self.key_of(self.id)

    def index_key(self) -> Key | None:
        return None if self.closed else Key(_DIRECTORY, f"{(self.email or '')[:100]}#{self.id}")


class Alias(Record):
    """Another name for a user: an email, or an issuer and subject."""

    name: str
    user_id: str

    @staticmethod
    def key_of(name: str) -> Key:
        return Key(f"ALIAS#{hashlib.sha256(name.encode()).hexdigest()}", "ALIAS")

    def table_key(self) -> Key:
        return self.key_of(self.name)


class Users:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.removal_hooks: list[Callable[[str], Awaitable[None]]] = []
        """Each removes what a feature keeps for a user outside their partition and their chats. It may be repeated."""
        self.opening_hooks: list[LoginHook] = []
        self.closing_hooks: list[LoginHook] = []
        # A login never changes hands, so remembering whose it is spares a warm request one round trip.
        self._user_of: TTLCache[tuple[str, ...], str] = TTLCache(maxsize=4096, ttl=300)

    async def get(self, user_id: str) -> UserRecord:
        user = await self._store.get(UserRecord, UserRecord.key_of(user_id))
        if user is None:
            raise NotFound("user", user_id)
        return user

    async def page(self, limit: int, cursor: str | None) -> Page[User]:
        return await self._store.index_page(UserRecord, _DIRECTORY, limit, cursor)

    async def everyone(self) -> list[User]:
        page = await self.page(100, None)
        users = page.items
        while page.next_cursor:
            page = await self.page(100, page.next_cursor)
            users += page.items
        return users

    async def add(self, new: NewUser) -> tuple[UserRecord, bool]:
        """Create the user of this verified email, or find them. Also says whether they are new."""
        user, created = await self._find_or_create([f"email:{new.email}"], new.email, new.name)
        if (new.operator and not user.operator) or (new.name and new.name != user.name):
            promotion = UserUpdate(operator=new.operator or user.operator, name=new.name or user.name)
            user = await self.update(user.id, promotion)
        return user, created

    async def of_login(self, issuer: str, subject: str, verified_email: str | None, name: str | None) -> UserRecord:
        """The login comes first, so a person whose email changes keeps their account."""
        aliases = [f"login:{issuer} {subject}", *([f"email:{verified_email}"] if verified_email else [])]
        if user_id := self._user_of.get(tuple(aliases)):
            remembered = await self._store.get(UserRecord, UserRecord.key_of(user_id))
            if remembered and not remembered.closed:
                return remembered
        user, _ = await self._find_or_create(aliases, verified_email, name)
        self._user_of[tuple(aliases)] = user.id
        return user

    async def update(self, user_id: str, update: UserUpdate | ProfileUpdate, *, by: str | None = None) -> UserRecord:
        async def attempt() -> UserRecord:
            user = await self._open(user_id)
            update.apply_to(user)
            if user.id == by and (user.disabled or not user.operator):
                raise WrongState("You cannot disable or demote yourself. Ask another operator.")
            await self._store.commit(user)
            return user

        return await retrying(attempt)

    async def close(self, user_id: str, *also: Change) -> None:
        """Lock an account for good, and free its email and logins for a new one."""

        async def attempt() -> None:
            user = await self._open(user_id)
            user.closed = user.disabled = True
            names = [*user.logins, *([f"email:{user.email}"] if user.email else [])]
            left = [change for hook in self.closing_hooks for change in await hook(user.id, user.logins)]
            await self._store.commit(user, *(Delete(Alias.key_of(name)) for name in names), *left, *also)

        await retrying(attempt)

    async def _open(self, user_id: str) -> UserRecord:
        user = await self.get(user_id)
        if user.closed:
            raise NotFound("user", user_id)
        return user

    async def _find_or_create(self, names: list[str], email: str | None, name: str | None) -> tuple[UserRecord, bool]:
        async def attempt() -> tuple[UserRecord, bool]:
            aliases: list[Alias | None] = await self._store.get_many(*((Alias, Alias.key_of(each)) for each in names))
            known = next(filter(None, aliases), None)
            if known:
                user = await self.get(known.user_id)
            else:
                user = UserRecord(id=new_id("user"), name=name, created_at=clock.now())
            if missing := [each for each, alias in zip(names, aliases, strict=True) if alias is None]:
                changes: list[Change] = [user, *(Alias(name=each, user_id=user.id) for each in missing)]
                user.logins += [each for each in missing if each.startswith("login:")]
                for hook in () if known else self.opening_hooks:
                    changes += await hook(user.id, user.logins)
                if f"email:{email}" in missing:
                    if user.email:  # Whoever is given the former address next must not reach this account.
                        changes.append(Delete(Alias.key_of(f"email:{user.email}")))
                    user.email = email
                await self._store.commit(*changes)
            return user, known is None

        return await retrying(attempt)
