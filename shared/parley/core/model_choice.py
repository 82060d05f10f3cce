"""The provider and model that a chat or an agent asks for."""

from collections.abc import Awaitable, Callable
from typing import Protocol


class ModelChoice(Protocol):
    provider: str | None
    model: str | None


CheckChoice = Callable[[str, ModelChoice], Awaitable[None]]
"""Refuses a choice that its owner could never use. Providers sit above chats and agents, so this is handed in."""


def revise(choice: ModelChoice, fields_sent: set[str]) -> bool:
    """After an update, drop a model that belonged to the former provider. Says whether the choice was touched."""
    if "provider" in fields_sent and "model" not in fields_sent:
        choice.model = None
    return not fields_sent.isdisjoint({"provider", "model"})
