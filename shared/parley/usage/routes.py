"""The usage report."""

from datetime import date

from fastapi import APIRouter

from parley.backends.store import Store
from parley.core import clock
from parley.core.access import Reader
from parley.usage.ledger import UsageReport, report


def router(store: Store) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["usage"])

    @routes.get("/usage")
    async def get_usage(caller: Reader, since: date | None = None, until: date | None = None) -> UsageReport:
        """Tokens and cost by UTC day and model. Both days count, and the default is the last 30."""
        last = until or clock.now().date()
        return await report(store, caller.id, since or date.fromordinal(max(1, last.toordinal() - 29)), last)

    return routes
