"""The step that asks the model."""

from parley.core import clock, limits
from parley.core.events import Usage
from parley.core.ids import Place
from parley.core.telemetry import Measure
from parley.providers.client import ModelClient
from parley.providers.failures import ModelFailure
from parley.providers.routing import route
from parley.turns.context import Context, ContextReader
from parley.turns.prompt import build_request
from parley.turns.steps import Turn


class ModelRound:
    def __init__(self, contexts: ContextReader, client: ModelClient, measure: Measure) -> None:
        self._contexts, self._client, self._measure = contexts, client, measure

    async def __call__(self, turn: Turn) -> None:
        run = turn.run
        context = turn.context or await self._read_context(turn)
        chosen = route(context.connections, run.provider, run.model)
        run.provider, run.model = chosen.connection.id, chosen.model.id
        request = build_request(run, context, chosen.model)
        reply = await self._client.ask(chosen, request, _Relay(turn, self._measure))
        if reply.served_model and reply.served_model != run.model:
            run.served_model = reply.served_model[: limits.NAME_CHARACTERS]
        if not reply.text.strip():
            raise ModelFailure("empty_reply").explain(chosen.connection.name, chosen.model.id)
        run.answered = True

    async def _read_context(self, turn: Turn) -> Context:
        question = Place.of(turn.run.message_id, "msg")
        context, _ = await self._contexts.read(turn.run.owner, question.chat_id, through=question.number)
        return context


class _Relay:
    """Carries the model's text to the log, and its cost to the run."""

    def __init__(self, turn: Turn, measure: Measure) -> None:
        self._run, self._log, self._measure = turn.run, turn.log, measure
        self._length = len(turn.log.text)

    def heard(self, text: str) -> None:
        if self._length == 0:
            self._measure({"FirstTokenMs": (clock.now() - self._run.created_at).total_seconds() * 1000})
        room = limits.MESSAGE_CHARACTERS - self._length
        self._length += min(len(text), room)
        self._log.say(text[:room])
        if len(text) > room:
            raise ModelFailure("output_limit")

    def spent(self, usage: Usage) -> None:
        self._run.usage += usage
