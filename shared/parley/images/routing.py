"""Picks the model that makes an image. It is chosen apart from the one that writes the text."""

from collections.abc import Mapping
from dataclasses import dataclass

from parley.agents.models import Agent
from parley.providers.catalog import ImageModel
from parley.providers.connections import Connection

_FIRST_TO_GENERATE = ("nvidia",)
_FIRST_TO_EDIT = ("openai", "xai")


@dataclass(frozen=True)
class ImageRoute:
    connection: Connection
    model: ImageModel


def image_route(
    connections: Mapping[str, Connection], agent: Agent, text_provider: str | None, *, editing: bool
) -> ImageRoute | None:
    """The agent's saved choice, while it has a key and can do the work. An edit elsewhere does not change it."""
    automatic = _FIRST_TO_EDIT if editing else (*_FIRST_TO_GENERATE, text_provider)
    for provider in (agent.image_provider, *automatic, *connections):
        if connection := connections.get(provider or ""):
            able = [model for model in connection.current_image_models if model.edits_here or not editing]
            saved = [model for model in able if (provider, model.id) == (agent.image_provider, agent.image_model)]
            if able:
                return ImageRoute(connection, (saved or able)[0])
    return None
