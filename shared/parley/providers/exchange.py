"""One request to a model and its reply, in terms that belong to neither wire protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from msgspec import json

from parley.core.events import Usage
from parley.core.schemas import Json
from parley.providers.catalog import ModelCard

REASONING_ROOM = 16_384
"""Tokens added to the output cap of a model that thinks, because providers count its thinking against that cap."""

IMAGE_TOKENS = 1500
"""A rough figure. Providers differ, and scale images down in their own ways."""

Pace = Literal["interactive", "deliberate", "fast"]
"""Someone is waiting; nobody is; or the model has already thought once and said nothing."""


class Utterance(NamedTuple):
    role: Literal["user", "assistant"]
    text: str
    images: Sequence[str] = ()
    """Data URLs."""


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Json


@dataclass
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which need not be JSON."""


@dataclass
class EarlierRound:
    """A round of this turn in which the model called tools."""

    replay: list[Json]
    results: dict[str, str] = field(default_factory=dict)
    """By call id."""


@dataclass
class ModelRequest:
    instructions: Sequence[str]
    """The stable ones first, so that a provider can cache them."""
    conversation: Sequence[Utterance]
    visible_tokens: int
    pace: Pace = "interactive"
    temperature: float | None = None
    tools: Sequence[ToolSpec] = ()
    earlier_rounds: Sequence[EarlierRound] = ()

    def estimated_tokens(self) -> int:
        texts = [utterance.text for utterance in self.conversation]
        written = json.encode([self.instructions, texts, self.tools, self.earlier_rounds]).decode()
        return estimate_tokens(written) + IMAGE_TOKENS * sum(len(utterance.images) for utterance in self.conversation)

    def thinks(self, model: ModelCard) -> bool:
        if model.thinking_switch:
            return self.pace == "deliberate"
        return model.reasoning or self.pace == "fast"

    def output_cap(self, model: ModelCard) -> int:
        cap = self.visible_tokens + (REASONING_ROOM if self.thinks(model) else 0)
        return min(cap, model.context_length // 2) if model.context_length else cap

    def effort(self, model: ModelCard) -> str | None:
        if self.pace == "fast":
            return model.fast_effort
        return model.effort_with_tools if self.tools else None

    def temperature_for(self, model: ModelCard) -> float | None:
        """The models that are given an effort refuse a temperature beside it."""
        return self.temperature if model.takes_temperature and self.effort(model) is None else None


class TokenCount(NamedTuple):
    read: int
    written: int
    cached: int = 0
    cache_written: int = 0

    def priced(self, model: ModelCard, *, estimated: bool = False) -> Usage:
        return Usage(
            input_tokens=self.read,
            output_tokens=self.written,
            cached_tokens=self.cached,
            cost_micros=model.cost_micros(**self._asdict()),
            estimated=estimated,
        )


@dataclass
class ModelReply:
    """Filled in as the stream arrives, so it also says how far a broken one got."""

    parts: list[str] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    replay: list[Json] = field(default_factory=list)
    """What the provider needs back in this turn's next round. It may hold reasoning, so it is never logged."""
    reasoned: bool = False
    tokens: TokenCount | None = None
    served_model: str | None = None
    ending: Literal["complete", "output_limit", "content_filtered"] | None = None

    @property
    def text(self) -> str:
        return "".join(self.parts)

    @property
    def begun(self) -> bool:
        return bool(self.parts or self.reasoned or self.tool_calls)

    @property
    def empty(self) -> bool:
        return not (self.tool_calls or self.text.strip())


class StreamReader(Protocol):
    reply: ModelReply

    def read(self, frames: list[bytes]) -> None:
        """Add these events' data to `reply`. Raises `ModelFailure` at an error frame."""

    def close(self) -> None:
        """The stream has ended, well or badly: release what was held back."""


def estimate_tokens(text: str) -> int:
    """On the high side for prose, and near enough for code and for scripts that take several bytes a character."""
    return len(text.encode()) // 3 + 4
