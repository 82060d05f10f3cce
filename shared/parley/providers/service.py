"""Which providers a user has, and saving and removing them."""

import re
from typing import Annotated

from pydantic import Field, StringConstraints
from yarl import URL

from parley.accounts.vault import Vault
from parley.backends.records import DEPLOYMENT
from parley.backends.store import Store, retrying
from parley.core import limits
from parley.core.errors import InvalidRequest, NotFound, WrongState
from parley.core.model_choice import ModelChoice
from parley.core.outbound import Outbound
from parley.core.schemas import Input, Name, Secret
from parley.providers.catalog import ModelCard, Vendor
from parley.providers.connections import (
    COMPATIBLE,
    STARTER,
    Ambient,
    Connection,
    CustomModel,
    Origin,
    SavedConnection,
    SavedConnections,
    key_purpose,
)
from parley.providers.failures import ModelFailure
from parley.providers.routing import route

_SERVER_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


class ProviderSettings(Input):
    """A field that is left out keeps its saved value."""

    api_key: Secret | None = None
    base_url: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)] | None = None
    models: Annotated[list[Name | CustomModel], Field(min_length=1, max_length=limits.MODELS_PER_PROVIDER)] | None = (
        None
    )
    transcription_model: Name | None = Field(default=None, description="For a server that has /audio/transcriptions.")


