"""The step that asks the model."""

import asyncio

from cachetools import TTLCache

from parley.attachments.service import Attachments
from parley.core import clock, limits
from parley.core.events import Usage
from parley.core.telemetry import Measure
from parley.providers.client import ModelClient
from parley.providers.exchange import ModelReply
from parley.providers.failures import ModelFailure
from parley.providers.routing import Route, route
from parley.tools.toolbox import Toolbox
from parley.turns.budget import Budget
from parley.turns.call_log import CallLog
from parley.turns.context import ContextReader
from parley.turns.files import with_files_read
from parley.turns.pictures import data_urls
from parley.turns.prompt import build_prompt
from parley.turns.scratch import Scratch, Scratchpads
from parley.turns.steps import Turn
from parley.usage.budgets import Budgets


class ModelRound:
    def __init__(
        self,
        contexts: ContextReader,
        client: ModelClient,
        toolbox: Toolbox,
        attachments: Attachments,
        scratchpads: Scratchpads,
        budgets: Budgets,
        measure: Measure,
    ) -> None:
        self._budgets = budgets
        self._contexts, self._client, self._toolbox = contexts, client, toolbox
        self._attachments, self._scratchpads, self._measure = attachments, scratchpads, measure
        self._refused_tools: TTLCache[tuple[str, str], bool] = TTLCache(1024, ttl=600)

    async def __call__(self, turn: Turn) -> None:
        run = turn.run
        context = await turn.read_context(self._contexts)
        context.history = await with_files_read(self._attachments, context.history)
        chosen = route(context.connections, run.provider, run.model, with_images=bool(context.history[-1].attachments))
        run.provider, run.model = chosen.connection.id, chosen.model.id
        payer = chosen.connection.payer(run.owner, run.key_id)
        run.on_shared_provider = payer.shared
        await self._budgets.require_room(payer, chosen.price, context.allowance, unbilled=run.unbilled.cost_micros)
        run.last_round_starts = len(turn.log.text)
        scratch = turn.scratch or await self._scratchpads.load(run)
        reply, budget = await self._ask(turn, chosen, scratch), Budget.after(scratch.rounds, run.brief)
        if reply.served_model and reply.served_model != run.model:
            run.served_model = reply.served_model[: limits.NAME_CHARACTERS]
        if reply.tool_calls and budget.can_execute and self._calls_tools(chosen):
            scratch.rounds.append(budget.round_of(reply))
            await self._scratchpads.save(run, scratch)
            run.calls_pending = True
        elif reply.text.strip():
            run.answered = True
        else:
            raise ModelFailure("empty_reply").explain(chosen.connection.name, chosen.model.id)

    def _calls_tools(self, chosen: Route) -> bool:
        return chosen.model.tool_calling and (chosen.connection.url, chosen.model.id) not in self._refused_tools

    async def _ask(self, turn: Turn, chosen: Route, scratch: Scratch) -> ModelReply:
        run, context = turn.run, await turn.read_context(self._contexts)
        catalog = await self._toolbox.catalog(run.owner, run.policy) if self._calls_tools(chosen) else None
        prompt = build_prompt(run, context, chosen.model, catalog, scratch, CallLog(turn.log.tail.rows))
        request, run.fading_through = prompt.request, prompt.fading_through
        if any(prompt.images):
            urls = await asyncio.gather(
                *(data_urls(self._attachments, run.owner, run.chat_id, each) for each in prompt.images)
            )
            request.conversation = [
                said._replace(images=each) for said, each in zip(request.conversation, urls, strict=True)
            ]
        try:
            return await self._client.ask(chosen, request, _Relay(turn, self._measure))
        except ModelFailure as failure:
            if failure.code != "tools_not_supported" or not request.tools or failure.provider_status == 200:
                raise
        # Many self-hosted models refuse any request that offers tools, and their users just want to chat.
        self._refused_tools[chosen.connection.url, chosen.model.id] = True
        return await self._ask(turn, chosen, scratch)


class _Relay:
    """Carries the model's text to the log, and its cost to the run."""

    def __init__(self, turn: Turn, measure: Measure) -> None:
        self._run, self._log, self._measure = turn.run, turn.log, measure
        so_far = turn.log.text
        self._length = len(so_far)
        self._needs_break = bool(so_far[-1:].strip())
        """An earlier round's last word must not run into this one's first."""

    async def heard(self, text: str) -> None:
        if self._length == 0:
            self._measure({"FirstTokenMs": (clock.now() - self._run.created_at).total_seconds() * 1000})
        if self._needs_break:
            text, self._needs_break = text if text[0].isspace() else f"\n\n{text}", False
        room = limits.MESSAGE_CHARACTERS - self._length
        self._length += min(len(text), room)
        self._log.say(text[:room])
        if len(text) > room:
            raise ModelFailure("output_limit")

    def spent(self, usage: Usage) -> None:
        self._run.usage += usage
