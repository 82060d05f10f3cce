"""Every service, built on a backend."""

from collections.abc import Callable

from aiohttp.abc import AbstractResolver
from fastapi import APIRouter

from parley.accounts.api_keys import ApiKeys
from parley.accounts.authenticator import Authenticator
from parley.accounts.users import Users
from parley.accounts.vault import Vault
from parley.agents.service import Agents
from parley.app.features import browser, compat, history, knowledge, messaging, remote, rooms
from parley.attachments.models import EXPIRE_ATTACHMENT
from parley.attachments.service import Attachments
from parley.attachments.uploads import Uploads
from parley.backends.ports import Backend
from parley.backends.store import DISCARD_BLOB, Store
from parley.backends.sweeper import Sweeper
from parley.chats.service import Chats
from parley.core.address_guard import AddressGuard
from parley.core.outbound import Outbound
from parley.core.settings import Settings
from parley.core.telemetry import Measure
from parley.delegation.children import CANCEL_CHILDREN, DELIVER_CHILD, Children
from parley.delegation.tools import Delegator
from parley.images.tools import ImageMaker
from parley.notifications.updates import Updates
from parley.notifications.webhooks import ANNOUNCE, Webhooks
from parley.providers.catalog import load_catalog
from parley.providers.check import ProviderChecker
from parley.providers.client import ModelClient
from parley.providers.requests import ProviderRequests
from parley.providers.service import Providers
from parley.remote.client import RemoteAgents
from parley.runs.models import TELL_OF_WAIT
from parley.schedules.models import RUN_SCHEDULE
from parley.schedules.occurrences import Occurrences
from parley.schedules.service import Schedules
from parley.schedules.tools import schedule_tools
from parley.tools.current_datetime import CURRENT_DATETIME
from parley.tools.fetch_page import fetch_page_tool
from parley.tools.mcp.access import ServerAccess
from parley.tools.mcp.authorization import Authorizer
from parley.tools.mcp.service import DROP_LISTING, REFRESH_SERVER, McpServers
from parley.tools.mcp.tools import McpTools
from parley.tools.settings import SettingsStore
from parley.tools.task_plan import TASK_PLAN
from parley.tools.toolbox import Toolbox
from parley.tools.web_search import WebSearch
from parley.turns.engine import Engine
from parley.turns.posting import Poster
from parley.turns.scratch import Scratchpads
from parley.usage.budgets import Budgets
from parley.usage.carry_over import CarryOver
from parley.usage.rate_limit import RateLimit
from parley.voice.service import Transcription


class Services:
    """Lower layers never import a feature. Each feature's tools, hooks and due handlers are handed to them here."""

    def __init__(
        self,
        settings: Settings,
        backend: Backend,
        measure: Measure = lambda _: None,
        resolver: AbstractResolver | None = None,
    ) -> None:
        self.settings, self.backend = settings, backend
        self.store = store = Store(backend.table, backend.blobs)
        self.sweeper = Sweeper(backend, store, {DISCARD_BLOB: store.discard_blob})
        self.outbound = Outbound(AddressGuard(settings.trusted_urls), resolver)
        self.vault = vault = Vault(backend.keys)

        self.users, self.api_keys = Users(store), ApiKeys(store)
        self.authenticate = Authenticator(self.users, self.api_keys, settings, self.outbound)
        self.providers = Providers(store, vault, self.outbound, load_catalog(settings))
        self.remote_agents = RemoteAgents(self.outbound, vault)
        self.agents = Agents(store, self.providers.check_choice, self.providers.check_image_choice, self.remote_agents)
        self.chats = Chats(store, self.agents.get, self.providers.check_choice)
        self.attachments = Attachments(store, backend.blobs, self.chats.get)
        self.webhooks = Webhooks(store, self.chats, vault, self.outbound)

        self.requests = requests = ProviderRequests(self.outbound, vault, settings.provider_timeout_seconds)
        self.models = models = ModelClient(requests)
        self.model_calls = model_calls = RateLimit(store, "model calls", settings.turns_per_minute)
        self.budgets = Budgets(store)
        carry_over = CarryOver(store, self.budgets)
        self.users.closing_hooks.append(carry_over.leave)
        self.users.opening_hooks.append(carry_over.take_up)
        self.unattended = RateLimit(store, "unattended runs", settings.unattended_runs_per_day, "day")
        self.routers: list[Callable[[], list[APIRouter]]] = []
        """Each is called when a request first gets as far as it."""
        self.provider_checker = ProviderChecker(store, self.providers, models, model_calls, self.budgets)
        self.transcription = Transcription(store, self.providers, requests, model_calls, self.budgets)

        self._add_tools(vault)
        self.engine = Engine(
            settings,
            store,
            backend.workflows,
            self.sweeper,
            self.chats,
            self.attachments,
            self.providers,
            models,
            self.toolbox,
            Scratchpads(backend.blobs, vault),
            Poster(self.webhooks.announcements),
            model_calls,
            self.budgets,
            measure,
        )
        self._add_images(requests)
        self._add_background_work()
        compat.add(self)  # First, because routes are tried in order.
        self.history = history.add(self)
        knowledge.add(self)
        remote.add(self)
        rooms.add(self)
        messaging.add(self)
        self.browser = browser.add(self)

    def _add_tools(self, vault: Vault) -> None:
        self.tool_settings = SettingsStore(self.store)
        access = ServerAccess(self.tool_settings, vault, self.outbound)
        self.mcp_servers = servers = McpServers(self.store, access)
        self.mcp_authorizer = Authorizer(servers, access)
        self.web_search = WebSearch(self.tool_settings, vault, self.outbound)
        self.toolbox = Toolbox(McpTools(self.store, access), self.web_search)
        self.toolbox.add(CURRENT_DATETIME, fetch_page_tool(self.outbound), TASK_PLAN)
        self.sweeper.handlers |= {REFRESH_SERVER: servers.refresh_when_stale, DROP_LISTING: servers.drop_listing}

    def _add_images(self, requests: ProviderRequests) -> None:
        self.uploads = Uploads(self.store, self.backend.blobs, self.attachments)
        self.toolbox.add(
            ImageMaker(self.engine.contexts, self.attachments, requests, self.budgets).tool(self.providers.catalog)
        )
        self.sweeper.handlers[EXPIRE_ATTACHMENT] = self.attachments.expire

    def _add_background_work(self) -> None:
        store, chats, engine, unattended = self.store, self.chats, self.engine, self.unattended
        self.schedules = Schedules(store, self.users, chats, self.sweeper)
        self.children = children = Children(store, chats, engine)
        self.updates = Updates(store, chats, engine)
        occurrences = Occurrences(store, chats, engine, unattended)
        self.toolbox.add(*schedule_tools(self.schedules), Delegator(engine, children, unattended).tool())
        engine.finisher.hooks += [occurrences.ended, children.ended]
        engine.deleter.hooks += [self.schedules.delete_for_chat, children.delete_for_chat]
        engine.cancel_hooks.append(children.cancel_of_run)
        self.sweeper.handlers |= {
            RUN_SCHEDULE: occurrences.run_when_due,
            DELIVER_CHILD: children.deliver,
            CANCEL_CHILDREN: children.cancel_when_due,
            TELL_OF_WAIT: self.updates.tell_of_wait,
            ANNOUNCE: self.webhooks.deliver,
        }
