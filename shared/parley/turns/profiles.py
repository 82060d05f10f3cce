"""How a reply is shaped for its medium. A change to a profile is a new version, since runs record which they had."""

import re
from dataclasses import dataclass, replace

from parley.chats.models import Channel
from parley.runs.models import RunRecord

_ASKS_FOR_DETAIL = re.compile(
    r"\b(in (\w+ )?(detail|depth|full)|detailed|in-depth|thorough(ly)?|comprehensive|exhaustive|step[- ]by[- ]step"
    r"|at length|deep[- ]dive|long-form|\d[\d,]{3,}[- ]words?)\b",
    re.IGNORECASE,
)
_REQUEST_CHARACTERS = 1000
"""A request stands before or after pasted material, so only the ends of a long message are searched."""


@dataclass(frozen=True)
class Profile:
    id: str
    messages: int
    characters: int
    visible_tokens: int
    guidance: str
    detailed_tokens: int | None = None

    def tokens_for(self, question: str) -> int:
        ends = (question[:_REQUEST_CHARACTERS], question[_REQUEST_CHARACTERS:][-_REQUEST_CHARACTERS:])
        if self.detailed_tokens and any(_ASKS_FOR_DETAIL.search(end) for end in ends):
            return self.detailed_tokens
        return self.visible_tokens


CURRENT: dict[Channel, Profile] = {
    "web_chat": Profile(
        "web_chat:v1",
        messages=40,
        characters=80_000,
        visible_tokens=4096,
        detailed_tokens=16_384,
        guidance="Your reply is shown as Markdown. Answer a simple question briefly, and go into detail when asked.",
    ),
    "sms": Profile(
        "sms:v1",
        messages=24,
        characters=32_000,
        visible_tokens=180,
        guidance="Your reply is sent as an SMS. Write plain text with no Markdown, in two or three short sentences.",
    ),
    "whatsapp": Profile(
        "whatsapp:v1",
        messages=32,
        characters=64_000,
        visible_tokens=512,
        guidance="Your reply is read on a phone, in WhatsApp. Keep to about 100 words, in short paragraphs or bullets.",
    ),
    "voice": Profile(
        "voice:v1",
        messages=40,
        characters=64_000,
        visible_tokens=160,
        guidance="Your reply is spoken aloud. Say it in a sentence or two, with no lists, links or formatting.",
    ),
}
BY_ID = {profile.id: profile for profile in CURRENT.values()}
MOST_MESSAGES = max(profile.messages for profile in BY_ID.values())


def of_run(run: RunRecord) -> Profile:
    profile, tuning = BY_ID[run.profile], run.tuning
    if tuning is None:
        return profile
    messages, tokens = tuning.messages or profile.messages, tuning.visible_tokens or profile.visible_tokens
    return replace(profile, messages=messages, visible_tokens=tokens)
