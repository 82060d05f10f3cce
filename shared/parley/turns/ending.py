"""A run that is about to end, as the features that have a say in its last commit see it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from parley.backends.store import Change
from parley.chats.models import ChatRecord, Source
from parley.core.ids import Place
from parley.core.schemas import Json
from parley.runs.models import RunRecord
from parley.turns.call_log import CallLog


@dataclass
class Ending:
    run: RunRecord
    chat: ChatRecord
    calls: CallLog
    text: str
    """The reply. There is none if this is blank, and nothing else goes with it."""
    source: Source = "text_output"
    artifacts: list[Json] = field(default_factory=list)
    decision: Json | None = None
    notice: str | None = None
    """Parley's own words to the user, posted after the reply."""
    changes: list[Change] = field(default_factory=list)

    @property
    def last_round_text(self) -> str:
        return self.text[self.run.last_round_starts :]

    @property
    def reply_id(self) -> str | None:
        replies = self.text.strip() or self.artifacts or self.decision
        return Place(self.chat.id, self.chat.message_count + 1).id("msg") if replies else None


EndingHook = Callable[[Ending], Awaitable[None]]
"""Revises an ending. It only reads the store, since it is called again if the commit meets a conflict."""
