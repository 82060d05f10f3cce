"""Phones and the deployment's Twilio account, as clients see them and as they are stored."""

import hashlib
import re
from datetime import datetime
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from parley.accounts.vault import Sealed
from parley.backends.due import Due
from parley.backends.records import DEPLOYMENT, Record, user_partition
from parley.backends.table import Key
from parley.core import clock
from parley.core.schemas import Input, Schema, Secret
from parley.core.settings import Url

Medium = Literal["sms", "whatsapp"]
MEDIA: tuple[Medium, ...] = get_args(Medium)
LABELS: dict[Medium, str] = {"sms": "SMS", "whatsapp": "WhatsApp"}

ANSWER_TEXTS = "answer_texts"
SEND_TEXT = "send_text"


def _international(text: str) -> str:
    # A number copied from a phone's contacts comes with punctuation, and often with invisible direction marks.
    number = re.sub(r"\(0\)|[\s().\-\u2010-\u2015\u200e\u200f\u202a-\u202e\u2066-\u2069]", "", text)
    if not re.fullmatch(r"\+[1-9][0-9]{6,14}", number):
        raise ValueError("give the number with + and its country code, as in +1 415 555 0100")
    return number


Number = Annotated[str, StringConstraints(max_length=50), AfterValidator(_international)]


def address_of(medium: Medium, number: str) -> str:
    """As Twilio writes it."""
    return number if medium == "sms" else f"{medium}:{number}"


class TwilioSettings(Input):
    account_sid: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^AC[0-9a-fA-F]{32}$")]
    auth_token: Secret | None = Field(default=None, description="Leave it out to keep the one that is saved.")
    sms_number: Number | None = None
    whatsapp_number: Number | None = None
    public_url: Annotated[Url, StringConstraints(max_length=2000)] | None = Field(
        default=None, description="Parley's address as Twilio reaches it, if a tunnel or a proxy stands between."
    )

    @model_validator(mode="after")
    def _has_a_number(self) -> Self:
        if not (self.sms_number or self.whatsapp_number):
            raise ValueError("give sms_number, whatsapp_number or both")
        return self


class TwilioView(Schema):
    account_sid: str | None = None
    sms_number: str | None = None
    whatsapp_number: str | None = None
    public_url: str | None = None
    webhook_url: str = Field(description="Have Twilio POST incoming messages here.")


class TwilioAccount(Record):
    account_sid: str
    token: Sealed
    sms_number: str | None = None
    whatsapp_number: str | None = None
    public_url: str | None = None

    @staticmethod
    def key() -> Key:
        return Key(user_partition(DEPLOYMENT), "TWILIO")

    def table_key(self) -> Key:
        return self.key()

    def number_for(self, medium: Medium) -> str | None:
        return self.sms_number if medium == "sms" else self.whatsapp_number


class NewPhone(Input):
    number: Number


class PhoneCode(Input):
    code: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[0-9]{6}$")]


class PhoneView(Schema):
    medium: Medium
    service_number: str | None = Field(description="Parley's number. Null until an operator has set this medium up.")
    number: str | None
    status: Literal["none", "pending", "verified"]
    chat_id: str | None = Field(description="The chat that holds this phone's messages.")


class Phone(Record):
    owner: str
    medium: Medium
    number: str
    pending_until: datetime | None = None
    """Set until the number is verified."""
    code: str | None = None
    codes_sent: int = 0
    guesses: int = 0
    chat_id: str | None = None
    inbox: list[str] = Field(default_factory=list)
    """Messages that are waiting for their turn, oldest first."""

    @staticmethod
    def key_of(owner: str, medium: str) -> Key:
        return Key(user_partition(owner), f"PHONE#{medium}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.medium)

    @property
    def address(self) -> str:
        return address_of(self.medium, self.number)

    @property
    def verified(self) -> bool:
        return self.pending_until is None

    @property
    def pending(self) -> bool:
        return self.pending_until is not None and clock.now() < self.pending_until


class Line(Record):
    """Leads from an address to the user who has verified it, and to the last who asked to."""

    digest: str
    owner: str | None = None
    claimant: str | None = None

    @classmethod
    def of(cls, address: str) -> "Line":
        return cls(digest=hashlib.sha256(address.encode()).hexdigest())

    def table_key(self) -> Key:
        return Key(f"LINE#{self.digest}", "LINE")


class Receipt(Record):
    """It is kept for good, since a signed request never expires and could be replayed at any time."""

    owner: str
    message_sid: str

    def table_key(self) -> Key:
        return Key(user_partition(self.owner), f"RECEIVED#{self.message_sid}")


class Outgoing(Record):
    id: str
    owner: str
    medium: Medium
    peer: str
    """The address that wrote to Parley. Nothing that a model or a tool says can change it."""
    chat_id: str | None = None
    parts: list[str]
    """Those still to be sent."""
    tried_at: datetime | None = None
    """Set while Twilio may or may not have the first part."""
    created_at: datetime

    @staticmethod
    def key_of(owner: str, medium: str, place: str) -> Key:
        return Key(user_partition(owner), f"OUTBOX#{medium}#{place}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.medium, f"{clock.sortable(self.created_at)}#{self.id}")

    def due(self) -> Due:
        return Due(kind=SEND_TEXT, owner=self.owner, target=self.medium, at=clock.now())


class Taken(Record):
    """Twilio's ids for the last texts that it took, so that none is mistaken for a later one in the same words."""

    owner: str
    medium: Medium
    sids: list[str] = Field(default_factory=list)

    def table_key(self) -> Key:
        return Key(user_partition(self.owner), f"TAKEN#{self.medium}")
