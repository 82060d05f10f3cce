"""How rooms are stored. A room owns a partition, and each member holds a seat in their own."""

import hashlib
from datetime import datetime

from pydantic import Field

from parley.backends.due import Due
from parley.backends.records import DEPLOYMENT, Record, user_partition
from parley.backends.table import Key
from parley.core import clock
from parley.core.ids import token_of
from parley.rooms.models import Kind, Preview, RoomAgent, RoomFile, RoomMessage

ADMIT_MEMBERS = "admit_members"
PURGE_ROOM = "purge_room"
EXPIRE_FILE = "expire_room_file"
ANSWER_MENTION = "answer_mention"
DISMISS_AGENT = "dismiss_room_agent"

_PREVIEW_CHARACTERS = 100


def room_partition(room_id: str) -> str:
    return f"ROOM#{room_id}"


def dm_id(*pair: str) -> str:
    """Both people arrive at the same id, so only one of them can create it."""
    return f"room_{hashlib.sha256(' '.join(sorted(pair)).encode()).hexdigest()[:24]}"


class MessageRecord(RoomMessage, Record):
    room_id: str

    @staticmethod
    def key_of(room_id: str, seq: int) -> Key:
        return Key(room_partition(room_id), f"MSG#{seq:012}")

    def table_key(self) -> Key:
        return self.key_of(self.room_id, self.seq)


class Head(Record):
    """All that a list of rooms needs. It names no channel's members, so a send costs the same in any channel."""

    id: str
    kind: Kind
    name: str | None = None
    creator_id: str | None = None
    pair: list[str] = Field(default_factory=list)
    member_count: int = 0
    joining: list[str] = Field(default_factory=list)
    """Those whom the commit that made the channel had no room for."""
    last_message: Preview | None = None
    created_at: datetime

    @staticmethod
    def key_of(room_id: str) -> Key:
        return Key(room_partition(room_id), "ROOM")

    def table_key(self) -> Key:
        return self.key_of(self.id)

    @property
    def last_seq(self) -> int:
        return self.last_message.seq if self.last_message else 0

    @property
    def updated_at(self) -> datetime:
        return self.last_message.created_at if self.last_message else self.created_at

    def due(self, kind: str) -> Due:
        return Due(kind=kind, owner=DEPLOYMENT, target=self.id, at=clock.now())

    def append(self, sender: str | RoomAgent, text: str, files: list[RoomFile]) -> MessageRecord:
        """Number the next message. Commit it with this head, whose version keeps two writers off one number."""
        seq = self.last_seq + 1
        message = MessageRecord(
            id=f"post_{token_of(self.id)}_{seq}",
            room_id=self.id,
            seq=seq,
            sender_id=sender if isinstance(sender, str) else sender.id,
            text=text,
            files=files,
            created_at=clock.now(),
        )
        if isinstance(sender, RoomAgent):
            message.sender_type, message.sender_name = "agent", sender.handle
        opening = text.strip() or ", ".join(file.name for file in files)
        self.last_message = Preview(**dict(message) | {"text": " ".join(opening[:_PREVIEW_CHARACTERS].split())})
        return message


class Seat(Record):
    """Membership itself: a user is in a room for just as long as this exists."""

    user_id: str
    room_id: str
    read_seq: int
    joined_at: datetime

    @staticmethod
    def key_of(user_id: str, room_id: str) -> Key:
        return Key(user_partition(user_id), f"SEAT#{room_id}")

    @staticmethod
    def list_of(room_id: str) -> str:
        return f"MEMBERS#{room_id}"

    def table_key(self) -> Key:
        return self.key_of(self.user_id, self.room_id)

    def index_key(self) -> Key:
        return Key(self.list_of(self.room_id), f"{clock.sortable(self.joined_at)}#{self.user_id}")


class SeatCount(Record):
    user_id: str
    seats: int = 0

    @staticmethod
    def key_of(user_id: str) -> Key:
        return Key(user_partition(user_id), "SEATS")

    def table_key(self) -> Key:
        return self.key_of(self.user_id)


class SendKey(Record):
    room_id: str
    sender_id: str
    client_message_id: str
    seq: int

    @staticmethod
    def key_of(room_id: str, sender_id: str, client_message_id: str) -> Key:
        return Key(room_partition(room_id), f"SEND#{sender_id}#{client_message_id}")

    def table_key(self) -> Key:
        return self.key_of(self.room_id, self.sender_id, self.client_message_id)


class FileRecord(RoomFile, Record):
    room_id: str
    seq: int | None = None
    """Of the message that published it."""

    @staticmethod
    def key_of(room_id: str, file_id: str) -> Key:
        return Key(room_partition(room_id), f"FILE#{file_id}")

    @staticmethod
    def list_of(room_id: str) -> str:
        return f"FILES#{room_id}"

    def table_key(self) -> Key:
        return self.key_of(self.room_id, self.id)

    def index_key(self) -> Key | None:
        return Key(self.list_of(self.room_id), f"{self.seq:012}#{self.id}") if self.seq else None


class SeatedAgent(RoomAgent):
    agent_id: str
    chat_id: str
    """An unlisted chat of the owner's, which holds the agent's runs for this room."""
    key_id: str | None = None
    """The key that added it, whose spending limit holds what other members ask of it."""

    def dismissal(self) -> Due:
        return Due(kind=DISMISS_AGENT, owner=self.owner_id, target=self.chat_id, at=clock.now())


class Roster(Record):
    room_id: str
    agents: list[SeatedAgent] = Field(default_factory=list)

    @staticmethod
    def key_of(room_id: str) -> Key:
        return Key(room_partition(room_id), "AGENTS")

    def table_key(self) -> Key:
        return self.key_of(self.room_id)

    def find(self, participant_id: str) -> SeatedAgent | None:
        return next((agent for agent in self.agents if agent.id == participant_id), None)


class Mention(Record):
    """An answer that an agent owes. The commit that posts the answer removes it, so it is posted once."""

    room_id: str
    seq: int
    participant_id: str
    key_id: str | None = None
    run_id: str | None = None
    answer: str | None = None

    @property
    def name(self) -> str:
        return f"{self.room_id}/{self.seq}/{self.participant_id}"

    @staticmethod
    def key_of(name: str) -> Key:
        room_id, _, rest = name.partition("/")
        return Key(room_partition(room_id), f"MENTION#{rest}")

    def table_key(self) -> Key:
        return self.key_of(self.name)

    def due(self) -> Due:
        return Due(kind=ANSWER_MENTION, owner=DEPLOYMENT, target=self.name, at=clock.now())
