"""Vendors and models are data: what each can do, what it costs, and how it wants to be asked."""

import tomllib
from datetime import date
from importlib.resources import files
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from parley.core import clock
from parley.core.errors import SetupError
from parley.core.schemas import Json, Schema
from parley.core.settings import Settings

Wire = Literal["responses", "chat_completions"]


class Retiring(Schema):
    retires_on: date | None = None

    @property
    def retired(self) -> bool:
        return self.retires_on is not None and self.retires_on <= clock.now().date()


class Model(Retiring):
    """What clients are told of a model. Prices are US dollars per million tokens."""

    id: str
    description: str = ""
    image_input: bool = False
    tool_calling: bool = True
    browser_use: bool = False
    reasoning: bool = False
    context_length: int | None = None
    input_price: float | None = None
    cached_price: float | None = None
    output_price: float | None = None


class LongContext(Schema):
    above: int
    input_factor: float
    output_factor: float


class ModelCard(Model):
    model_config = ConfigDict(extra="forbid")

    cache_write_price: float | None = None
    long_context: LongContext | None = None
    takes_temperature: bool = True
    effort_with_tools: str | None = None
    fast_effort: str | None = None
    thinking_switch: Literal["template", "template_and_tag"] | None = None

    @property
    def priced(self) -> bool:
        return bool(self.input_price or self.output_price)

    def cost_micros(self, *, read: int, cached: int, cache_written: int, written: int) -> int:
        """`read` includes the cached and cache-written tokens. Dollars per million are micro-dollars each."""
        plain = self.input_price or 0
        reading = (
            (read - cached - cache_written) * plain
            + cached * (plain if self.cached_price is None else self.cached_price)
            + cache_written * (self.cache_write_price or plain)
        )
        writing = written * (self.output_price or 0)
        if self.long_context and read > self.long_context.above:
            return round(reading * self.long_context.input_factor + writing * self.long_context.output_factor)
        return round(reading + writing)


class ImageModel(Retiring):
    """Prices are US dollars, per image or per million tokens."""

    model_config = ConfigDict(extra="forbid")

    id: str
    api: Literal["openai", "xai", "nvidia"]
    description: str = ""
    documentation_url: str | None = None
    edits: bool = Field(default=False, description="The model can edit, wherever it is run.")
    edits_here: bool = Field(default=False, description="This provider lets it edit your own images.")
    price_per_image: float | None = None
    input_price: float | None = None
    image_input_price: float | None = None
    output_price: float | None = None


class Transcriber(Schema):
    model: str
    language_field: str = "language"
    price_per_minute: float = 0


class Vendor(Schema):
    model_config = ConfigDict(extra="forbid")

    name: str
    wire: Wire
    url: str
    default_model: str
    subagent_model: str | None = None
    image_input_model: str | None = None
    """Answers in place of a text-only model, when the message has images."""
    image_url: str | None = None
    transcriber: Transcriber | None = None
    models: dict[str, ModelCard] = Field(default_factory=dict)
    embedding_models: dict[str, ModelCard] = Field(default_factory=dict)
    image_models: dict[str, ImageModel] = Field(default_factory=dict)


def load_catalog(settings: Settings) -> dict[str, Vendor]:
    """The built-in catalog, with the deployment's file and URLs laid over it."""
    try:
        entries = tomllib.loads(files(__package__).joinpath("catalog.toml").read_text("utf-8"))
        if settings.catalog:
            entries = _merged(entries, tomllib.loads(settings.catalog.read_text("utf-8-sig")))
        urls = {"openai": settings.openai_url, "xai": settings.xai_url, "nvidia": settings.nvidia_url}
        entries = _merged(entries, {vendor: {"url": url, "image_url": None} for vendor, url in urls.items() if url})
        return {vendor: _vendor(entry) for vendor, entry in entries.items()}
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        raise SetupError(f"PARLEY_CATALOG: {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise SetupError(f"PARLEY_CATALOG: {settings.catalog} is not a catalog in TOML: {error}") from None


def _vendor(entry: Json) -> Vendor:
    named = {
        kind: {model: {"id": model, **card} for model, card in entry.get(kind, {}).items()}
        for kind in ("models", "embedding_models", "image_models")
    }
    return Vendor.model_validate(entry | named)


def _merged(base: Json, changes: Json) -> Json:
    return base | {
        name: _merged(base[name], value) if isinstance(value, dict) and name in base else value
        for name, value in changes.items()
    }
