"""Shapes a request for a reply that is spoken: a compact prompt, recent history, and a short answer."""

from itertools import dropwhile

from parley.compat.bodies import RealtimeOptions, messages_in, text_in
from parley.compat.gateway import Call
from parley.core.schemas import Json
from parley.providers.exchange import ModelRequest
from parley.turns import profiles

_PERSONA_CHARACTERS = 4000
"""Of the instructions and of the voice profile, each. Every character delays the first word."""
_INSTRUCTING = ("system", "developer")


def spoken(body: Json, call: Call, options: RealtimeOptions | None, soul: str | None = None) -> Json:
    """`soul` stands in for the agent's instructions. The caller's own system messages follow Parley's."""
    options, messages, model = options or RealtimeOptions(), messages_in(body), call.route.model
    agent = call.agent.model_copy(update={"instructions": soul}) if soul else call.agent
    persona = [text[:_PERSONA_CHARACTERS] for text in agent.persona(spoken=True)]
    callers = [text_in(message) for message in messages if message.get("role") in _INSTRUCTING]
    system = "\n\n".join([*persona, profiles.CURRENT["voice"].guidance, *callers])
    said = [message for message in messages if message.get("role") not in _INSTRUCTING]
    recent = said[-options.max_history_messages :]
    whole_turns = list(dropwhile(lambda message: message.get("role") != "user", recent))
    defaults: Json = {"reasoning_effort": model.fast_effort} if model.fast_effort else {}
    if not (body.get("max_tokens") or body.get("max_completion_tokens")):
        body = body | {"max_tokens": output_cap(call, options.max_tokens)}
    return defaults | body | {"messages": [{"role": "system", "content": system}, *(whole_turns or _last_turn(said))]}


def output_cap(call: Call, visible_tokens: int) -> int:
    """With room for a model that reasons, whose provider counts its thinking against the cap."""
    return ModelRequest([], [], visible_tokens, pace="deliberate").output_cap(call.route.model)


def _last_turn(said: list[Json]) -> list[Json]:
    """A turn with many tool calls is longer than the window, and half of one would be refused."""
    return said[max((at for at, message in enumerate(said) if message.get("role") == "user"), default=0) :]
