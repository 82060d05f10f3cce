"""A note of each run that failed or had a tool call fail, so that they can be listed across an owner's chats."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from parley.backends.records import Record, chat_partition
from parley.backends.store import Store
from parley.backends.table import Key
from parley.chats.models import ChatRecord
from parley.core import clock
from parley.core.events import ToolCallFailed
from parley.core.ids import Place
from parley.core.schemas import Page, Problem, Schema
from parley.knowledge.scope import OWNERS_OWN
from parley.turns.call_plan import DECLINED
from parley.turns.ending import Ending

KEPT_DAYS = 90
_NOTED = {*OWNERS_OWN, "remote", "image"}
_TOOLS_NOTED = 5


class Analysis(Schema):
    status: Literal["queued", "running", "done", "failed", "skipped"]
    note: str = Field(default="", description="What the model found, or why it was not asked or did not answer.")
    lesson_id: str | None = None


class Failure(Schema):
    run_id: str
    chat_id: str
    chat_title: str = ""
    message_id: str | None = None
    model: str | None = None
    error: Problem | None = Field(default=None, description="Null if the run went on after its tools had failed.")
    failed_tools: list[str] = Field(default_factory=list)
    analysis: Analysis | None = None
    created_at: datetime


class FailureRecord(Failure, Record):
    """It lives in its chat's partition, and so goes with the chat."""

    owner: str

    @staticmethod
    def key_of(owner: str, run_id: str) -> Key:
        place = Place.of(run_id, "run")
        return Key(chat_partition(owner, place.chat_id), f"FAILURE#{place.number:010}")

    @staticmethod
    def list_of(owner: str) -> str:
        return f"FAILURES#{owner}"

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.run_id)

    def index_key(self) -> Key:
        return Key(self.list_of(self.owner), f"{clock.sortable(self.created_at)}#{self.run_id}")

    def expiry(self) -> datetime:
        return self.created_at + timedelta(days=KEPT_DAYS)


def failure_in(ending: Ending) -> FailureRecord | None:
    run, results = ending.run, ending.calls.results.values()
    tools = {each.name for each in results if isinstance(each, ToolCallFailed) and each.error.code != DECLINED}
    if run.kind not in _NOTED or not (run.error or tools):
        return None
    return FailureRecord(
        owner=run.owner,
        run_id=run.id,
        chat_id=run.chat_id,
        message_id=run.message_id,
        model=run.model,
        error=Problem(code=run.error.code, message=run.error.message) if run.error else None,
        failed_tools=sorted(tools)[:_TOOLS_NOTED],
        created_at=clock.now(),
    )


async def list_failures(store: Store, owner: str, limit: int, cursor: str | None) -> Page[Failure]:
    """Newest first."""
    page = await store.index_page(FailureRecord, FailureRecord.list_of(owner), limit, cursor, descending=True)
    found = await store.get_many(*((ChatRecord, ChatRecord.key_of(owner, each.chat_id)) for each in page.items))
    titles = {chat.id: chat.title for chat in found if chat and not chat.deleted}
    page.items = [
        failure.model_copy(update={"chat_title": titles[failure.chat_id]})
        for failure in page.items
        if failure.chat_id in titles and failure.expiry() > clock.now()
    ]
    return page
