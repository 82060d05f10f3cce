"""The usage report, and spending limits."""

import asyncio
from datetime import date
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends
from pydantic import Field

from parley.backends.records import DEPLOYMENT
from parley.backends.store import Store
from parley.core import clock
from parley.core.access import Admin, Operator, Reader
from parley.core.schemas import Page, PageCursor, PageLimit, PathId, Schema
from parley.usage.budgets import Budgets, Limit
from parley.usage.ledger import Totals, UsageReport, report
from parley.usage.payers import KnownKeys, KnownUser, KnownUsers


class Days(NamedTuple):
    first: date
    last: date


async def _days(since: date | None = None, until: date | None = None) -> Days:
    last = until or clock.now().date()
    return Days(since or date.fromordinal(max(1, last.toordinal() - 29)), last)


Period = Annotated[Days, Depends(_days)]


class Limits(Schema):
    own: Limit
    by_key: dict[str, Limit]
    shared: Limit = Field(description="On the providers that an operator shares. Only an operator can change it.")


class UserUsage(Schema):
    user_id: str
    email: str | None
    total: Totals
    shared: Totals = Field(description="The part that was on the shared providers.")
    limit: Limit | None = Field(description="Null where the deployment's default holds.")


def router(store: Store, budgets: Budgets, users: KnownUsers, keys: KnownKeys) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["usage"])

    @routes.get("/usage")
    async def get_usage(caller: Reader, days: Period) -> UsageReport:
        """Tokens and cost by UTC day, model and key. Both days count, and the default is the last 30."""
        return await report(store, caller.id, *days)

    @routes.get("/budget")
    async def get_budget(caller: Reader) -> Limits:
        """The spending limits that you are under."""
        allowance = await budgets.allowance(caller.id)
        own, by_key = (allowance.own.own, allowance.own.by_key) if allowance.own else (None, {})
        return Limits(own=own or Limit(), by_key=by_key, shared=allowance.shared or Limit())

    @routes.put("/budget")
    async def set_budget(body: Limit, caller: Admin) -> Limit:
        """Limit all that you spend."""
        await budgets.change(caller.id, lambda saved: setattr(saved, "own", body))
        return body

    @routes.put("/keys/{key_id}/budget")
    async def set_key_budget(key_id: PathId, body: Limit, caller: Admin) -> Limit:
        """Limit what one key spends, with the schedules and child runs that it begins."""
        await keys.get(caller.id, key_id)
        await budgets.change(caller.id, lambda saved: saved.by_key.update({key_id: body}))
        return body

    @routes.get("/operator/budget")
    async def get_default_budget(caller: Operator) -> Limit:
        """What each user may spend on the shared providers, unless they have a limit of their own."""
        allowance = await budgets.allowance(caller.id)
        return (allowance.deployment and allowance.deployment.shared) or Limit()

    @routes.put("/operator/budget")
    async def set_default_budget(body: Limit, caller: Operator) -> Limit:
        """Limit what each user may spend on the shared providers."""
        await budgets.change(DEPLOYMENT, lambda saved: setattr(saved, "shared", body))
        return body

    @routes.put("/operator/users/{user_id}/budget")
    async def set_user_budget(user_id: PathId, body: Limit, caller: Operator) -> Limit:
        """Give one user a limit on the shared providers, in place of the default."""
        await users.get(user_id)
        await budgets.change(user_id, lambda saved: setattr(saved, "shared", body))
        return body

    @routes.delete("/operator/users/{user_id}/budget", status_code=204)
    async def remove_user_budget(user_id: PathId, caller: Operator) -> None:
        """Put one user back under the default."""
        await users.get(user_id)
        await budgets.change(user_id, lambda saved: setattr(saved, "shared", None))

    @routes.get("/operator/usage")
    async def list_usage_by_user(
        caller: Operator, days: Period, limit: PageLimit = 50, cursor: PageCursor = None
    ) -> Page[UserUsage]:
        """What each user has spent."""

        async def of(user: KnownUser) -> UserUsage:
            spent, allowance = await asyncio.gather(report(store, user.id, *days), budgets.allowance(user.id))
            shared, own_limit = (
                Totals.of([row for row in spent.items if row.shared]),
                allowance.own and allowance.own.shared,
            )
            return UserUsage(user_id=user.id, email=user.email, total=spent.total, shared=shared, limit=own_limit)

        page = await users.page(limit, cursor)
        return Page(items=await asyncio.gather(*map(of, page.items)), next_cursor=page.next_cursor)

    return routes
