"""Keeps an operator's limit on a login whose account is deleted. Otherwise signing in again would reset it."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from parley.backends.records import Record
from parley.backends.store import Change, Store
from parley.backends.table import ANY, Key
from parley.core import clock
from parley.core.events import Usage
from parley.usage.budgets import Budgets, Limit, SavedLimits
from parley.usage.ledger import Payer, charge, rows_between

_KEPT = timedelta(days=31)


class Remainder(Record):
    """It names nobody."""

    digest: str
    limit: Limit | None
    micros_by_day: dict[date, int]
    kept_until: datetime

    @staticmethod
    def key_of(digest: str) -> Key:
        return Key(f"REMAINDER#{digest}", "REMAINDER")

    def table_key(self) -> Key:
        return self.key_of(self.digest)

    def expiry(self) -> datetime:
        return self.kept_until


class CarryOver:
    def __init__(self, store: Store, budgets: Budgets) -> None:
        self._store, self._budgets = store, budgets

    async def leave(self, owner: str, logins: Sequence[str]) -> list[Change]:
        allowance, now, spent = await self._budgets.allowance(owner), clock.now(), Counter[date]()
        if not (allowance.shared and allowance.shared.binds):
            return []
        for row in await rows_between(self._store, owner, now.date().replace(day=1), now.date()):
            spent[row.day] += row.cost_micros * row.shared
        limit = allowance.own and allowance.own.shared
        return [
            Remainder(digest=_digest(login), limit=limit, micros_by_day=+spent, kept_until=now + _KEPT, version=ANY)
            for login in logins
        ]

    async def take_up(self, owner: str, logins: Sequence[str]) -> list[Change]:
        for login in logins:
            if left := await self._store.get(Remainder, Remainder.key_of(_digest(login))):
                charges = [
                    charge(Payer(owner, shared=True), "", "a deleted account", Usage(cost_micros=cost), runs=0, day=day)
                    for day, cost in left.micros_by_day.items()
                ]
                return [SavedLimits(owner=owner, shared=left.limit), *charges, left.removal()]
        return []


def _digest(login: str) -> str:
    return hashlib.sha256(login.encode()).hexdigest()
