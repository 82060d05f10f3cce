"""Each user's usage, summed by UTC day, model and key. It holds no content, and outlives the chats that it counts."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from pydantic import Field

from parley.backends.records import user_partition
from parley.backends.store import Store
from parley.backends.table import LAST, Add, Key
from parley.core import clock
from parley.core.errors import InvalidRequest
from parley.core.events import Usage
from parley.core.schemas import Schema

_LONGEST_REPORT_DAYS = 366
_COUNTED = {"input_tokens", "output_tokens", "cached_tokens", "cost_micros"}


class Payer(NamedTuple):
    owner: str
    key_id: str | None = None
    shared: bool = False
    """The provider is one that an operator shares."""


class Totals(Schema):
    runs: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_micros: int = Field(default=0, description="Millionths of a US dollar.")

    @staticmethod
    def of(rows: Sequence["Totals"]) -> "Totals":
        return Totals(**{name: sum(getattr(row, name) for row in rows) for name in Totals.model_fields})


class DailyUsage(Totals):
    day: date
    provider: str
    model: str
    key_id: str | None = Field(description="Null for what was begun with an OIDC token, or by Parley itself.")
    shared: bool = Field(description="On a provider that an operator shares.")


class UsageReport(Schema):
    items: list[DailyUsage]
    total: Totals
    next_cursor: None = None


def charge(payer: Payer, provider: str, model: str, usage: Usage, *, runs: int = 1, day: date | None = None) -> Add:
    """The write that counts one run. It belongs in the run's last commit, so that it counts once."""
    amounts = {"runs": runs, **usage.model_dump(include=_COUNTED)}
    row = f"{provider}#{payer.key_id or ''}#{'shared' * payer.shared}#{model}"
    return Add(_key(payer.owner, day or clock.now().date(), row), amounts)


async def report(store: Store, owner: str, first: date, last: date) -> UsageReport:
    if not 0 <= (last - first).days < _LONGEST_REPORT_DAYS:
        raise InvalidRequest(f"since: give a day that is not after `until`, and within {_LONGEST_REPORT_DAYS} days.")
    rows = await rows_between(store, owner, first, last)
    return UsageReport(items=rows, total=Totals.of(rows))


async def rows_between(store: Store, owner: str, first: date, last: date) -> list[DailyUsage]:
    rows = []
    for sort, counters in (await store.counters_between(_key(owner, first, ""), _key(owner, last, LAST))).items():
        _, day, provider, key_id, shared, model = sort.split("#", 5)
        about = {"day": day, "provider": provider, "model": model, "key_id": key_id or None, "shared": bool(shared)}
        rows.append(DailyUsage.model_validate({**about, **counters}))
    return rows


def _key(owner: str, day: date, rest: str) -> Key:
    return Key(user_partition(owner), f"USAGE#{day.isoformat()}#{rest}")
