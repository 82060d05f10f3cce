"""Every service, built on a backend."""

from aiohttp.abc import AbstractResolver

from parley.accounts.api_keys import ApiKeys
from parley.accounts.authenticator import Authenticator
from parley.accounts.users import Users
from parley.accounts.vault import Vault
from parley.agents.service import Agents
from parley.attachments.models import EXPIRE_ATTACHMENT
from parley.attachments.service import Attachments
from parley.attachments.uploads import Uploads
from parley.backends.ports import Backend
from parley.backends.store import DISCARD_BLOB, Store
from parley.backends.sweeper import DueHandler, Sweeper
from parley.chats.service import Chats
from parley.core.address_guard import AddressGuard
from parley.core.outbound import Outbound
from parley.core.settings import Settings
from parley.core.telemetry import Measure
from parley.images.tools import ImageMaker
from parley.providers.catalog import load_catalog
from parley.providers.check import ProviderChecker
from parley.providers.client import ModelClient
from parley.providers.requests import ProviderRequests
from parley.providers.service import Providers
from parley.tools.current_datetime import CURRENT_DATETIME
from parley.tools.fetch_page import fetch_page_tool
from parley.tools.mcp.access import ServerAccess
from parley.tools.mcp.authorization import Authorizer
from parley.tools.mcp.service import DROP_LISTING, REFRESH_SERVER, McpServers
from parley.tools.mcp.tools import McpTools
from parley.tools.settings import SettingsStore
from parley.tools.toolbox import Toolbox
from parley.tools.web_search import WebSearch
from parley.turns.engine import Engine
from parley.turns.scratch import Scratchpads
from parley.usage.rate_limit import RateLimit
from parley.voice.service import Transcription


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
        self.agents = Agents(store, self.providers.check_choice, self.providers.check_image_choice)
        self.chats = Chats(store, self.agents.get, self.providers.check_choice)
        self.attachments = Attachments(store, backend.blobs, self.chats.get)
        self.uploads = Uploads(store, backend.blobs, self.attachments)

        requests = ProviderRequests(self.outbound, vault, settings.provider_timeout_seconds)
        self.models = ModelClient(requests)
        self.rate_limit = RateLimit(store, "model calls", settings.turns_per_minute)
        self.provider_checker = ProviderChecker(store, self.providers, self.models, self.rate_limit)

        self.tool_settings = SettingsStore(store)
        mcp_access = ServerAccess(self.tool_settings, vault, self.outbound)
        self.mcp_servers = McpServers(store, mcp_access)
        self.mcp_authorizer = Authorizer(self.mcp_servers, mcp_access)
        self.web_search = WebSearch(self.tool_settings, vault, self.outbound)
        self.toolbox = Toolbox(McpTools(store, mcp_access), self.web_search)
        self.toolbox.add(CURRENT_DATETIME, fetch_page_tool(self.outbound))

        self.engine = Engine(
            settings,
            store,
            backend.workflows,
            self.chats,
            self.attachments,
            self.providers,
            self.models,
            self.toolbox,
            Scratchpads(backend.blobs, vault),
            self.rate_limit,
            measure,
        )
        self.toolbox.add(ImageMaker(self.engine.contexts, self.attachments, requests).tool(self.providers.catalog))
        self.transcription = Transcription(store, self.providers, requests, self.rate_limit)

        due_handlers: dict[str, DueHandler] = {
            DISCARD_BLOB: store.discard_blob,
            EXPIRE_ATTACHMENT: self.attachments.expire,
            REFRESH_SERVER: self.mcp_servers.refresh_when_stale,
            DROP_LISTING: self.mcp_servers.drop_listing,
            **self.engine.due_handlers,
        }
        self.sweeper = Sweeper(backend, store, due_handlers)
