"""Picks the provider and model that answer."""

from collections.abc import Mapping
from dataclasses import dataclass

from parley.providers.catalog import ModelCard
from parley.providers.connections import Connection
from parley.providers.failures import ModelFailure
from parley.usage.budgets import Price


@dataclass(frozen=True)
class Route:
    connection: Connection
    model: ModelCard

    @property
    def price(self) -> Price:
        if self.model.priced:
            return "known"
        listed = self.connection.models
        return "unknown" if self.model.id not in listed and any(card.priced for card in listed.values()) else "free"


def route(
    connections: Mapping[str, Connection], provider: str | None, model: str | None, *, with_images: bool = False
) -> Route:
    """`connections` are in order of preference, which settles whatever the choice leaves open."""
    connection = _connection_for(connections, provider, model)
    if model is None:
        card = connection.default_model
    elif connection.origin == "shared" and not connection.vendor and model not in connection.models:
        raise ModelFailure("model_not_found", f"{connection.name} is shared, and {model} is not among its models.")
    else:
        # A vendor's models are newer than any catalog, and nearly all of the new ones reason.
        card = connection.models.get(model) or ModelCard(id=model, reasoning=connection.wire == "responses")
    if card is None or card.retired:
        raise ModelFailure("model_retired", f"{connection.name} has retired {model or 'its models'}. Choose another.")
    if with_images and not card.image_input and card.id in connection.models:
        card = connection.image_reader or card
    return Route(connection, card)


def _connection_for(connections: Mapping[str, Connection], provider: str | None, model: str | None) -> Connection:
    if provider:
        if provider not in connections:
            fix = f"Save its key with PUT /api/providers/{provider}, or choose another provider."
            raise ModelFailure("provider_not_configured", f"The provider {provider} is not set up. {fix}")
        return connections[provider]
    for connection in connections.values():
        if model is None or model in connection.models:
            return connection
    if connections:
        raise ModelFailure("model_not_found", f"None of your providers lists {model}. Name its provider too.")
    fix = "Save a key with PUT /api/providers/openai, or add your own server, then retry."
    raise ModelFailure("provider_not_configured", f"No model provider is set up. {fix}")
