"""Reads what a turn stands on, in as few round trips as the keys allow."""

import asyncio
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from parley.accounts.users import User, UserRecord
from parley.agents.models import DEFAULT_AGENT, AgentRecord
from parley.backends.records import DEPLOYMENT, Record
from parley.backends.store import Store
from parley.backends.table import Key
from parley.chats.models import ChatRecord, MessageRecord
from parley.chats.service import Chats, visible
from parley.core.errors import WrongState
from parley.core.ids import Place
from parley.providers.connections import Connection, SavedConnections
from parley.providers.service import Providers
from parley.runs.models import RunRecord
from parley.tools.settings import ToolSettings
from parley.turns.profiles import MOST_MESSAGES
from parley.usage.budgets import Allowance


class Section(Record):
    """A record that adds to the model's instructions. Every turn reads each kind, in the wave that it makes anyway."""

    @staticmethod
    @abstractmethod
    def key_for(owner: str, chat_id: str) -> Key: ...

    @abstractmethod
    def text_for(self, run: RunRecord) -> str:
        """Empty if it has nothing to tell this run."""


@dataclass
class Context:
    chat: ChatRecord
    user: User
    agent: AgentRecord
    connections: dict[str, Connection]
    tool_settings: ToolSettings | None
    history: list[MessageRecord]
    """Oldest first. Once a run is accepted, it ends with the message that the run answers."""
    sections: list[Section] = field(default_factory=list)
    allowance: Allowance | None = None
    check_ins: list[str] = field(default_factory=list)
    """What the user has added since the run began."""


class ContextReader:
    def __init__(self, store: Store, chats: Chats, providers: Providers) -> None:
        self._store, self._chats, self._providers = store, chats, providers
        self.sections: list[type[Section]] = []
        # Only the chat says which agent it has. A good guess lets both be read in one wave.
        self._last_agent_of = LRUCache[str, str](4096)

    async def of_run(self, run: RunRecord) -> Context:
        context, _ = await self.read(run.owner, run.chat_id, run=run, through=run.history_through)
        if run.kind == "turn" and (since := context.chat.message_count - run.history_through):
            later = await self._chats.recent(run.owner, run.chat_id, min(since, MOST_MESSAGES))
            steering = (
                each for each in later if each.role == "user" and Place.of(each.id, "msg").number > run.history_through
            )
            context.check_ins = [each.text for each in steering if each.run_id in (run.id, *run.earlier_runs)]
        if run.prompt:
            asked = MessageRecord(
                id=run.id, owner=run.owner, role="user", source="scheduled", text=run.prompt, created_at=run.created_at
            )
            context.history.append(asked)
        return context

    async def read(
        self,
        owner: str,
        chat_id: str,
        *also: tuple[type[Record], Key],
        run: RunRecord | None = None,
        through: int | None = None,
    ) -> tuple[Context, list[Any]]:
        """The context, with history up to the message numbered `through`, and any other records in `also`."""
        guess = run.agent_id if run else self._last_agent_of.get(chat_id, DEFAULT_AGENT)
        (
            (chat, user, agent, own, shared, tool_settings, limits, default_limits, *others),
            history,
        ) = await asyncio.gather(
            self._store.get_many(
                (ChatRecord, ChatRecord.key_of(owner, chat_id)),
                (UserRecord, UserRecord.key_of(owner)),
                (AgentRecord, AgentRecord.key_of(owner, guess)),
                (SavedConnections, SavedConnections.key_of(owner)),
                (SavedConnections, SavedConnections.key_of(DEPLOYMENT)),
                (ToolSettings, ToolSettings.key_of(owner)),
                *Allowance.wanted(owner),
                *also,
                *((kind, kind.key_for(owner, chat_id)) for kind in self.sections),
            ),
            self._chats.recent(owner, chat_id, MOST_MESSAGES, through=through),
        )
        chat = visible(chat, chat_id)
        agent_id = run.agent_id if run else chat.agent_id
        if agent_id != guess:
            self._last_agent_of[chat_id] = agent_id
            agent = await self._store.get(AgentRecord, AgentRecord.key_of(owner, agent_id))
        if agent is None and agent_id != DEFAULT_AGENT:
            raise WrongState("This chat's agent was deleted. Give it another by changing the chat's agent_id.")
        connections = self._providers.connections_from(owner, own, shared)
        agent, sections = agent or AgentRecord.default(owner), list(filter(None, others[len(also) :]))
        allowance = Allowance(limits, default_limits)
        return Context(chat, user, agent, connections, tool_settings, history, sections, allowance), others[: len(also)]
