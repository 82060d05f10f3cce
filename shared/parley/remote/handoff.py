"""A remote agent's turn: the handoff, the wait, and the answer. The run's log lets only one answer end it."""

import hashlib
import hmac
from contextlib import suppress
from datetime import timedelta

from parley.attachments.service import Attachments
from parley.backends.store import retrying
from parley.backends.table import Conflict
from parley.core import clock
from parley.core.errors import NotFound, UrlNotAllowed
from parley.core.ids import new_token
from parley.core.settings import Settings
from parley.providers.failures import ModelFailure
from parley.remote.client import AgentUnavailable, Conversation, RemoteAgents
from parley.remote.links import Links
from parley.remote.protocol import Answer, Callback
from parley.runs.models import Handoff, RunError, RunRecord
from parley.runs.writer import Superseded
from parley.turns.ending import Ending
from parley.turns.engine import Engine
from parley.turns.files import with_files_read
from parley.turns.steps import Turn

_REASON_CHARACTERS = 500


class Handoffs:
    def __init__(
        self, settings: Settings, engine: Engine, agents: RemoteAgents, links: Links, attachments: Attachments
    ) -> None:
        self._settings, self._engine, self._agents, self._links = settings, engine, agents, links
        self._attachments = attachments

    async def step(self, turn: Turn) -> None:
        """It stands in for the model round. It runs again each time that the wait for the callback runs out."""
        run, context = turn.run, await turn.read_context(self._engine.contexts)
        handoff, conversation = run.handoff or Handoff(), Conversation(self._agents, context.agent, run.chat_id)
        if handoff.accepted_at is None:
            await self._links.ensure(run.owner, conversation, through=run.history_through - bool(run.message_id))
            (question,) = await with_files_read(self._attachments, context.history[-1:])
            if question.attachments:
                raise ModelFailure("images_not_supported", "A remote agent takes text, and cannot read images.")
            capability = f"{run.owner}.{run.id}.{new_token(32)}"
            handoff.digests.append(_digest(capability))
            # Saved before it is sent, because the callback may come before the agent's own 202.
            await turn.log.write("held", self._settings.lease_seconds, also=[run])
            asked = {
                "message_id": _message_id(run),
                "text": question.text,
                "capability": capability,
                "user_id": run.owner,
            }
            await conversation.ask(asked | ({"decision": question.decision} if question.decision else {}))
            handoff.accepted_at = clock.now()
        elif not handoff.repaired:
            handoff.repaired = True
            await self._repair(run, conversation)
        self._wait_or_fail(run, handoff)

    async def called_back(self, callback: Callback) -> None:
        """A capability that is used, wrong or for another message is simply absent."""
        owner, run_id, *_ = [*callback.capability.split("."), ""]
        with suppress(NotFound, UnicodeError):
            run = await self._engine.runs.find(owner[:100], run_id)
            given, digests = _digest(callback.capability), run.handoff.digests if run and run.handoff else []
            known = any(hmac.compare_digest(given, digest) for digest in digests)
            if run and known and callback.message_id == _message_id(run) and await self._end(run, callback):
                return
        raise NotFound("open turn", "for this capability and message_id")

    async def _repair(self, run: RunRecord, conversation: Conversation) -> None:
        with suppress(AgentUnavailable, UrlNotAllowed):
            for turn in (await conversation.history()).messages:
                if turn.message_id == _message_id(run) and (answer := turn.outcome()):
                    await self._end(run, answer)
                    raise Superseded

    def _wait_or_fail(self, run: RunRecord, handoff: Handoff) -> None:
        assert handoff.accepted_at is not None
        settings = self._settings
        gives_up_at = handoff.accepted_at + timedelta(seconds=settings.remote_timeout_seconds)
        repairs_at = handoff.accepted_at + timedelta(seconds=settings.remote_repair_seconds)
        if clock.now() < gives_up_at:
            run.waits_until = gives_up_at if handoff.repaired else min(repairs_at, gives_up_at)
        else:
            message = f"The agent gave no answer within {settings.remote_timeout_seconds:g} s. Retry."
            run.error = RunError(code="agent_timeout", message=message, step="model")

    async def _end(self, of: RunRecord, answer: Answer) -> bool:
        """Takes the run from whoever has it. False if it has ended, or is being cancelled."""

        async def add_extras(ending: Ending) -> None:
            if ending.run.answered:
                ending.artifacts, ending.decision = list(answer.artifacts or ()), answer.decision

        async def attempt() -> bool:
            writer = await self._engine.supervisor.open(of.owner, of.id)
            if writer is None or writer.last.state == "cancelling":
                return False
            run = writer.run
            run.generation, run.error = run.generation + 1, _error_in(answer)
            if run.error is None:
                run.answered, writer.tail.unsaved = True, answer.text
            try:
                await self._engine.finisher.finish(writer, first=add_extras)
            except Superseded:
                raise Conflict(()) from None
            return True

        return await retrying(attempt)


def _error_in(answer: Answer) -> RunError | None:
    if answer.status == "failed":
        reason = " ".join(answer.text.split())[:_REASON_CHARACTERS]
        return RunError(code="agent_failed", message=f"The agent could not answer. {reason}".strip(), step="model")
    if not (answer.text.strip() or answer.artifacts or answer.decision):
        return RunError(code="empty_reply", message="The agent gave no answer. Retry.", step="model")
    return None


def _message_id(run: RunRecord) -> str:
    """A schedule's run answers no message."""
    return run.message_id or run.id


def _digest(capability: str) -> str:
    return hashlib.sha256(capability.encode()).hexdigest()