class Providers:
    def __init__(self, store: Store, vault: Vault, outbound: Outbound, catalog: dict[str, Vendor]) -> None:
        self.catalog, self.ambient = catalog, Ambient()
        self._store, self._vault, self._outbound = store, vault, outbound

    async def connections(self, owner: str) -> dict[str, Connection]:
        own, shared = await self._store.get_many(
            (SavedConnections, SavedConnections.key_of(owner)), (SavedConnections, SavedConnections.key_of(DEPLOYMENT))
        )
        return self.connections_from(owner, own, shared)

    def connections_from(
        self, owner: str, own: SavedConnections | None, shared: SavedConnections | None
    ) -> dict[str, Connection]:
        """In order of preference. Two of one id are never merged, or a key could reach another URL."""
        environment = self.ambient.of_owner if owner == self.ambient.owner else []
        ranked = [
            *(connection for connection in environment if connection.id == COMPATIBLE),
            *self._opened(own, "shared" if owner == DEPLOYMENT else "own"),
            *environment,
            *self._opened(shared, "shared"),
            *([self.ambient.starter] if self.ambient.starter and owner != DEPLOYMENT else []),
        ]
        found: dict[str, Connection] = {}
        for connection in ranked:
            found.setdefault(connection.id, connection)
        return found

    async def check_choice(self, owner: str, choice: ModelChoice) -> None:
        """A vendor that has no key yet may be chosen. A name that nothing answers to, or a retired model, may not."""
        if choice.provider or choice.model:
            vendors = {name: Connection.to_vendor(name, vendor, "own", None) for name, vendor in self.catalog.items()}
            known = vendors | await self.connections(owner)
            if choice.provider and choice.provider not in known:
                raise InvalidRequest(f"provider: you have no {choice.provider!r}. Choose from {', '.join(known)}.")
            try:
                route(known, choice.provider, choice.model)
            except ModelFailure as failure:
                raise InvalidRequest(f"model: {failure.message}") from None

    async def check_image_choice(self, owner: str, provider: str | None, model: str | None) -> None:
        connection = (await self.connections(owner)).get(provider or "")
        if connection is None or not connection.current_image_models:
            artists = ", ".join(name for name, vendor in self.catalog.items() if vendor.image_models)
            raise InvalidRequest(f"image_provider: choose one of {artists}, and save its key first.")
        offered = [each.id for each in connection.current_image_models]
        if model and model not in offered:
            raise InvalidRequest(f"image_model: choose from {', '.join(offered)}.")

    async def save(self, owner: str, provider: str, settings: ProviderSettings) -> None:
        if provider == STARTER or not _SERVER_ID.fullmatch(provider):
            raise InvalidRequest("A provider's id is up to 40 of a-z, 0-9, - and _, and cannot be 'starter'.")
        if provider in self.catalog and (settings.base_url or settings.models or settings.transcription_model):
            raise InvalidRequest(f"{provider} takes only api_key. Save your own server under another id.")
        if settings.base_url is not None:
            await self._outbound.vet(settings.base_url)

        async def attempt() -> None:
            saved = await self._saved(owner)
            former = saved.by_provider.get(provider) or SavedConnection()
            saved.by_provider[provider] = await self._revised(former, settings, owner, provider)
            if len(saved.by_provider) > limits.PROVIDERS_PER_USER:
                raise WrongState(f"You have {limits.PROVIDERS_PER_USER} providers, which is the limit. Remove one.")
            await self._store.commit(saved)

        await retrying(attempt)

    async def remove(self, owner: str, provider: str) -> None:
        async def attempt() -> None:
            saved = await self._saved(owner)
            if saved.by_provider.pop(provider, None) is None:
                raise NotFound("saved provider", provider)
            await self._store.commit(saved)

        await retrying(attempt)

    async def _saved(self, owner: str) -> SavedConnections:
        return await self._store.get(SavedConnections, SavedConnections.key_of(owner)) or SavedConnections(owner=owner)

    async def _revised(
        self, former: SavedConnection, settings: ProviderSettings, owner: str, provider: str
    ) -> SavedConnection:
        revised = former.model_copy()
        if settings.base_url:
            revised.base_url = _base_url(settings.base_url)
            if former.base_url and URL(former.base_url).origin() != URL(revised.base_url).origin():
                revised.api_key = None  # Or pointing the URL elsewhere would be a way to read the key.
        if settings.models:
            details = {model.id: model for model in former.models}
            revised.models = [
                details.get(model, CustomModel(id=model)) if isinstance(model, str) else model
                for model in settings.models
            ]
        if "transcription_model" in settings.model_fields_set:
            revised.transcription_model = settings.transcription_model
        if settings.api_key:
            secret = settings.api_key.encode()
            revised.api_key = await self._vault.seal(secret, owner=owner, purpose=key_purpose(provider))
        elif "api_key" in settings.model_fields_set:
            revised.api_key = None
        if provider in self.catalog and not revised.api_key:
            raise InvalidRequest(f"api_key: {provider} needs one. To remove the provider, DELETE it.")
        if provider not in self.catalog and not (revised.base_url and revised.models):
            vendors = ", ".join(self.catalog)
            raise InvalidRequest(f"{provider} is none of {vendors}, so it is a server and needs base_url and models.")
        return revised

    def _opened(self, saved: SavedConnections | None, origin: Origin) -> list[Connection]:
        """The vendors in the catalog's order, then the servers in the order that they were saved."""
        if saved is None:
            return []
        vendors = [
            Connection.to_vendor(provider, vendor, origin, entry.api_key, saved.owner)
            for provider, vendor in self.catalog.items()
            if (entry := saved.by_provider.get(provider)) and not entry.base_url
        ]
        servers = [
            Connection.to_server(
                provider,
                entry.base_url,
                map(_card, entry.models),
                origin,
                entry.api_key,
                saved.owner,
                entry.transcription_model,
            )
            for provider, entry in saved.by_provider.items()
            if entry.base_url
        ]
        return vendors + servers


def _card(model: CustomModel) -> ModelCard:
    return ModelCard(**vars(model))


def _base_url(text: str) -> str:
    """People paste the address of the endpoint as often as the base."""
    url = URL(text)
    if url.query_string or url.fragment:
        raise InvalidRequest("base_url: leave out the query and fragment. A key goes in api_key.")
    return str(url).rstrip("/").removesuffix("/chat/completions")
