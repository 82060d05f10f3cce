"""A connection is one provider as someone has set it up: its address, its models and its key."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from parley.accounts.vault import Sealed
from parley.backends.records import Record, user_partition
from parley.backends.table import Key
from parley.core.schemas import Input, Name, Schema
from parley.providers.catalog import ImageModel, ModelCard, Transcriber, Vendor, Wire
from parley.usage.ledger import Payer

COMPATIBLE = "openai_compatible"
STARTER = "starter"

Origin = Literal["own", "environment", "shared", "starter"]


class CustomModel(Input):
    """A model on an OpenAI-compatible server. Prices are US dollars per million tokens."""

    id: Name
    context_length: int | None = Field(default=None, ge=512, le=10**8)
    input_price: float | None = Field(default=None, ge=0, le=10**4)
    cached_price: float | None = Field(default=None, ge=0, le=10**4)
    output_price: float | None = Field(default=None, ge=0, le=10**4)
    reasoning: bool = Field(default=False, description="Leaves room in the output cap for thinking.")
    tool_calling: bool = True
    image_input: bool = False


class SavedConnection(Schema):
    api_key: Sealed | None = None
    base_url: str | None = None
    models: list[CustomModel] = Field(default_factory=list)
    transcription_model: str | None = None


class SavedConnections(Record):
    """All that one user, or the deployment, has saved. It is one item, because every turn reads all of it."""

    owner: str
    by_provider: dict[str, SavedConnection] = Field(default_factory=dict)

    @staticmethod
    def key_of(owner: str) -> Key:
        return Key(user_partition(owner), "PROVIDERS")

    def table_key(self) -> Key:
        return self.key_of(self.owner)


@dataclass(frozen=True)
class Connection:
    id: str
    name: str
    origin: Origin
    wire: Wire
    url: str
    vouched: bool
    """The URL is the deployment's own, and not one that a user gave."""
    models: Mapping[str, ModelCard]
    vendor: Vendor | None = None
    transcriber: Transcriber | None = None
    api_key: Sealed | str | None = field(default=None, repr=False)
    key_owner: str = ""

    @classmethod
    def to_vendor(
        cls, provider: str, vendor: Vendor, origin: Origin, api_key: Sealed | str | None, key_owner: str = ""
    ) -> "Connection":
        return cls(
            id=provider,
            name=vendor.name,
            origin=origin,
            wire=vendor.wire,
            url=vendor.url,
            vouched=True,
            models=vendor.models,
            vendor=vendor,
            transcriber=vendor.transcriber,
            api_key=api_key,
            key_owner=key_owner,
        )

    @classmethod
    def to_server(
        cls,
        provider: str,
        url: str,
        models: Iterable[ModelCard],
        origin: Origin,
        api_key: Sealed | str | None = None,
        key_owner: str = "",
        transcription_model: str | None = None,
    ) -> "Connection":
        return cls(
            id=provider,
            name={COMPATIBLE: "OpenAI-compatible server", STARTER: "Starter model"}.get(provider, provider),
            origin=origin,
            wire="chat_completions",
            url=url,
            vouched=origin in ("environment", "starter"),
            models={card.id: card for card in models},
            transcriber=Transcriber(model=transcription_model) if transcription_model else None,
            api_key=api_key,
            key_owner=key_owner,
        )

    def payer(self, owner: str, key_id: str | None) -> Payer:
        return Payer(owner, key_id, self.origin == "shared")

    def address(self, path: str) -> str:
        return self.url.rstrip("/") + path

    @property
    def embedding_models(self) -> Mapping[str, ModelCard]:
        return self.vendor.embedding_models if self.vendor else {}

    @property
    def current_image_models(self) -> list[ImageModel]:
        return [model for model in self.vendor.image_models.values() if not model.retired] if self.vendor else []

    @property
    def edits_images(self) -> bool:
        return any(model.edits_here for model in self.current_image_models)

    @property
    def image_reader(self) -> ModelCard | None:
        """The model that answers an image when a text-only one of the vendor's was chosen."""
        card = self.models.get(self.vendor.image_input_model or "") if self.vendor else None
        return card if card and not card.retired else None

    @property
    def current_models(self) -> list[ModelCard]:
        return [card for card in self.models.values() if not card.retired]

    @property
    def default_model(self) -> ModelCard | None:
        """A retired model is never a default."""
        preferred = self.models.get(self.vendor.default_model) if self.vendor else None
        return preferred if preferred and not preferred.retired else next(iter(self.current_models), None)


@dataclass
class Ambient:
    """Connections that the process was started with. They are never stored."""

    owner: str | None = None
    of_owner: list[Connection] = field(default_factory=list)
    starter: Connection | None = None


def key_purpose(provider: str) -> str:
    return f"provider {provider}"
