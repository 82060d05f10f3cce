"""Chooses the part of a chat's history that a model is shown."""

from collections.abc import Sequence
from itertools import pairwise

from parley.chats.models import Message
from parley.providers.exchange import IMAGE_TOKENS, estimate_tokens
from parley.turns.profiles import Profile

TIMELINE_LINE_TOKENS = 30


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
