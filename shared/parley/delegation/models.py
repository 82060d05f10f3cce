"""What a parent chat knows of each child run."""

from datetime import datetime

from pydantic import Field

from parley.backends.records import Record, chat_partition, user_partition
from parley.backends.table import Add, Key
from parley.core.events import ApprovalRequested
from parley.core.ids import Place
from parley.core.schemas import Problem, Schema
from parley.runs.models import Status

DELEGATE = "delegate_agent_task"


class Child(Schema):
    parent_run_id: str
    child_run_id: str
    child_chat_id: str
    model: str
    task: str = Field(description="The start of it. The child's chat has it all.")
    status: Status = "queued"
    tools: list[str] = Field(default_factory=list, description="The last tools that it called.")
    approval: ApprovalRequested | None = None
    error: Problem | None = None
    message_id: str | None = Field(default=None, description="Its result or notice, once that is in the parent chat.")
    created_at: datetime


class ChildRecord(Child, Record):
    """It lives in the parent's partition, so one query lists a chat's children."""

    owner: str
    ended: bool = False
    reply_id: str | None = None
    delivered: bool = False

    @staticmethod
    def key_of(owner: str, parent_run_id: str, child_run_id: str) -> Key:
        parent = Place.of(parent_run_id, "run")
        return Key(chat_partition(owner, parent.chat_id), f"CHILD#{parent.number:010}#{child_run_id}")

    @staticmethod
    def prefix_of(owner: str, chat_id: str) -> Key:
        return Key(chat_partition(owner, chat_id), "CHILD#")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.parent_run_id, self.child_run_id)


def count_active(owner: str, change: int, at_most: int | None = None) -> Add:
    return Add(Key(user_partition(owner), "ACTIVE_CHILDREN"), {"count": change}, at_most)
