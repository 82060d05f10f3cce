"""Begins a run. Every kind of run, whatever starts it, comes through here."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from parley.backends.changes import note_change
from parley.backends.store import Change
from parley.backends.table import Conflict
from parley.chats.models import ChatRecord
from parley.core import clock, telemetry
from parley.core.errors import RateLimited, RunInProgress
from parley.core.events import RunStarted
from parley.core.ids import Place
from parley.providers.failures import ModelFailure
from parley.providers.routing import route
from parley.runs.models import Brief, DirectCall, Driver, Effect, Handoff, RunKind, RunRecord, ToolPolicy, Tuning
from parley.tools.location import Location
from parley.tools.tool import Occasion
from parley.tools.toolbox import Toolbox
from parley.turns import profiles
from parley.turns.context import Context
from parley.turns.drivers import Drivers
from parley.turns.files import images_of
from parley.turns.scratch import Scratch, Scratchpads
from parley.turns.steps import Turn
from parley.turns.supervisor import Supervisor
from parley.usage.rate_limit import RateLimit


@dataclass
class Opening:
    """How a run begins."""

    limit: RateLimit
    driver: Driver = "workflow"
    kind: RunKind = "turn"
    background: bool = True
    location: Location | None = None
    direct_call: DirectCall | None = None
    prompt: str | None = None
    brief: Brief | None = None
    tuning: Tuning | None = None
    key_id: str | None = None
    origin_id: str | None = None
    given_urls: list[str] = field(default_factory=list)
    earlier_runs: list[str] = field(default_factory=list)
    earlier_effects: list[Effect] = field(default_factory=list)
    narrow: Callable[[ToolPolicy], ToolPolicy] = lambda policy: policy
    changes: list[Change] = field(default_factory=list)
    """They are committed with the run, or not at all."""


class Launcher:
    def __init__(
        self,
        supervisor: Supervisor,
        drivers: Drivers,
        toolbox: Toolbox,
        scratchpads: Scratchpads,
        lease_seconds: float,
    ) -> None:
        self._supervisor, self._drivers = supervisor, drivers
        self._toolbox, self._scratchpads, self._lease_seconds = toolbox, scratchpads, lease_seconds

    async def require_free(self, chat: ChatRecord) -> None:
        if chat.active_run_id is None:
            return
        if await self._supervisor.settle(chat.owner, chat.active_run_id) is None:
            raise Conflict(())  # It has just ended, so the chat that we read is out of date.
        raise RunInProgress(
            f"This chat's run {chat.active_run_id} has not ended. Wait for it, answer its approval, or cancel it."
        )

    async def launch(self, run_id: str, context: Context, opening: Opening) -> RunRecord:
        """The caller has claimed the chat for `run_id`. Raises `Conflict` if what it read has changed."""
        run = self._new_run(run_id, context, opening)
        inline = run.driver == "inline"
        scratch = Scratch(location=opening.location if opening.location and opening.location.fresh else None)
        if scratch.location and not inline:
            await self._scratchpads.save(run, scratch)
        writer = self._supervisor.writer_for(run, [])
        started = RunStarted(provider=run.provider, model=run.model)
        row = writer.next_row("held" if inline else "free", self._lease_seconds, [started])
        changes = [context.chat, run, row, run.watch(clock.after(self._lease_seconds)), *opening.changes]
        try:
            await opening.limit.commit_counted(run.owner, *changes, *([] if inline else [note_change(run.owner)]))
        except (Conflict, RateLimited):
            await self._scratchpads.drop(run)
            raise
        writer.saved(row)
        if inline:
            self._drivers.drive_inline(Turn(run, writer, context, scratch))
        elif run.driver == "workflow":
            await self._supervisor.start(run.ticket)
        return run

    def _new_run(self, run_id: str, context: Context, opening: Opening) -> RunRecord:
        chat, question = context.chat, None if opening.prompt else context.history[-1]
        channel = "voice" if opening.tuning and opening.tuning.spoken else chat.channel
        provider, model = _choice(context, opening.tuning, spoken=channel == "voice")
        run = RunRecord(
            id=run_id,
            kind=opening.kind,
            owner=chat.owner,
            chat_id=chat.id,
            agent_id=chat.agent_id,
            origin_id=opening.origin_id,
            message_id=question.id if question else None,
            history_through=Place.of(question.id, "msg").number if question else chat.message_count,
            prompt=opening.prompt,
            brief=opening.brief,
            given_urls=opening.given_urls,
            earlier_runs=opening.earlier_runs,
            earlier_effects=opening.earlier_effects,
            status="running" if opening.driver == "inline" else "queued",
            driver=opening.driver,
            background=opening.background,
            key_id=opening.key_id,
            tuning=opening.tuning,
            provider=provider,
            model=model,
            profile=profiles.CURRENT[channel].id,
            policy=self._policy(context, opening),
            trace_id=telemetry.trace_id.get(),
            created_at=clock.now(),
        )
        if direct := opening.direct_call:
            run.direct_call, run.calls_pending, run.provider, run.model = direct, True, direct.provider, direct.model
            return run
        if context.agent.kind == "remote":
            run.handoff, run.policy, run.provider, run.model = Handoff(), ToolPolicy(), None, None
            run.kind, run.driver, run.status = "remote" if run.kind == "turn" else run.kind, "workflow", "queued"
            return run
        with suppress(ModelFailure):  # The message is accepted all the same, and its first step reports this.
            chosen = route(
                context.connections, run.provider, run.model, with_images=bool(question and images_of(question))
            )
            run.provider, run.model = chosen.connection.id, chosen.model.id
        return run

    def _policy(self, context: Context, opening: Opening) -> ToolPolicy:
        if opening.direct_call:
            return ToolPolicy(built_in=[opening.direct_call.name])
        if opening.tuning and not opening.tuning.tools:
            return ToolPolicy()
        occasion = Occasion(opening.kind, context.chat.channel, context.connections.keys(), context.sections)
        return opening.narrow(self._toolbox.policy(context.agent, context.tool_settings, occasion))


def _choice(context: Context, tuning: Tuning | None, *, spoken: bool) -> tuple[str | None, str | None]:
    choices = [(each.provider, each.model) for each in (tuning, context.chat) if each]
    return next(filter(any, choices), context.agent.choice(spoken=spoken))
