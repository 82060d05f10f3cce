"""A user's providers, and the ones that an operator shares with everyone."""

from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from parley.backends.records import DEPLOYMENT
from parley.core.access import Admin, Operator, Reader, Runner
from parley.core.schemas import HELD, Page, PathId, Schema
from parley.providers.catalog import ImageModel, Model
from parley.providers.check import ProviderCheck, ProviderChecker
from parley.providers.connections import COMPATIBLE, Connection, Origin
from parley.providers.service import Providers, ProviderSettings


class Provider(Schema):
    id: str
    name: str
    kind: Literal["vendor", "server"]
    configured: bool
    origin: Origin | None = Field(description="Where its settings come from. Null when it is not configured.")
    has_key: bool
    base_url: str | None = Field(description="Of a server that you saved.")
    default_model: str | None
    models: list[Model]
    image_input_model: str | None = Field(description="Answers a message with images in place of a text-only model.")
    image_models: list[ImageModel]
    transcription_model: str | None


def router(providers: Providers, checker: ProviderChecker) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["providers"])

    async def listed(owner: str) -> dict[str, Provider]:
        connections = await providers.connections(owner)
        unset = [Connection.to_vendor(name, vendor, "own", None) for name, vendor in providers.catalog.items()]
        unset.append(Connection.to_server(COMPATIBLE, "", [], "own"))
        everything = [*connections.values(), *(each for each in unset if each.id not in connections)]
        return {
            each.id: Provider(
                id=each.id,
                name=each.name,
                kind="vendor" if each.id in providers.catalog else "server",
                configured=each.id in connections,
                origin=each.origin if each.id in connections else None,
                has_key=each.api_key is not None,
                base_url=each.url if each.key_owner == owner and not each.vouched else None,
                default_model=each.default_model.id if each.default_model else None,
                models=list(each.current_models),
                image_input_model=each.image_reader.id if each.image_reader else None,
                image_models=each.current_image_models,
                transcription_model=each.transcriber.model if each.transcriber else None,
            )
            for each in everything
        }

    @routes.get("/providers")
    async def list_providers(caller: Reader) -> Page[Provider]:
        """Every provider and its current models. The configured ones come first, and the first is your default."""
        return Page(items=list((await listed(caller.id)).values()))

    @routes.put("/providers/{provider_id}")
    async def save_provider(provider_id: PathId, body: ProviderSettings, caller: Admin) -> Provider:
        """Save a vendor's key. Under any other id, save an OpenAI-compatible server of that name."""
        await providers.save(caller.id, provider_id, body)
        return (await listed(caller.id))[provider_id]

    @routes.delete("/providers/{provider_id}", status_code=204)
    async def remove_provider(provider_id: PathId, caller: Admin) -> None:
        """Forget a provider that you saved, and its key."""
        await providers.remove(caller.id, provider_id)

    @routes.post("/providers/{provider_id}/check", openapi_extra=HELD)
    async def check_provider(provider_id: PathId, caller: Runner) -> ProviderCheck:
        """Ask the provider's default model for a word, to see whether its settings work. This is a model call."""
        return await checker.check(caller, provider_id)

    @routes.get("/operator/providers")
    async def list_shared_providers(caller: Operator) -> Page[Provider]:
        """The providers that every user may spend."""
        return Page(items=list((await listed(DEPLOYMENT)).values()))

    @routes.put("/operator/providers/{provider_id}")
    async def save_shared_provider(provider_id: PathId, body: ProviderSettings, caller: Operator) -> Provider:
        """Share a provider with every user. A user's own provider of the same id comes first."""
        await providers.save(DEPLOYMENT, provider_id, body)
        return (await listed(DEPLOYMENT))[provider_id]

    @routes.delete("/operator/providers/{provider_id}", status_code=204)
    async def remove_shared_provider(provider_id: PathId, caller: Operator) -> None:
        """Stop sharing a provider."""
        await providers.remove(DEPLOYMENT, provider_id)

    return routes
