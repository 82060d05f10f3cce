"""Chooses the part of a chat's history that a model is shown."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from parley.chats.models import Message
from parley.core.ids import Place
from parley.providers.catalog import ModelCard
from parley.providers.exchange import IMAGE_TOKENS, estimate_tokens
from parley.turns.profiles import Profile

TIMELINE_LINE_TOKENS = 30
_LASTING_SHARE = 0.85
_LEAST_CONTEXT_FOR_A_SUMMARY = 8000


def recent_turns(history: Sequence[Message], profile: Profile, room: int | None, *, sees_images: bool) -> list[Message]:
    """The question, and as many whole turns before it as fit. A message posted in the background is a turn by itself.

    The profile's characters are a soft target, which the turn just before the question may pass: a follow-up is no
    use without it. `room`, in tokens, is a hard limit.
    """
    messages = _without_retried_replies(history)[-profile.messages :]
    start, characters, tokens, turns = len(messages) - 1, 0, 0, 0
    for position, message in reversed(list(enumerate(messages))):
        characters += len(message.text)
        if characters > profile.characters and turns >= 2:
            break
        if room is not None:
            images = len(message.attachments) if sees_images else 0
            tokens += estimate_tokens(message.text) + TIMELINE_LINE_TOKENS + IMAGE_TOKENS * images
            if tokens > room:
                break
        if message.source != "text_output":
            start, turns = position, turns + 1
    return messages[start:]


def fading_through(history: Sequence[Message], profile: Profile, room: int | None, model: ModelCard) -> int:
    """The number of the last message that has left the window or soon will, so that a summary is there before it does.

    It is 0 for a model so small that a summary would crowd out the turns, and be due again after every one.
    """
    if model.context_length and model.context_length < _LEAST_CONTEXT_FOR_A_SUMMARY:
        return 0
    messages, characters = (int(most * _LASTING_SHARE) for most in (profile.messages, profile.characters))
    narrower = replace(profile, messages=messages, characters=characters)
    first = recent_turns(history, narrower, room and int(room * _LASTING_SHARE), sees_images=model.image_input)[0]
    fading = list(takewhile(lambda message: message is not first, history))
    whole_turns = any(message.source != "text_output" for message in fading)
    return Place.of(fading[-1].id, "msg").number if whole_turns else 0


def without_open_requests(history: Sequence[Message]) -> list[Message]:
    """For a run that nobody is watching, which must not take up what the user stopped or has yet to approve."""
    kept, answered = [history[-1]], False
    for message in reversed(history[:-1]):
        if message.role == "user":
            kept += [message] * answered
            answered = False
        elif not message.interrupted:
            kept.append(message)
            answered |= message.source == "text_output"
    return kept[::-1]


def _without_retried_replies(history: Sequence[Message]) -> list[Message]:
    earlier = [each for each, later in pairwise(history) if not (each.interrupted and later.source == "text_output")]
    return [*earlier, history[-1]]
