"""Accepts a turn. One commit writes the message, the run, the idempotency key and the chat's claim."""

import hashlib
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from parley.backends.records import Record, chat_partition
from parley.backends.store import Change, Store, retrying
from parley.backends.table import Conflict, Key
from parley.chats.models import ChatRecord
from parley.core import clock, limits, telemetry
from parley.core.errors import IdempotencyConflict, RateLimited, RunInProgress, TooLarge, WrongState
from parley.core.events import RunStarted
from parley.core.ids import Place
from parley.core.schemas import Input, Name
from parley.providers.failures import ModelFailure
from parley.providers.routing import route
from parley.runs.feed import Feeds
from parley.runs.models import Driver, RunRecord
from parley.runs.store import Runs
from parley.runs.writer import LogWriter
from parley.tools.location import Location
from parley.tools.toolbox import Toolbox
from parley.turns import profiles
from parley.turns.context import Context, ContextReader
from parley.turns.drivers import Drivers
from parley.turns.scratch import Scratch, Scratchpads
from parley.turns.steps import Turn
from parley.turns.supervisor import Supervisor
from parley.usage.rate_limit import RateLimit


def _not_too_long(text: object) -> object:
    if isinstance(text, str) and len(text) > limits.MESSAGE_CHARACTERS:
        raise TooLarge(f"text: {len(text):,} characters is more than the limit of {limits.MESSAGE_CHARACTERS:,}.")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("write something to send")
    return text


class NewMessage(Input):
    text: Annotated[
        str,
        StringConstraints(max_length=limits.MESSAGE_CHARACTERS),
        BeforeValidator(_not_too_long),
        AfterValidator(_not_blank),
    ]
    client_turn_id: Name | None = Field(default=None, description="Makes sending again safe. Unique within the chat.")
    on_disconnect: Literal["cancel", "continue"] = "cancel"
    location: Location | None = Field(default=None, description="Used by this turn alone, if under 15 minutes old.")

    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:32]


class TurnKey(Record):
    owner: str
    client_turn_id: str
    digest: str
    run_id: str

    @staticmethod
    def key_of(owner: str, chat_id: str, client_turn_id: str) -> Key:
        return Key(chat_partition(owner, chat_id), f"TURN#{client_turn_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, Place.of(self.run_id, "run").chat_id, self.client_turn_id)


class Acceptor:
    def __init__(
        self,
        store: Store,
        runs: Runs,
        feeds: Feeds,
        contexts: ContextReader,
        rate_limit: RateLimit,
        supervisor: Supervisor,
        drivers: Drivers,
        toolbox: Toolbox,
        scratchpads: Scratchpads,
        lease_seconds: float,
    ) -> None:
        self._store, self._runs, self._feeds, self._contexts = store, runs, feeds, contexts
        self._rate_limit, self._supervisor, self._drivers = rate_limit, supervisor, drivers
        self._toolbox, self._scratchpads, self._lease_seconds = toolbox, scratchpads, lease_seconds

    async def send(self, owner: str, chat_id: str, new: NewMessage, *, background: bool) -> tuple[str, bool]:
        """The id of the run that answers the message, and whether this call began it."""
        wanted = [(TurnKey, TurnKey.key_of(owner, chat_id, new.client_turn_id))] if new.client_turn_id else []

        async def attempt() -> tuple[str, bool]:
            context, found = await self._contexts.read(owner, chat_id, *wanted)
            if repeated := _run_already_sent(found[0] if found else None, new):
                return repeated, False
            chat = context.chat
            if chat.active_run_id and wanted:
                # The reads are not one snapshot: the run in the way may be this very message's.
                found = await self._store.get_many(*wanted)
                if repeated := _run_already_sent(found[0], new):
                    return repeated, False
            await self._require_free(chat)
            if chat.message_count != (Place.of(context.history[-1].id, "msg").number if context.history else 0):
                raise Conflict(())  # A reply landed between the two reads, and the model must see it.
            run_id = chat.claim()
            message = chat.append("user", "text_input", new.text, run_id)
            context.history.append(message)
            changes: list[Change] = [message]
            if key := new.client_turn_id:
                changes.append(TurnKey(owner=owner, client_turn_id=key, digest=new.digest(), run_id=run_id))
            scratch = Scratch(location=new.location if new.location and new.location.fresh else None)
            await self._begin(run_id, context, scratch, changes, "workflow" if background else "inline", background)
            return run_id, True

        return await retrying(attempt)

    async def retry(self, owner: str, run_id: str) -> str:
        """A new run for the same message. Asking twice gives the same one."""

        async def attempt() -> str:
            former = await self._runs.get(owner, run_id)
            if former.retried_by:
                return former.retried_by
            if former.status not in ("failed", "cancelled"):
                raise WrongState(f"Only a failed or cancelled run can be retried, and this one is {former.status}.")
            question = Place.of(former.message_id, "msg")
            context, _ = await self._contexts.read(owner, former.chat_id, through=question.number)
            if context.chat.active_run_id and (await self._runs.get(owner, run_id)).retried_by:
                raise Conflict(())
            await self._require_free(context.chat)
            former.retried_by = context.chat.claim()
            await self._begin(former.retried_by, context, Scratch(), [former], "workflow", former.background)
            return former.retried_by

        return await retrying(attempt)

    async def _require_free(self, chat: ChatRecord) -> None:
        if chat.active_run_id is None:
            return
        if await self._supervisor.settle(chat.owner, chat.active_run_id) is None:
            raise Conflict(())  # It has just ended, so the chat that we read is out of date.
        raise RunInProgress(f"This chat is still answering, in {chat.active_run_id}. Wait for it, or cancel it.")

    async def _begin(
        self, run_id: str, context: Context, scratch: Scratch, changes: list[Change], driver: Driver, background: bool
    ) -> None:
        chat = context.chat
        inline = driver == "inline"
        choice = chat if chat.provider or chat.model else context.agent
        run = RunRecord(
            id=run_id,
            owner=chat.owner,
            chat_id=chat.id,
            agent_id=chat.agent_id,
            message_id=context.history[-1].id,
            status="running" if inline else "queued",
            driver=driver,
            background=background,
            provider=choice.provider,
            model=choice.model,
            profile=profiles.CURRENT[chat.channel].id,
            policy=self._toolbox.policy(context.agent, context.tool_settings),
            trace_id=telemetry.trace_id.get(),
            created_at=clock.now(),
        )
        with suppress(ModelFailure):  # The message is accepted all the same, and its first step reports this.
            chosen = route(context.connections, run.provider, run.model)
            run.provider, run.model = chosen.connection.id, chosen.model.id
        writer = LogWriter(self._store, self._feeds.of(run_id), run, [])
        started = RunStarted(provider=run.provider, model=run.model)
        row = writer.next_row("held" if inline else "free", self._lease_seconds, [started])
        watch = run.watch(clock.after(self._lease_seconds))
        if scratch.location and not inline:
            await self._scratchpads.save(run, scratch)
        try:
            await self._rate_limit.commit_counted(chat.owner, chat, run, row, watch, *changes)
        except (Conflict, RateLimited):
            if run.scratch:
                await self._scratchpads.drop(run)
            raise
        writer.saved(row)
        if inline:
            self._drivers.drive_inline(Turn(run, writer, context, scratch))
        else:
            await self._supervisor.start(run.ticket)


def _run_already_sent(key: TurnKey | None, new: NewMessage) -> str | None:
    if key and key.digest != new.digest():
        raise IdempotencyConflict("This client_turn_id was used for another message. Give each message its own.")
    return key.run_id if key else None
