"""Runs that Parley starts about a chat. Each has an unlisted chat of its own, which ends with it."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal, get_args

from parley.backends.due import Due
from parley.backends.records import Record, chat_partition
from parley.backends.store import Change, Store
from parley.backends.table import Key
from parley.chats.models import ChatRecord
from parley.core import clock
from parley.core.errors import NotFound, WrongState
from parley.core.ids import new_id
from parley.core.schemas import Json
from parley.runs.models import Brief, RunRecord, ToolPolicy
from parley.turns.context import Context
from parley.turns.deletion import PURGE_CHAT
from parley.turns.ending import Ending
from parley.turns.engine import Engine
from parley.turns.launch import Opening
from parley.usage.rate_limit import RateLimit

AsideKind = Literal["compaction", "analysis"]

_DEADLINE_SECONDS = 600


class Aside(Record):
    """It exists while the run does, so a chat has one of each kind at a time."""

    owner: str
    chat_id: str
    kind: AsideKind
    own_chat_id: str
    job: Json
    """What its ending needs to know."""

    @staticmethod
    def key_of(owner: str, chat_id: str, kind: AsideKind) -> Key:
        return Key(chat_partition(owner, chat_id), f"ASIDE#{kind}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.chat_id, self.kind)


def model_for(context: Context, cause: RunRecord) -> tuple[str | None, str | None]:
    """A turn that named its own model may have done so to keep the chat from the usual provider."""
    return next(
        filter(any, ((each.provider, each.model) for each in (cause.tuning, context.chat, context.agent) if each)),
        (None, None),
    )


class Asides:
    def __init__(self, store: Store, engine: Engine) -> None:
        self._store, self._engine = store, engine

    async def start(
        self,
        kind: AsideKind,
        context: Context,
        cause: RunRecord,
        *changes: Change,
        instructions: str,
        material: str,
        job: Json,
        limit: RateLimit,
    ) -> None:
        """Ask a model, with no tools. Raises `Conflict` if the chat has changed or has such a run."""
        if context.agent.kind == "remote":
            raise WrongState("The chat has since been given to a remote agent.")
        about, now, (provider, model) = context.chat, clock.now(), model_for(context, cause)
        chat = ChatRecord(
            id=new_id("chat"),
            owner=about.owner,
            parent_chat_id=about.id,
            title=kind,
            agent_id=about.agent_id,
            provider=provider,
            model=model,
            channel="web_chat",
            created_at=now,
            updated_at=now,
        )
        run_id = chat.claim()
        message = chat.append("user", "subagent_task", material, run_id)
        aside = Aside(owner=about.owner, chat_id=about.id, kind=kind, own_chat_id=chat.id, job=job)
        brief = Brief(instructions=instructions, rounds=0, deadline=clock.after(_DEADLINE_SECONDS))
        opening = Opening(limit, kind=kind, brief=brief, key_id=cause.key_id, narrow=lambda _: ToolPolicy())
        # The check keeps a chat that has just been deleted from leaving a run that its purge never saw.
        opening.changes = [message, aside, about.unchanged(), *changes]
        await self._engine.launcher.launch(run_id, replace(context, chat=chat, history=[message]), opening)

    async def close(self, ending: Ending, kind: AsideKind) -> tuple[Aside, ChatRecord] | None:
        """Leave nothing of the run but its usage. Gives its job and the chat that it was about, if that is still there.

        The caller commits or checks that chat, so that nothing is written into one that is being purged.
        """
        own, owner, chat_id = ending.chat, ending.chat.owner, ending.chat.parent_chat_id or ""
        ending.text, own.deleted = "", True
        ending.changes.append(Due(kind=PURGE_CHAT, owner=owner, target=own.id, at=clock.now()))
        aside, about = await self._store.get_many(
            (Aside, Aside.key_of(owner, chat_id, kind)), (ChatRecord, ChatRecord.key_of(owner, chat_id))
        )
        if aside is None or about is None or about.deleted:
            return None
        ending.changes.append(aside.removal())
        return aside, about

    async def delete_for_chat(self, owner: str, chat_id: str) -> None:
        keys = [(Aside, Aside.key_of(owner, chat_id, kind)) for kind in get_args(AsideKind)]
        for aside in filter(None, await self._store.get_many(*keys)):
            with suppress(NotFound):
                await self._engine.deleter.delete(owner, aside.own_chat_id)
