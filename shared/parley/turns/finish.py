"""The last step: one commit writes the reply, the usage and the terminal event, and frees the chat."""

from parley.backends.store import Change, Store, retrying
from parley.chats.models import ChatRecord
from parley.core import clock
from parley.core.events import Event, MessageCompleted, RunCancelled, RunCompleted, RunFailed, UsageReported
from parley.core.schemas import Problem
from parley.core.telemetry import Measure, log
from parley.runs.models import RunRecord
from parley.runs.writer import Cancelled, LogWriter, Superseded
from parley.usage.ledger import charge


class Finisher:
    def __init__(self, store: Store, measure: Measure) -> None:
        self._store, self._measure = store, measure

    async def finish(self, writer: LogWriter, chat: ChatRecord | None = None, *, cancelled: bool = False) -> None:
        """End the run as its record says, unless it was cancelled. `chat` saves a read, if it is still current."""
        run = writer.run
        at_hand = [chat] if chat else []

        async def attempt() -> None:
            current = at_hand.pop() if at_hand else await self._chat_of(run)
            try:
                await self._commit(writer, current, cancelled or writer.last.state == "cancelling")
            except Cancelled:
                await attempt()

        await retrying(attempt)
        self._report(run)

    async def _chat_of(self, run: RunRecord) -> ChatRecord:
        chat = await self._store.get(ChatRecord, ChatRecord.key_of(run.owner, run.chat_id))
        if chat is None:
            raise Superseded
        return chat

    async def _commit(self, writer: LogWriter, chat: ChatRecord, cancelled: bool) -> None:
        run, text = writer.run, writer.text
        if cancelled:
            run.error = None
        run.status = "cancelled" if cancelled else "failed" if run.error else "succeeded"
        run.ended_at = clock.now()
        chat.active_run_id = None
        changes: list[Change] = [run, chat, run.watch(run.ended_at).removal()]
        if text.strip():
            reply = chat.append("assistant", "text_output", text, run.id)
            reply.interrupted = run.status != "succeeded"
            run.reply_id = reply.id
            changes.append(reply)
        events: list[Event] = []
        if run.provider and run.model and (run.usage.input_tokens or run.usage.output_tokens):
            changes.append(charge(run.owner, run.provider, run.model, run.usage))
            events.append(UsageReported(**vars(run.usage)))
        await writer.write("ended", None, events + _ending(run), changes)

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


def _ending(run: RunRecord) -> list[Event]:
    if run.status == "cancelled":
        return [RunCancelled(message_id=run.reply_id)]
    if run.error:
        return [RunFailed(error=Problem(code=run.error.code, message=run.error.message), message_id=run.reply_id)]
    return [MessageCompleted(message_id=run.reply_id), RunCompleted()] if run.reply_id else [RunCompleted()]
