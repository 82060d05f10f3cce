"""Chats and messages, as clients see them and as they are stored."""

import textwrap
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from parley.backends.records import Record, chat_partition
from parley.backends.table import Key
from parley.core import clock, limits
from parley.core.events import Attachment
from parley.core.ids import Place, token_of
from parley.core.schemas import Input, Json, Name, Schema

Role = Literal["user", "assistant"]
Source = Literal["text_input", "text_output", "scheduled", "run_update", "subagent_task", "subagent_output"]
Channel = Literal["web_chat", "sms", "whatsapp", "voice"]
Title = Annotated[str, StringConstraints(strip_whitespace=True, max_length=limits.NAME_CHARACTERS)]
Label = Annotated[str, StringConstraints(min_length=1, max_length=1000)]
Shelf = Literal["listed", "archived", "unlisted"]

_TITLE_WIDTH = 60
_PINNED = "pinned#"
"""Sorts after every time."""


class Chat(Schema):
    id: str
    title: str = ""
    agent_id: str
    provider: str | None = None
    model: str | None = None
    channel: Channel
    created_at: datetime
    updated_at: datetime = Field(description="When the last message arrived.")
    message_count: int = 0
    active_run_id: str | None = Field(default=None, description="The unfinished run.")
    parent_chat_id: str | None = Field(default=None, description="Set on a child's chat, which is not listed.")
    label: str | None = Field(default=None, description="A client's own note, such as the folder of `parley chat`.")
    pinned: bool = Field(default=False, description="It is listed before the others.")
    archived: bool = Field(default=False, description="It is listed only with `archived=true`.")
    summarized_through: int = Field(default=0, description="The number of the last message that a summary covers.")


class ChatUpdate(Input):
    title: Title = ""
    agent_id: Name = "default"
    provider: Name | None = None
    model: Name | None = None
    pinned: bool = False
    archived: bool = False


class NewChat(Input):
    title: Title | None = None
    agent_id: Name | None = None
    provider: Name | None = None
    model: Name | None = None
    channel: Channel = Field(default="web_chat", description="Chooses the response profile.")
    label: Label | None = None


class Message(Schema):
    id: str
    role: Role
    text: str
    source: Source
    interrupted: bool = Field(default=False, description="The reply was cut short by a failure, cancel or crash.")
    run_id: str | None = None
    created_at: datetime
    attachments: list[Attachment] = Field(default_factory=list)
    artifacts: list[Json] = Field(default_factory=list)
    decision: Json | None = Field(default=None, description="A choice that a remote agent asks for, or its answer.")


class MessageRecord(Message, Record):
    owner: str

    @staticmethod
    def key_of(owner: str, chat_id: str, number: int | None = None) -> Key:
        return Key(chat_partition(owner, chat_id), "MSG#" if number is None else f"MSG#{number:010}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, *Place.of(self.id, "msg"))


class ChatRecord(Chat, Record):
    owner: str
    run_count: int = 0
    deleted: bool = False
    passing_run_ids: list[str] = Field(default_factory=list)
    """Background runs that began while every earlier one was waiting for an approval."""
    queue: list[str] = Field(default_factory=list)
    """The names of due items that are waiting for the chat."""
    last_generated: Attachment | None = None
    tools_last_used: dict[str, datetime] = Field(default_factory=dict)

    @staticmethod
    def key_of(owner: str, chat_id: str) -> Key:
        return Key(chat_partition(owner, chat_id), "CHAT")

    @staticmethod
    def list_of(owner: str, shelf: Shelf = "listed") -> str:
        return f"CHATS#{owner}" if shelf == "listed" else f"CHATS#{owner}#{shelf}"

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.id)

    def index_key(self) -> Key | None:
        if self.deleted:
            return None
        if self.parent_chat_id:  # In no order, so that its turns never move the entry.
            return Key(self.list_of(self.owner, "unlisted"), token_of(self.id))
        order = f"{_PINNED if self.pinned else ''}{clock.sortable(self.updated_at)}#{token_of(self.id)}"
        return Key(self.list_of(self.owner, "archived" if self.archived else "listed"), order)

    def stored_json(self) -> bytes:
        """Every turn writes the chat twice, so what is unset takes no room."""
        return self.__pydantic_serializer__.to_json(self, exclude_defaults=True)

    def append(
        self, role: Role, source: Source, text: str, run_id: str | None, attachments: Sequence[Attachment] = ()
    ) -> MessageRecord:
        """Number the next message. Commit it with this chat, whose version keeps two writers off one number."""
        self.message_count += 1
        self.updated_at = clock.now()
        if role == "user":
            self.name_after(text)
        self.note_generated(attachments)
        return MessageRecord(
            id=Place(self.id, self.message_count).id("msg"),
            owner=self.owner,
            role=role,
            source=source,
            text=text,
            run_id=run_id,
            attachments=list(attachments),
            created_at=self.updated_at,
        )

    def note_generated(self, attachments: Sequence[Attachment]) -> None:
        """So that "make it blue" finds its image."""
        self.last_generated = next((each for each in reversed(attachments) if each.generated), self.last_generated)

    def name_after(self, text: str) -> None:
        self.title = self.title or _title_from(text) or "Images"

    def claim(self) -> str:
        """Number the next run, and give it the chat."""
        self.run_count += 1
        run_id = Place(self.id, self.run_count).id("run")
        if self.active_run_id:
            self.passing_run_ids.append(run_id)
        else:
            self.active_run_id = run_id
        return run_id

    def release(self, run_id: str) -> None:
        others = [each for each in self.unfinished_runs if each != run_id]
        self.active_run_id, self.passing_run_ids = next(iter(others), None), others[1:]

    @property
    def unfinished_runs(self) -> list[str]:
        return [self.active_run_id, *self.passing_run_ids] if self.active_run_id else []


def _title_from(text: str) -> str:
    opening = " ".join(text.lstrip()[: 4 * _TITLE_WIDTH].split())
    return opening if len(opening) <= _TITLE_WIDTH else textwrap.wrap(opening, _TITLE_WIDTH - 1)[0] + "…"
