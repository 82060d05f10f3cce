"""The last step: one commit writes the reply, the usage and the terminal event, and frees the chat."""

from contextlib import suppress
from datetime import datetime
from itertools import chain

from parley.attachments.service import Attachments
from parley.backends.changes import note_change
from parley.backends.store import Change, Store, retrying
from parley.backends.sweeper import Sweeper
from parley.backends.table import Add
from parley.chats.models import ChatRecord
from parley.core import clock
from parley.core.events import (
    Attachment,
    Event,
    MessageCompleted,
    RunCancelled,
    RunCompleted,
    RunFailed,
    ToolCallFailed,
    UsageReported,
)
from parley.core.schemas import Problem
from parley.core.telemetry import Measure, log
from parley.runs.models import RunRecord
from parley.runs.writer import Cancelled, LogWriter, Superseded
from parley.tools.discovery import DISCOVERY
from parley.tools.places import cards_for
from parley.tools.tool import GENERATE_IMAGE
from parley.turns.call_log import CallLog
from parley.turns.call_plan import OUTCOME_UNKNOWN
from parley.turns.chat_queue import drain_due
from parley.turns.ending import Ending, EndingHook
from parley.turns.posting import Poster
from parley.turns.scratch import ScratchLost, Scratchpads
from parley.usage.ledger import Payer, charge

_TOOLS_REMEMBERED = 6
_CAPTION = "Here is the image."
_RECOVERY_CAPTION = "Here is the image. The rest of the reply was not written."
_FILES_CAPTION = "Here is what was downloaded."
_CUT_SHORT = Problem(code=OUTCOME_UNKNOWN, message="The run ended before this call had a result.")


class Finisher:
    def __init__(
        self,
        store: Store,
        sweeper: Sweeper,
        attachments: Attachments,
        scratchpads: Scratchpads,
        poster: Poster,
        measure: Measure,
    ) -> None:
        self._store, self._sweeper, self._attachments = store, sweeper, attachments
        self._scratchpads, self._poster, self._measure = scratchpads, poster, measure
        self.hooks: list[EndingHook] = []

    async def finish(
        self,
        writer: LogWriter,
        chat: ChatRecord | None = None,
        *,
        cancelled: bool = False,
        first: EndingHook | None = None,
    ) -> None:
        """End the run as its record says, unless it was cancelled. `chat` saves a read, if it is still current."""
        run = writer.run
        at_hand = [chat] if chat else []
        images = await self._images_made(writer)
        if not writer.text.strip() and _files_in(CallLog(writer.tail.rows)):
            writer.say(_FILES_CAPTION)

        async def attempt() -> None:
            current = at_hand.pop() if at_hand else await self._chat_of(run)
            try:
                await self._commit(writer, current, images, cancelled or writer.last.state == "cancelling", first)
            except Cancelled:
                await attempt()

        if run.answered and run.found_places:
            with suppress(ScratchLost):
                searches = (await self._scratchpads.load(run)).place_searches
                await self._scratchpads.leave_cards(run, cards_for(writer.text, searches))
        await retrying(attempt)
        self._report(run)
        if run.scratch:
            await self._scratchpads.discard_steps(run)

    async def _images_made(self, writer: LogWriter) -> list[Attachment]:
        """From the store and not from the log, which lacks one that was saved just before a crash or a cancel."""
        run = writer.run
        if not run.message_id or not any(
            call.name == GENERATE_IMAGE for call in CallLog(writer.tail.rows).started.values()
        ):
            return []
        images = [
            each.summary() for each in await self._attachments.generated_for(run.owner, run.chat_id, run.message_id)
        ]
        if images and not writer.text.strip():
            writer.say(_CAPTION if run.answered else _RECOVERY_CAPTION)
        return images

    async def _chat_of(self, run: RunRecord) -> ChatRecord:
        chat = await self._store.get(ChatRecord, ChatRecord.key_of(run.owner, run.chat_id))
        if chat is None:
            raise Superseded
        return chat

    async def _commit(
        self, writer: LogWriter, chat: ChatRecord, images: list[Attachment], cancelled: bool, first: EndingHook | None
    ) -> None:
        run, calls = writer.run, CallLog(writer.tail.rows)
        if cancelled:
            run.error = None
        run.status = "cancelled" if cancelled else "failed" if run.error else "succeeded"
        run.ended_at, run.approval, run.tool_calls = clock.now(), None, len(calls.started)
        chat.release(run.id)
        _note_tools_used(chat, calls, run.ended_at)
        ending = Ending(run, chat, calls, writer.text)
        for hook in [first, *self.hooks] if first else self.hooks:
            await hook(ending)
        changes = [run, chat, run.watch(run.ended_at).removal(), *ending.changes, *await self._messages(ending, images)]
        if run.driver == "workflow":
            changes.append(note_change(run.owner))
        if chat.queue:
            changes.append(drain_due(chat))
        if run.scratch or run.recoveries or writer.displaces_a_driver:
            changes.append(self._scratchpads.discard_due(run))
        events: list[Event] = [
            ToolCallFailed(call_id=call.call_id, name=call.name, error=_CUT_SHORT) for call in calls.unanswered
        ]
        if cost := bill_for(run):
            changes.append(cost)
            events.append(UsageReported(**vars(run.usage)))
        await writer.write("ended", None, events + _last_events(run), changes)
        self._sweeper.act_on(changes)

    async def _messages(self, ending: Ending, images: list[Attachment]) -> list[Change]:
        run, chat, messages = ending.run, ending.chat, []
        run.reply_id = ending.reply_id
        if run.reply_id:
            messages.append(chat.append("assistant", ending.source, ending.text, run.id, images))
            messages[0].attachments += _files_in(ending.calls)
            messages[0].artifacts, messages[0].decision = ending.artifacts, ending.decision
            messages[0].interrupted = run.status != "succeeded"
        if ending.notice:
            messages.append(chat.append("assistant", "run_update", ending.notice, None))
        announced = [await self._poster.announce(chat, message) for message in messages if run.background]
        return [*messages, *chain.from_iterable(announced)]

    def _report(self, run: RunRecord) -> None:
        log("run ended", run_id=run.id, status=run.status, error=run.error and run.error.code)
        self._measure(
            {
                "TurnMs": (clock.now() - run.created_at).total_seconds() * 1000,
                "Failures": run.status == "failed",
                "InputTokens": run.usage.input_tokens,
                "OutputTokens": run.usage.output_tokens,
            }
        )


def bill_for(run: RunRecord, *, runs: int = 1) -> Add | None:
    if not (run.provider and run.model and (run.usage.input_tokens or run.usage.output_tokens)):
        return None
    return charge(
        Payer(run.owner, run.key_id, run.on_shared_provider), run.provider, run.model, run.unbilled, runs=runs
    )


def _files_in(calls: CallLog) -> list[Attachment]:
    return [each for call in calls.completed for each in call.attachments if not each.generated]


def _note_tools_used(chat: ChatRecord, calls: CallLog, now: datetime) -> None:
    used = chat.tools_last_used | {call.name: now for call in calls.completed if call.name not in DISCOVERY}
    chat.tools_last_used = dict(sorted(used.items(), key=lambda use: use[1])[-_TOOLS_REMEMBERED:])


def _last_events(run: RunRecord) -> list[Event]:
    if run.status == "cancelled":
        return [RunCancelled(message_id=run.reply_id)]
    if run.error:
        return [RunFailed(error=Problem(code=run.error.code, message=run.error.message), message_id=run.reply_id)]
    return [MessageCompleted(message_id=run.reply_id), RunCompleted()] if run.reply_id else [RunCompleted()]
