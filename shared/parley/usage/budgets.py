"""Spending limits. They are checked before each paid call, so the call that crosses one is the last."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from parley.backends.records import DEPLOYMENT, Record, user_partition
from parley.backends.store import Store, retrying
from parley.backends.table import Key
from parley.core import clock
from parley.core.errors import BudgetExceeded
from parley.core.schemas import Input
from parley.usage.ledger import DailyUsage, Payer, rows_between

Micros = Annotated[int, Field(ge=0, le=10**15, description="Millionths of a US dollar. Null is no limit.")]
Price = Literal["free", "known", "unknown"]


class Limit(Input):
    """Days and months are those of UTC."""

    daily_micros: Micros | None = None
    monthly_micros: Micros | None = None

    @property
    def binds(self) -> bool:
        return self.daily_micros is not None or self.monthly_micros is not None


class SavedLimits(Record):
    owner: str
    own: Limit | None = None
    by_key: dict[str, Limit] = Field(default_factory=dict)
    shared: Limit | None = None
    """On the deployment's providers, and set by an operator. The deployment's own is everyone's default."""

    @staticmethod
    def key_of(owner: str) -> Key:
        return Key(user_partition(owner), "LIMITS")

    def table_key(self) -> Key:
        return self.key_of(self.owner)


@dataclass(frozen=True)
class Allowance:
    """The limits that one user is under."""

    own: SavedLimits | None = None
    deployment: SavedLimits | None = None

    @staticmethod
    def wanted(owner: str) -> list[tuple[type[Record], Key]]:
        """For a caller that reads them in a wave of its own."""
        return [(SavedLimits, SavedLimits.key_of(each)) for each in (owner, DEPLOYMENT)]

    @property
    def shared(self) -> Limit | None:
        return next((saved.shared for saved in (self.own, self.deployment) if saved and saved.shared), None)


@dataclass(frozen=True)
class _Bound:
    limit: Limit
    counts: Callable[[DailyUsage], bool]
    whose: str
    fix: str = "Raise it in Settings, under Usage"


class Budgets:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def allowance(self, owner: str) -> Allowance:
        return Allowance(*await self._store.get_many(*Allowance.wanted(owner)))

    async def change(self, owner: str, edit: Callable[[SavedLimits], object]) -> None:
        async def attempt() -> None:
            saved = await self._store.get(SavedLimits, SavedLimits.key_of(owner)) or SavedLimits(owner=owner)
            edit(saved)
            await self._store.commit(saved)

        await retrying(attempt)

    async def require_room(
        self, payer: Payer, price: Price, allowance: Allowance | None = None, *, unbilled: int = 0
    ) -> None:
        """`unbilled` is what the run in hand has cost so far. Only a payer who is under a limit reads the ledger."""
        if price == "free" or not (bounds := _bounds(payer, allowance or await self.allowance(payer.owner))):
            return
        if price == "unknown":
            raise BudgetExceeded(
                f"This model has no known price, so {bounds[0].whose} cannot hold it. Choose a listed model."
            )
        today = clock.now().date()
        month = await rows_between(self._store, payer.owner, today.replace(day=1), today)
        for bound in bounds:
            rows = [row for row in month if bound.counts(row)]
            _require_under(bound, bound.limit.monthly_micros, unbilled + _cost(rows), "month")
            _require_under(bound, bound.limit.daily_micros, unbilled + _cost(r for r in rows if r.day == today), "day")


def _bounds(payer: Payer, allowance: Allowance) -> list[_Bound]:
    bounds, saved = [], allowance.own
    if payer.shared and allowance.shared:
        whose = "your limit on the shared providers"
        bounds.append(_Bound(allowance.shared, lambda row: row.shared, whose, "Ask an operator to raise it"))
    if saved and saved.own:
        bounds.append(_Bound(saved.own, lambda _: True, "your spending limit"))
    if saved and (of_key := saved.by_key.get(payer.key_id or "")):
        bounds.append(_Bound(of_key, lambda row: row.key_id == payer.key_id, "this key's spending limit"))
    return [bound for bound in bounds if bound.limit.binds]


def _cost(rows: Iterable[DailyUsage]) -> int:
    return sum(row.cost_micros for row in rows)


def _require_under(bound: _Bound, most: int | None, spent: int, period: str) -> None:
    if most is not None and spent >= most:
        dollars = f"{most / 1e6:,.6f}".rstrip("0").rstrip(".")
        raise BudgetExceeded(
            f"You have reached {bound.whose}, ${dollars} a {period}. {bound.fix}, or wait for the next {period} (UTC)."
        )
