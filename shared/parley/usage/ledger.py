"""Each user's usage, summed by UTC day and model. It holds no content, and outlives the chats that it counts."""

from datetime import date

from pydantic import Field

from parley.backends.records import user_partition
from parley.backends.store import Store
from parley.backends.table import LAST, Add, Key
from parley.core import clock
from parley.core.errors import InvalidRequest
from parley.core.events import Usage
from parley.core.schemas import Schema

_LONGEST_REPORT_DAYS = 366


class Totals(Schema):
    runs: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_micros: int = Field(default=0, description="Millionths of a US dollar.")


class DailyUsage(Totals):
    day: date
    provider: str
    model: str


class UsageReport(Schema):
    items: list[DailyUsage]
    total: Totals
    next_cursor: None = None


def charge(owner: str, provider: str, model: str, usage: Usage) -> Add:
    """The write that counts one run. It belongs in the run's last commit, so that it counts once."""
    amounts = {"runs": 1, **usage.model_dump(include=set(Totals.model_fields))}
    return Add(_key(owner, clock.now().date(), f"{provider}#{model}"), amounts)


async def report(store: Store, owner: str, first: date, last: date) -> UsageReport:
    if not 0 <= (last - first).days < _LONGEST_REPORT_DAYS:
        raise InvalidRequest(f"since: give a day that is not after `until`, and within {_LONGEST_REPORT_DAYS} days.")
    rows = await store.counters_between(_key(owner, first, ""), _key(owner, last, LAST))
    items = []
    for sort, counters in rows.items():
        _, day, provider, model = sort.split("#", 3)
        items.append(DailyUsage(day=date.fromisoformat(day), provider=provider, model=model, **counters))
    total = Totals(**{name: sum(getattr(item, name) for item in items) for name in Totals.model_fields})
    return UsageReport(items=items, total=total)


def _key(owner: str, day: date, rest: str) -> Key:
    return Key(user_partition(owner), f"USAGE#{day.isoformat()}#{rest}")
