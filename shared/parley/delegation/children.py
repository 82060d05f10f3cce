"""A child's life after it has started: its end, the delivery of its result, its cancel and its deletion."""

from contextlib import suppress
from datetime import datetime

from parley.backends.due import Due
from parley.backends.store import Change, Store, retrying
from parley.backends.table import LAST, Key
from parley.chats.models import Source
from parley.chats.service import Chats
from parley.core import clock
from parley.core.errors import NotFound
from parley.core.events import SubagentCompleted
from parley.core.ids import Place
from parley.core.schemas import Page, Problem
from parley.delegation.models import DELEGATE, Child, ChildRecord, count_active
from parley.runs.models import RunRecord
from parley.turns.ending import Ending
from parley.turns.engine import Engine

DELIVER_CHILD = "deliver_child"
CANCEL_CHILDREN = "cancel_children"


class Children:
    def __init__(self, store: Store, chats: Chats, engine: Engine) -> None:
        self._store, self._chats, self._engine = store, chats, engine

    async def of_run(self, owner: str, run_id: str) -> list[ChildRecord]:
        first, last = ChildRecord.key_of(owner, run_id, ""), ChildRecord.key_of(owner, run_id, LAST)
        return await self._store.all_between(ChildRecord, first, last)

    async def page(self, owner: str, chat_id: str, limit: int, cursor: str | None) -> Page[Child]:
        """One query, and one batch for the runs that are still going, however many children there are."""
        await self._chats.get(owner, chat_id)
        page = await self._store.page(
            ChildRecord, ChildRecord.prefix_of(owner, chat_id), limit, cursor, descending=True
        )
        going = [child for child in page.items if not child.ended]
        runs = [(RunRecord, RunRecord.key_of(owner, *Place.of(child.child_run_id, "run"))) for child in going]
        for child, run in zip(going, await self._store.get_many(*runs), strict=True):
            if run:
                child.status, child.tools, child.approval = run.status, run.last_tools, run.approval
        return page

    async def ended(self, ending: Ending) -> None:
        run = ending.run
        if run.status == "cancelled" and any(call.name == DELEGATE for call in ending.calls.started.values()):
            ending.changes.append(Due(kind=CANCEL_CHILDREN, owner=run.owner, target=run.id, at=clock.now()))
        if run.kind != "child" or run.origin_id is None:
            return
        ending.source = "subagent_output"
        ending.changes.append(count_active(run.owner, -1))
        if child := await self._store.get(ChildRecord, ChildRecord.key_of(run.owner, run.origin_id, run.id)):
            child.ended, child.status, child.tools, child.reply_id = True, run.status, run.last_tools, ending.reply_id
            child.error = Problem(code=run.error.code, message=run.error.message) if run.error else None
            deliver = Due(kind=DELIVER_CHILD, owner=run.owner, target=f"{run.origin_id}/{run.id}", at=clock.now())
            ending.changes += [child, deliver]

    async def deliver(self, due: Due) -> datetime | None:
        """Posts the result once. It waits for the parent's own reply, which then comes first in the chat."""
        parent_run_id, _, child_run_id = due.target.partition("/")

        async def attempt() -> datetime | None:
            child = await self._store.get(ChildRecord, ChildRecord.key_of(due.owner, parent_run_id, child_run_id))
            if child is None or child.delivered:
                return None
            chat = await self._chats.get(due.owner, Place.of(parent_run_id, "run").chat_id)
            if later := await self._engine.queue.hold_back(chat, due, behind=parent_run_id):
                return later
            changes: list[Change] = [chat.unchanged()]
            if report := await self._report(child):
                message, changes = await self._engine.poster.post(chat, *report, child_run_id)
                child.message_id = message.id
            child.delivered = True
            event = SubagentCompleted(
                child_run_id=child_run_id, child_chat_id=child.child_chat_id, model=child.model, status=child.status
            )
            await self._engine.commit(
                child, await self._engine.runs.postscript(due.owner, parent_run_id, event), *changes
            )
            return None

        with suppress(NotFound):  # The parent chat is being deleted.
            return await retrying(attempt)
        return None

    async def cancel_of_run(self, owner: str, run_id: str) -> None:
        for child in await self.of_run(owner, run_id):
            if not child.ended:
                await self._engine.supervisor.cancel(owner, child.child_run_id)

    async def cancel_when_due(self, due: Due) -> None:
        await self.cancel_of_run(due.owner, due.target)

    async def delete_for_chat(self, owner: str, chat_id: str) -> None:
        first = ChildRecord.prefix_of(owner, chat_id)
        for child in await self._store.all_between(ChildRecord, first, Key(first.partition, first.sort + LAST)):
            with suppress(NotFound):
                await self._engine.deleter.delete(owner, child.child_chat_id)

    async def _report(self, child: ChildRecord) -> tuple[Source, str] | None:
        if child.error:
            return "run_update", f"Delegated task: “{child.task}”\n\nIt failed. {child.error.message}"
        if child.status == "succeeded" and child.reply_id:
            with suppress(NotFound):  # Its own chat has been deleted.
                return "subagent_output", (await self._chats.message(child.owner, child.reply_id)).text
        return None
