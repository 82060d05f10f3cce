"""Admits a call to a model, sends it and counts it. It stores nothing of what was said."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import TypeVar

import aiohttp
from msgspec import json

from parley.agents.models import DEFAULT_AGENT, AgentRecord
from parley.backends.records import DEPLOYMENT
from parley.backends.store import Store
from parley.compat.errors import with_its_meaning
from parley.compat.model_names import resolve
from parley.compat.shared_keys import require_fit_for_a_shared_key
from parley.compat.translation.to_completions import to_completions
from parley.compat.translation.to_responses import to_responses
from parley.core.access import Caller
from parley.core.errors import TookTooLong
from parley.core.schemas import Json
from parley.core.streaming import EVENT_STREAM
from parley.providers.catalog import Wire
from parley.providers.client import WIRES, read_stream
from parley.providers.connections import SavedConnections
from parley.providers.exchange import ModelReply, TokenCount, estimate_tokens
from parley.providers.failures import ModelFailure
from parley.providers.requests import ProviderRequests
from parley.providers.routing import Route, route
from parley.providers.service import Providers
from parley.usage.budgets import Allowance, Budgets
from parley.usage.ledger import Payer, charge
from parley.usage.rate_limit import RateLimit

T = TypeVar("T")
Heard = Callable[[str], Awaitable[None]]

DEFAULT_SECONDS = 600

_ENCODED_FILE = re.compile(r";base64,[A-Za-z0-9+/=]+")
_TRANSLATORS: dict[Wire, Callable[[Json], Json]] = {"responses": to_responses, "chat_completions": to_completions}
_STREAMED: dict[Wire, Json] = {
    "responses": {"stream": True},
    "chat_completions": {"stream": True, "stream_options": {"include_usage": True}},
}


@dataclass(frozen=True)
class Call:
    """A request whose model has been found."""

    route: Route
    payer: Payer
    allowance: Allowance
    agent: AgentRecord
    seconds: float
    """For each request to the provider."""

    @property
    def wire(self) -> Wire:
        return self.route.connection.wire


@dataclass
class Meter:
    """What one request to a provider has cost, as far as is known."""

    tokens: TokenCount | None = None
    written: int | None = None
    """An estimate, set once the provider has begun an answer that it may never count."""


async def unheard(_: str) -> None:
    pass


class Gateway:
    def __init__(
        self, store: Store, providers: Providers, requests: ProviderRequests, rate_limit: RateLimit, budgets: Budgets
    ) -> None:
        self._store, self.providers, self._requests = store, providers, requests
        self._rate_limit, self._budgets = rate_limit, budgets

    async def open(
        self, caller: Caller, model: str | None, seconds: float | None = None, *, spoken: bool = False
    ) -> Call:
        """With no model, the default agent's is used."""
        own, shared, agent, *limits = await self._store.get_many(
            (SavedConnections, SavedConnections.key_of(caller.id)),
            (SavedConnections, SavedConnections.key_of(DEPLOYMENT)),
            (AgentRecord, AgentRecord.key_of(caller.id, DEFAULT_AGENT)),
            *Allowance.wanted(caller.id),
        )
        connections, agent = (
            self.providers.connections_from(caller.id, own, shared),
            agent or AgentRecord.default(caller.id),
        )
        with explained():
            chosen = resolve(connections, model) if model else route(connections, *agent.choice(spoken=spoken))
        payer = chosen.connection.payer(caller.id, caller.key_id)
        return Call(chosen, payer, Allowance(*limits), agent, seconds or DEFAULT_SECONDS)

    async def ask(self, call: Call, body: Json, wire: Wire, heard: Heard = unheard) -> ModelReply:
        """Send a request that is written in `wire`, and read the reply in terms that belong to neither protocol."""
        path, _, new_reader = WIRES[call.wire]
        reader = new_reader()

        async def read(response: aiohttp.ClientResponse, meter: Meter) -> None:
            reply = reader.reply
            try:
                await read_stream(response, reader, heard)
            finally:
                meter.tokens, meter.written = reply.tokens, estimate_tokens(reply.text) if reply.begun else None

        request = body if wire == call.wire else _TRANSLATORS[call.wire](body)
        _, reader.reply.tokens = await self.send(call, path, request | _STREAMED[call.wire], read)
        return reader.reply

    async def send(
        self, call: Call, path: str, body: Json, read: Callable[[aiohttp.ClientResponse, Meter], Awaitable[T]]
    ) -> tuple[T, TokenCount]:
        """`read` takes the provider's answer. The cost is recorded however it ends, and before this returns."""
        if call.payer.shared:
            require_fit_for_a_shared_key(body)
        await self._budgets.require_room(call.payer, call.route.price, call.allowance)
        await self._rate_limit.commit_counted(call.payer.owner)
        encoded, meter = json.encode(body | {"model": call.route.model.id}), Meter()
        try:
            with explained(call.route):
                async with within(call.seconds, "timeout_s"):
                    result = await self._post(call, path, encoded, bool(body.get("stream")), read, meter)
        except (TookTooLong, asyncio.CancelledError):
            meter.written = meter.written or 0  # The provider has the request, and may bill it unseen.
            raise
        finally:
            tokens = await self._charge(call, encoded, meter)
        return result, tokens

    async def _post(
        self,
        call: Call,
        path: str,
        body: bytes,
        streamed: bool,
        read: Callable[[aiohttp.ClientResponse, Meter], Awaitable[T]],
        meter: Meter,
    ) -> T:
        """Clients retry by themselves, so only a kept-alive connection that turns out closed is tried again."""
        connection, accept = call.route.connection, EVENT_STREAM if streamed else "application/json"

        async def attempt() -> T:
            silence = 0 if streamed else call.seconds
            url = connection.address(path)
            async with self._requests.post(connection, url, body, accept=accept, silence_seconds=silence) as response:
                return await read(response, meter)

        try:
            return await attempt()
        except ModelFailure as failure:
            if failure.code != "provider_unreachable":
                raise
        return await attempt()

    async def _charge(self, call: Call, request: bytes, meter: Meter) -> TokenCount:
        if meter.tokens is None and meter.written is None:
            return TokenCount(0, 0)
        tokens = meter.tokens or TokenCount(
            estimate_tokens(_ENCODED_FILE.sub("", request.decode())), meter.written or 0
        )
        model = call.route.model
        await self._store.commit(charge(call.payer, call.route.connection.id, model.id, tokens.priced(model)))
        return tokens


@contextmanager
def explained(chosen: Route | None = None) -> Iterator[None]:
    try:
        yield
    except ModelFailure as failure:
        with_its_meaning(failure.explain(chosen.connection.name, chosen.model.id) if chosen else failure)
        raise


@asynccontextmanager
async def within(seconds: float, field: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise TookTooLong(f"This took more than {seconds:g} s. Ask for less, or raise {field}.") from None
