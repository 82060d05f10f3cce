"""Tries a provider's settings on a real request, so that a bad key shows when it is saved."""

import asyncio

from parley.backends.store import Store
from parley.core.access import Caller
from parley.core.errors import ParleyError
from parley.core.events import Usage
from parley.core.schemas import Problem, Schema
from parley.providers.client import ModelClient
from parley.providers.exchange import ModelRequest, Utterance
from parley.providers.failures import ModelFailure
from parley.providers.routing import Route, route
from parley.providers.service import Providers
from parley.usage.budgets import Budgets
from parley.usage.ledger import charge
from parley.usage.rate_limit import RateLimit

_SECONDS = 60
_REQUEST = ModelRequest(["Answer in one word."], [Utterance("user", "Say OK.")], visible_tokens=16)
_STILL_AN_ANSWER = {"output_limit", "empty_reply"}


class ProviderCheck(Schema):
    ok: bool
    error: Problem | None = None


class ProviderChecker:
    def __init__(
        self, store: Store, providers: Providers, client: ModelClient, rate_limit: RateLimit, budgets: Budgets
    ) -> None:
        self._budgets = budgets
        self._store, self._providers, self._client, self._rate_limit = store, providers, client, rate_limit

    async def check(self, caller: Caller, provider: str) -> ProviderCheck:
        owner = caller.id
        connections = await self._providers.connections(owner)
        await self._rate_limit.commit_counted(owner)
        try:
            await self._ask(caller, route(connections, provider, None))
        except ParleyError as failure:
            if failure.code not in _STILL_AN_ANSWER:
                return ProviderCheck(ok=False, error=Problem(code=failure.code, message=failure.message))
        return ProviderCheck(ok=True)

    async def _ask(self, caller: Caller, chosen: Route) -> None:
        meter, payer = _Meter(), chosen.connection.payer(caller.id, caller.key_id)
        await self._budgets.require_room(payer, chosen.price)
        try:
            async with asyncio.timeout(_SECONDS):
                await self._client.ask(chosen, _REQUEST, meter)
        except TimeoutError:
            raise ModelFailure("provider_timeout").explain(chosen.connection.name, chosen.model.id) from None
        finally:
            if meter.usage.input_tokens:
                await self._store.commit(charge(payer, chosen.connection.id, chosen.model.id, meter.usage))


class _Meter:
    def __init__(self) -> None:
        self.usage = Usage()

    async def heard(self, text: str) -> None:
        pass

    def spent(self, usage: Usage) -> None:
        self.usage += usage
