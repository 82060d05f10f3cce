"""Builds what the model is asked: the stable instructions, then the time and the timeline, then whole recent turns."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from parley.chats.models import Message
from parley.core import clock
from parley.providers.catalog import ModelCard
from parley.providers.exchange import ModelRequest, Utterance, estimate_tokens
from parley.runs.models import RunRecord
from parley.turns import profiles
from parley.turns.context import Context

_DEFAULT_INSTRUCTIONS = "You are a helpful assistant."
_TIMELINE_TOKENS = 80
_TIMELINE_LINE_TOKENS = 30


def build_request(run: RunRecord, context: Context, model: ModelCard) -> ModelRequest:
    profile, question = profiles.BY_ID[run.profile], context.history[-1]
    stable = f"{context.agent.instructions or _DEFAULT_INSTRUCTIONS}\n\n{profile.guidance}"
    request = ModelRequest(
        instructions=[stable],
        conversation=[],
        visible_tokens=profile.tokens_for(question.text),
        pace="deliberate" if run.background else "interactive",
        temperature=context.agent.temperature,
    )
    room = None
    if model.context_length:
        room = model.context_length - request.output_cap(model) - estimate_tokens(stable) - _TIMELINE_TOKENS
    window = _window(context.history, profile, room)
    request.instructions = [stable, _timeline(window, context.chat.created_at)]
    request.conversation = [Utterance(message.role, message.text) for message in window]
    return request


def _window(history: Sequence[Message], profile: profiles.Profile, room: int | None) -> list[Message]:
    """The question, and as many whole turns before it as fit.

    The profile's characters are a soft target, which the turn just before the question may pass: a follow-up is no
    use without it. The model's context is a hard limit.
    """
    messages = _without_retried_replies(history)[-profile.messages :]
    start, characters, tokens, turns = len(messages) - 1, 0, 0, 0
    for position in range(len(messages) - 1, -1, -1):
        message = messages[position]
        characters += len(message.text)
        if characters > profile.characters and turns >= 2:
            break
        if room is not None and (tokens := tokens + estimate_tokens(message.text) + _TIMELINE_LINE_TOKENS) > room:
            break
        if message.role == "user":
            start, turns = position, turns + 1
    return messages[start:]


def _without_retried_replies(history: Sequence[Message]) -> list[Message]:
    earlier = [each for each, later in pairwise(history) if not (each.interrupted and later.role == "assistant")]
    return [*earlier, history[-1]]


def _timeline(window: Sequence[Message], chat_began: datetime) -> str:
    lines = [
        f"Current UTC time: {_iso(clock.now())}",
        "",
        "Conversation Timeline (when each message below was written; use it only if timing matters)",
        f"Chat started: {_iso(chat_began)}",
    ]
    if len(window) > 1:
        lines.append(f"Last prior message: {_iso(window[-2].created_at)}")
    for position, message in enumerate(window, 1):
        lines.append(f"{position}. {message.role} {_iso(message.created_at)}{' (cut short)' * message.interrupted}")
    return "\n".join(lines)


def _iso(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
