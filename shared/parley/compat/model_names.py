"""A model goes by its own id. `id@provider` tells two of one id apart, and reaches one that no list has."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from parley.providers.catalog import ModelCard
from parley.providers.connections import Connection
from parley.providers.failures import ModelFailure
from parley.providers.routing import Route, route


@dataclass(frozen=True)
class NamedModel:
    name: str
    provider: str
    card: ModelCard
    embeds: bool


def named_models(connections: Mapping[str, Connection]) -> list[NamedModel]:
    found = [
        (connection.id, card, embeds)
        for connection in connections.values()
        for cards, embeds in ((connection.models, False), (connection.embedding_models, True))
        for card in cards.values()
        if not card.retired
    ]
    holders = Counter(card.id for _, card, _ in found)
    return [
        NamedModel(card.id if holders[card.id] == 1 else f"{card.id}@{provider}", provider, card, embeds)
        for provider, card, embeds in found
    ]


def resolve(connections: Mapping[str, Connection], name: str) -> Route:
    """Ollama's clients add `:latest` to a name that has no tag."""
    for spelling in (name, name.removesuffix(":latest")):
        model, _, provider = spelling.rpartition("@")
        if model and provider in connections:
            return _listed(connections[provider], model) or route(connections, provider, model)
        for connection in connections.values():
            if found := _listed(connection, spelling):
                return found
    fix = "GET /v1/models lists yours, and `id@provider` reaches any other."
    raise ModelFailure("model_not_found", f"You have no model {name[:200]!r}. {fix}")


def _listed(connection: Connection, model: str) -> Route | None:
    if model in connection.models:
        return route({connection.id: connection}, connection.id, model)
    card = connection.embedding_models.get(model)
    return Route(connection, card) if card and not card.retired else None
