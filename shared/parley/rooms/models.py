"""Rooms and what they hold, as clients send and see them."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from parley.core.grants import ToolName
from parley.core.schemas import Input, Name, Page, Schema
from parley.rooms import limits
from parley.rooms.people import ParticipantType, Person
from parley.turns.message import Text

Kind = Literal["dm", "channel"]
Handle = Annotated[str, StringConstraints(pattern=r"^\w([\w-]{0,30}\w)?$")]
FileName = Annotated[str, StringConstraints(min_length=1, max_length=limits.FILE_NAME_CHARACTERS)]
_Distinct = AfterValidator(lambda names: list(dict.fromkeys(names)))


class NewRoom(Input):
    kind: Kind
    member_ids: Annotated[list[Name], Field(max_length=limits.MEMBERS_PER_CHANNEL), _Distinct] = Field(
        default_factory=list, description="The other people."
    )
    name: Name | None = Field(default=None, description="A channel's. A DM is named after the other person.")


class RoomUpdate(Input):
    name: Name


class ReadMark(Input):
    seq: int = Field(ge=0, description="The last message that you have seen.")


class Preview(Schema):
    seq: int
    sender_id: str
    sender_type: ParticipantType
    sender_name: str
    text: str = Field(description="The start of the text, or else the files' names.")
    created_at: datetime


class Room(Schema):
    id: str
    kind: Kind
    name: str
    creator_id: str | None = Field(description="Who manages a channel.")
    peer: Person | None = Field(description="The other person in a DM.")
    member_count: int
    last_message: Preview | None
    unread: int
    created_at: datetime
    updated_at: datetime = Field(description="When the last message arrived.")


class NewRoomFile(Input):
    name: FileName


class RoomFile(Schema):
    id: str
    name: str
    byte_size: int
    uploader_id: str
    created_at: datetime


class NewRoomMessage(Input):
    client_message_id: Name = Field(description="Makes sending again safe. Unique to you within the room.")
    text: Text = ""
    file_ids: Annotated[list[Name], Field(max_length=limits.FILES_PER_MESSAGE), _Distinct] = Field(
        default_factory=list, description="Files that you uploaded to this room."
    )

    @model_validator(mode="before")
    @classmethod
    def _ignore_claims_of_identity(cls, body: object) -> object:
        """The token alone says who is sending."""
        return (
            {key: value for key, value in body.items() if not key.startswith("sender")}
            if isinstance(body, dict)
            else body
        )

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.text.strip() or self.file_ids):
            raise ValueError("give some text, or file_ids")
        return self


class RoomMessage(Schema):
    id: str
    seq: int = Field(description="Counts from 1 in commit order, with no gaps.")
    sender_id: str
    sender_type: ParticipantType = "user"
    sender_name: str = ""
    client_message_id: str | None = None
    text: str
    files: list[RoomFile] = Field(default_factory=list)
    mentions: list[str] = Field(default_factory=list, description="The agents that will each answer it.")
    reply_to: int | None = Field(default=None, description="The `seq` of the mention that an agent is answering.")
    created_at: datetime


class RoomMessages(Page[RoomMessage]):
    poll_after_seconds: float = Field(description="How long to leave before asking for what comes after these.")


class NewRoomAgent(Input):
    agent_id: Name = Field(description="One of your own agents.")
    handle: Handle | None = Field(default=None, description="What follows `@`. By default it is made from the name.")
    tools: Annotated[list[ToolName], Field(max_length=limits.TOOLS_PER_AGENT), _Distinct] = Field(
        default_factory=list, description="All that it may use here. Every member can make it use them."
    )


class RoomAgent(Schema):
    participant_type: Literal["agent"] = "agent"
    id: str
    handle: str
    owner_id: str
    tools: list[str]
