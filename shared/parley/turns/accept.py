"""Accepts a turn. One commit writes the message, the run, the idempotency key and the chat's claim."""

from collections.abc import Callable

from parley.attachments.models import AttachmentRecord
from parley.attachments.service import take_for_message
from parley.backends.changes import note_change
from parley.backends.records import Record, chat_partition
from parley.backends.store import Change, Store, retrying
from parley.backends.table import Conflict, Key
from parley.chats.models import ChatRecord
from parley.chats.service import visible
from parley.core.errors import IdempotencyConflict, WrongState
from parley.core.ids import Place
from parley.core.schemas import Json
from parley.runs.models import DirectCall, RunKind, Tuning
from parley.runs.store import Runs
from parley.tools.toolbox import Toolbox
from parley.turns.call_log import CallLog
from parley.turns.context import Context, ContextReader
from parley.turns.earlier_attempts import effects_in
from parley.turns.launch import Launcher, Opening
from parley.turns.message import NewMessage
from parley.usage.rate_limit import RateLimit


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
        contexts: ContextReader,
        launcher: Launcher,
        toolbox: Toolbox,
        rate_limit: RateLimit,
    ) -> None:
        self._store, self._runs, self._contexts = store, runs, contexts
        self._launcher, self._toolbox, self._rate_limit = launcher, toolbox, rate_limit

    async def send(
        self,
        owner: str,
        chat_id: str,
        new: NewMessage,
        *,
        background: bool,
        kind: RunKind = "turn",
        direct_call: Callable[[Context], DirectCall] | None = None,
        decision: Callable[[Context], Json] | None = None,
        tuning: Tuning | None = None,
        key_id: str | None = None,
    ) -> tuple[str, bool]:
        """The id of the run that answers the message, and whether this call began it."""
        keys = [(TurnKey, TurnKey.key_of(owner, chat_id, new.client_turn_id))] if new.client_turn_id else []
        images = [(AttachmentRecord, AttachmentRecord.key_of(owner, chat_id, each)) for each in new.attachment_ids]
        digest = new.digest(kind)

        async def attempt() -> tuple[str, bool]:
            context, found = await self._contexts.read(owner, chat_id, *keys, *images)
            chat, key, attachments = context.chat, found[0] if keys else None, found[len(keys) :]
            if keys and not key and chat.active_run_id:
                # The reads are not one snapshot: the run in the way may be this very message's.
                key = await self._store.get(*keys[0])
            if key:
                return _run_of(key, digest), False
            await self._launcher.require_free(chat)
            if chat.message_count != (Place.of(context.history[-1].id, "msg").number if context.history else 0):
                raise Conflict(())  # A reply landed between the two reads, and the model must see it.

            opening = Opening(self._rate_limit, "workflow" if background else "inline", kind, background, new.location)
            opening.tuning, opening.key_id = tuning, key_id
            opening.changes += take_for_message(new.attachment_ids, attachments)
            run_id = chat.claim()
            message = chat.append("user", "text_input", new.text, run_id, [each.summary() for each in attachments])
            message.decision = decision(context) if decision else None
            context.history.append(message)
            opening.changes.append(message)
            if turn_id := new.client_turn_id:
                opening.changes.append(TurnKey(owner=owner, client_turn_id=turn_id, digest=digest, run_id=run_id))
            opening.direct_call = direct_call(context) if direct_call else None
            await self._launcher.launch(run_id, context, opening)
            return run_id, True

        return await retrying(attempt)

    async def check_in(self, owner: str, chat_id: str, text: str, client_turn_id: str | None) -> str:
        """Add a message that the unfinished turn sees at its next round, and later turns in any case. Gives the run."""
        digest = NewMessage(text=text).digest("check-in")
        keys = [(TurnKey, TurnKey.key_of(owner, chat_id, client_turn_id))] if client_turn_id else []

        async def attempt() -> str:
            found, *earlier = await self._store.get_many((ChatRecord, ChatRecord.key_of(owner, chat_id)), *keys)
            chat = visible(found, chat_id)
            if key := next(iter(earlier), None):
                return _run_of(key, digest)
            run = await self._runs.get(owner, chat.active_run_id) if chat.active_run_id else None
            if run is None or run.kind != "turn":
                raise WrongState("No turn is running in this chat. Send this as a new message.")
            changes: list[Change] = [chat, chat.append("user", "text_input", text, run.id), note_change(owner)]
            if client_turn_id:
                changes.append(TurnKey(owner=owner, client_turn_id=client_turn_id, digest=digest, run_id=run.id))
            await self._store.commit(*changes)
            return run.id

        return await retrying(attempt)

    async def retry(self, owner: str, run_id: str, key_id: str | None) -> str:
        """A new run for the same message. Asking twice gives the same one."""

        async def attempt() -> str:
            former = await self._runs.get(owner, run_id)
            if former.retried_by:
                return former.retried_by
            if former.status not in ("failed", "cancelled"):
                raise WrongState(f"Only a failed or cancelled run can be retried, and this one is {former.status}.")
            if former.handoff and former.reply_id:
                raise WrongState("The agent's answer has arrived since, and is in the chat.")
            if former.origin_id:
                raise WrongState(
                    "A schedule or a parent began this run. Run the schedule now, or ask the parent again."
                )
            context, _ = await self._contexts.read(owner, former.chat_id, through=former.history_through)
            if context.chat.active_run_id and (await self._runs.get(owner, run_id)).retried_by:
                raise Conflict(())
            await self._launcher.require_free(context.chat)
            former.retried_by = context.chat.claim()
            opening = Opening(
                self._rate_limit,
                kind="turn" if former.kind == "remote" else former.kind,
                background=former.background,
                changes=[former],
            )
            opening.tuning, opening.key_id = former.tuning, key_id
            opening.earlier_runs = [*former.earlier_runs, former.id]
            calls, catalog = (
                CallLog(await self._runs.rows(owner, run_id)),
                await self._toolbox.catalog(owner, former.policy),
            )
            opening.direct_call, opening.earlier_effects = (
                former.direct_call,
                former.earlier_effects + effects_in(calls, catalog),
            )
            await self._launcher.launch(former.retried_by, context, opening)
            return former.retried_by

        return await retrying(attempt)


def _run_of(key: TurnKey, digest: str) -> str:
    if key.digest != digest:
        raise IdempotencyConflict("This client_turn_id was used for another message. Give each its own.")
    return key.run_id
