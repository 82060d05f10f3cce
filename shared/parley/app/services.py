"""Every service, built on a backend."""

from aiohttp.abc import AbstractResolver

from parley.accounts.api_keys import ApiKeys
from parley.accounts.authenticator import Authenticator
from parley.accounts.users import Users
from parley.accounts.vault import Vault
from parley.agents.service import Agents
from parley.backends.ports import Backend
from parley.backends.store import DISCARD_BLOB, Store
from parley.backends.sweeper import Sweeper
from parley.chats.service import Chats
from parley.core.address_guard import AddressGuard
from parley.core.outbound import Outbound
from parley.core.settings import Settings
from parley.core.telemetry import Measure
from parley.providers.catalog import load_catalog
from parley.providers.check import ProviderChecker
from parley.providers.client import ModelClient
from parley.providers.service import Providers
from parley.turns.engine import Engine
from parley.usage.rate_limit import RateLimit


class Services:
    def __init__(
        self,
        settings: Settings,
        backend: Backend,
        measure: Measure = lambda _: None,
        resolver: AbstractResolver | None = None,
    ) -> None:
        self.settings = settings
        self.store = store = Store(backend.table, backend.blobs)
        self.outbound = Outbound(AddressGuard(settings.trusted_urls), resolver)
        vault = Vault(backend.keys)

        self.users, self.api_keys = Users(store), ApiKeys(store)
        self.authenticate = Authenticator(self.users, self.api_keys, settings, self.outbound)
        self.providers = Providers(store, vault, self.outbound, load_catalog(settings))
        self.agents = Agents(store, self.providers.check_choice)
        self.chats = Chats(store, self.agents.get, self.providers.check_choice)

        self.models = ModelClient(self.outbound, vault, settings.provider_timeout_seconds)
        self.rate_limit = RateLimit(store, settings.turns_per_minute)
        self.provider_checker = ProviderChecker(store, self.providers, self.models, self.rate_limit)
        self.engine = Engine(
            settings, store, backend.workflows, self.chats, self.providers, self.models, self.rate_limit, measure
        )
        self.sweeper = Sweeper(backend, store, {DISCARD_BLOB: store.discard_blob, **self.engine.due_handlers})
