"""Sessions as they are listed, opened and polled."""

import asyncio
from datetime import datetime
from typing import Literal

from pydantic import Field

from parley.backends.store import Store
from parley.chats.models import Chat, Message
from parley.chats.service import Chats
from parley.compat.sessions.assistance import StoredSummary, Summary
from parley.compat.sessions.quality import worth_listing
from parley.core.events import Event, Usage
from parley.core.ids import Place
from parley.core.schemas import Page, Schema
from parley.runs.log import Cursor, entries_after, text_of
from parley.runs.models import Run, Status
from parley.turns.engine import Engine

_RUN_SPAN = 10**9
"""A `seq` is its run's number times this, plus how much of that run's output there is, so it only ever rises."""
_TAIL_CHARACTERS = 4000
_MOST_HYDRATED = 2000
_COMPARED_MESSAGES = 40


class Session(Schema):
    id: str
    title: str
    source: Literal["chat", "tui"] = Field(description="`tui` is a chat that `parley chat` made.")
    root: str | None = Field(description="The folder that `parley chat` was in.")
    agent_id: str
    model: str | None
    message_count: int
    created_at: datetime
    updated_at: datetime
    summary: Summary | None = None


class InFlight(Schema):
    run_id: str
    status: Status
    seq: int
    partial_output: str = Field(description="The last 4,000 characters of it.")


class OpenedSession(Session):
    messages: list[Message] = Field(description="Oldest first: all of them, or the last 2,000.")
    usage: Usage = Field(description="Of those messages' runs.")
    in_flight: InFlight | None


class Delta(Schema):
    seq: int
    event: Event


class SessionStatus(Schema):
    status: Status | Literal["idle"] = Field(description="Of the latest run.")
    run_id: str | None = None
    seq: int = Field(description="Send it as `since` next time.")
    deltas: list[Delta]


class SessionViews:
    def __init__(self, store: Store, chats: Chats, engine: Engine) -> None:
        self._store, self._chats, self._engine = store, chats, engine

    async def page(self, owner: str, root: str | None, tui: bool, limit: int, cursor: str | None) -> Page[Session]:
        """The filters work within a page, which may thus be short and still have a next one."""
        page = await self._chats.page(owner, limit, cursor)
        typed = [chat for chat in page.items if tui and chat.label and (root is None or _same_folder(chat.label, root))]
        transcripts = await asyncio.gather(*(self._chats.recent(owner, chat.id, _COMPARED_MESSAGES) for chat in typed))
        worthy = worth_listing({chat.id: messages for chat, messages in zip(typed, transcripts, strict=True)})
        listed = [chat for chat in page.items if not chat.label or chat.id in worthy]
        summaries = await self._store.get_many(*((StoredSummary, StoredSummary.key_of(owner, c.id)) for c in listed))
        return Page(items=list(map(_session, listed, summaries)), next_cursor=page.next_cursor)

    async def open(self, owner: str, chat: Chat) -> OpenedSession:
        run_id = chat.active_run_id
        messages, runs, summary, rows = await asyncio.gather(
            self._chats.recent(owner, chat.id, _MOST_HYDRATED, through=chat.message_count),
            self._engine.runs.latest(owner, chat.id, _MOST_HYDRATED),
            self._store.get(StoredSummary, StoredSummary.key_of(owner, chat.id)),
            self._engine.runs.rows(owner, run_id) if run_id else asyncio.sleep(0, []),
        )
        in_flight, shown = None, {message.run_id for message in messages}
        if run := next((run for run in runs if run.id == run_id and rows), None):
            tail = text_of(rows)[-_TAIL_CHARACTERS:]
            in_flight = InFlight(run_id=run.id, status=run.status, seq=_seq(run, rows[-1].end), partial_output=tail)
        usage = sum((run.usage for run in runs if run.id in shown), Usage())
        return OpenedSession(**dict(_session(chat, summary)), messages=list(messages), usage=usage, in_flight=in_flight)

    async def status(self, owner: str, chat: Chat, since: int) -> SessionStatus:
        """From what is saved, so it is at most a second behind a stream, and nothing in it is ever taken back."""
        if chat.active_run_id:
            await self._engine.supervisor.settle(owner, chat.active_run_id)
        run = next(iter(await self._engine.runs.latest(owner, chat.id, 1)), None)
        if run is None:
            return SessionStatus(status="idle", seq=0, deltas=[])
        rows, seen = await self._engine.runs.rows(owner, run.id), max(0, since - _seq(run, 0))
        entries = (entry for row in rows for entry in entries_after(Cursor(row.number, row.generation, seen), [row]))
        deltas = [Delta(seq=_seq(run, cursor.offset), event=event) for cursor, event in entries]
        return SessionStatus(
            status=run.status, run_id=run.id, seq=_seq(run, rows[-1].end if rows else 0), deltas=deltas
        )


def _seq(run: Run, offset: int) -> int:
    return Place.of(run.id, "run").number * _RUN_SPAN + offset


def _same_folder(label: str, root: str) -> bool:
    return label.rstrip("/\\") == root.rstrip("/\\")


def _session(chat: Chat, summary: Summary | None) -> Session:
    shared = {name: getattr(chat, name) for name in Session.model_fields.keys() & Chat.model_fields.keys()}
    return Session(**shared, source="tui" if chat.label else "chat", root=chat.label, summary=summary)
