"""The directory of users who have signed in, and additions by email that wait for a sign-in."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Literal, Protocol, TypeVar

from pydantic import Field

from parley.accounts.users import Alias, Email, UserRecord, Users
from parley.backends.records import Record, user_partition
from parley.backends.store import Store, retrying
from parley.backends.table import Conflict, Key
from parley.core import clock, limits
from parley.core.errors import NotFound
from parley.core.schemas import Input, Page, Schema

ParticipantType = Literal["user", "agent"]

_SEARCHED_PER_REQUEST = 2000


class Person(Schema):
    participant_type: Literal["user"] = "user"
    id: str
    name: str
    email: str | None = Field(default=None, description="Withheld where anyone may sign up.")


class _Said(Protocol):
    sender_id: str
    sender_type: ParticipantType
    sender_name: str


Said = TypeVar("Said", bound=_Said)


class NewInvitation(Input):
    email: Email


class Invitation(Schema):
    id: str
    email: str
    status: Literal["pending", "active"]
    person: Person | None = Field(description="Set once that verified email has signed in.")
    created_at: datetime


class InvitationRecord(Record):
    id: str
    owner: str
    email: str
    created_at: datetime

    @staticmethod
    def key_of(owner: str, invitation_id: str) -> Key:
        return Key(user_partition(owner), f"INVITATION#{invitation_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.id)


def is_available(user: UserRecord) -> bool:
    return user.signed_in and not user.disabled


def name_of(user: UserRecord | None) -> str:
    return user.name or (user.email or "").partition("@")[0] or "Unnamed" if user else "Deleted user"


class People:
    def __init__(self, store: Store, users: Users, *, shows_emails: bool) -> None:
        self._store, self._users, self._shows_emails = store, users, shows_emails

    async def note_sign_in(self, user: UserRecord) -> None:
        """The mark is on the record that every request reads anyway, so only an account's first request pays."""

        async def attempt() -> None:
            current = await self._users.get(user.id)
            if not current.signed_in:
                current.signed_in = True
                await self._store.commit(current)

        if not user.signed_in:
            await retrying(attempt)

    async def find(self, user_ids: Iterable[str]) -> dict[str, UserRecord]:
        found = await self._store.get_many(*((UserRecord, UserRecord.key_of(each)) for each in dict.fromkeys(user_ids)))
        return {user.id: user for user in found if user}

    async def name_senders(self, messages: list[Said]) -> list[Said]:
        """Names are looked up and not stored, so a rename or a deleted account shows in old messages too."""
        from_people = [message for message in messages if message.sender_type == "user"]
        users = await self.find(message.sender_id for message in from_people)
        for message in from_people:
            message.sender_name = name_of(users.get(message.sender_id))
        return messages

    def view(self, user_id: str, user: UserRecord | None) -> Person:
        return Person(id=user_id, name=name_of(user), email=user.email if user and self._shows_emails else None)

    async def search(self, query: str, limit: int, cursor: str | None) -> Page[Person]:
        """In a very large deployment a page may be short, and still have a cursor."""
        words, found, searched = query.casefold().split(), list[Person](), 0
        while len(found) < limit and searched < _SEARCHED_PER_REQUEST:
            page = await self._users.page(limits.PAGE_ITEMS, cursor)
            matches = [
                (position, self.view(user.id, user))
                for position, user in enumerate(page.items)
                if isinstance(user, UserRecord) and is_available(user) and self._matches(user, words)
            ]
            if left_over := matches[limit - len(found) :]:
                page = await self._users.page(left_over[0][0], cursor)  # For the cursor of the first that is left over.
            found += [person for _, person in matches[: limit - len(found)]]
            searched, cursor = searched + limits.PAGE_ITEMS, page.next_cursor
            if cursor is None:
                break
        return Page(items=found, next_cursor=cursor)

    async def invite(self, owner: str, email: str) -> tuple[Invitation, bool]:
        """The addition, and whether it is new. It makes no account and sends nothing."""
        identifier = f"invite_{hashlib.sha256(email.encode()).hexdigest()[:24]}"
        record = InvitationRecord(id=identifier, owner=owner, email=email, created_at=clock.now())
        earlier = await self._store.get(InvitationRecord, record.table_key())
        if earlier is None:
            with suppress(Conflict):  # The same request, sent twice.
                await self._store.commit(record)
        return (await self._resolved([earlier or record]))[0], record.version is not None

    async def invitations(self, owner: str, limit: int, cursor: str | None) -> Page[Invitation]:
        page = await self._store.page(InvitationRecord, InvitationRecord.key_of(owner, ""), limit, cursor)
        return Page(items=await self._resolved(page.items), next_cursor=page.next_cursor)

    async def withdraw(self, owner: str, invitation_id: str) -> None:
        record = await self._store.get(InvitationRecord, InvitationRecord.key_of(owner, invitation_id))
        if record is None:
            raise NotFound("invitation", invitation_id)
        with suppress(Conflict):
            await self._store.commit(record.removal())

    def _matches(self, user: UserRecord, words: list[str]) -> bool:
        shown = f"{name_of(user)} {user.email or '' if self._shows_emails else ''}".casefold()
        return all(word in shown or word == user.email for word in words)

    async def _resolved(self, records: list[InvitationRecord]) -> list[Invitation]:
        """An account that has never signed in looks just like no account."""
        aliases = await self._store.get_many(*((Alias, Alias.key_of(f"email:{each.email}")) for each in records))
        users = await self.find(alias.user_id for alias in aliases if alias)
        by_email = {user.email: self.view(user.id, user) for user in users.values() if is_available(user)}
        return [
            Invitation(
                id=each.id,
                email=each.email,
                status="active" if each.email in by_email else "pending",
                person=by_email.get(each.email),
                created_at=each.created_at,
            )
            for each in records
        ]
