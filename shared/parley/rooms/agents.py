"""Adding agents to a channel, and removing them."""

import re
from contextlib import suppress

from parley.agents.service import Agents
from parley.backends.due import Due
from parley.backends.store import Store, retrying
from parley.chats.models import ChatRecord
from parley.core import clock
from parley.core.errors import Forbidden, InvalidRequest, NotFound, WrongState
from parley.core.ids import new_id
from parley.rooms import limits
from parley.rooms.models import NewRoomAgent
from parley.rooms.records import Roster, SeatedAgent
from parley.rooms.service import Rooms
from parley.rooms.tools import RoomTools
from parley.turns.engine import Engine

_HANDLE_CHARACTERS = 32


class RoomAgents:
    def __init__(self, store: Store, engine: Engine, rooms: Rooms, agents: Agents, tools: RoomTools) -> None:
        self._store, self._engine, self._rooms, self._agents, self.tools = store, engine, rooms, agents, tools

    async def all(self, user_id: str, room_id: str) -> list[SeatedAgent]:
        _, _, (roster,) = await self._rooms.enter(user_id, room_id, (Roster, Roster.key_of(room_id)))
        return roster.agents if roster else []

    async def add(self, user_id: str, room_id: str, new: NewRoomAgent, key_id: str | None) -> SeatedAgent:
        await self._rooms.enter(user_id, room_id)
        agent = await self._agents.get(user_id, new.agent_id)
        if agent.kind == "remote":
            raise InvalidRequest("agent_id: a remote agent cannot join, since Parley cannot limit its tools or memory.")
        usable = await self.tools.usable(user_id, agent)
        if refused := [name for name in new.tools if name not in usable]:
            raise InvalidRequest(f"tools: {refused[0]} is not one that this agent may use unasked, in a room.")
        seated = SeatedAgent(
            id=new_id("bot"),
            handle=new.handle or _handle_from(agent.name),
            owner_id=user_id,
            tools=new.tools,
            agent_id=agent.id,
            chat_id=new_id("chat"),
            key_id=key_id,
        )

        async def attempt() -> None:
            head, _, (roster,) = await self._rooms.enter(user_id, room_id, (Roster, Roster.key_of(room_id)))
            if head.kind == "dm":
                raise Forbidden("A DM is always just its two people. Add the agent to a channel.")
            roster = roster or Roster(room_id=room_id)
            if any(other.handle.casefold() == seated.handle.casefold() for other in roster.agents):
                raise WrongState(f"This channel already has @{seated.handle}. Choose another handle.")
            if len(roster.agents) >= limits.AGENTS_PER_CHANNEL:
                raise WrongState(f"This channel has {limits.AGENTS_PER_CHANNEL} agents, which is the limit.")
            roster.agents.append(seated)
            # The head is written so that a removal of this member, which takes their agents, cannot miss this one.
            await self._store.commit(head, roster, _chat_for(seated, room_id))

        await retrying(attempt)
        return seated

    async def remove(self, user_id: str, room_id: str, participant_id: str) -> None:
        async def attempt() -> None:
            head, _, (roster,) = await self._rooms.enter(user_id, room_id, (Roster, Roster.key_of(room_id)))
            agent = roster.find(participant_id) if roster else None
            if agent is None:
                raise NotFound("agent", participant_id)
            if user_id not in (agent.owner_id, head.creator_id):
                raise Forbidden("Only the agent's owner or the channel's creator can remove it.")
            roster.agents.remove(agent)
            await self._engine.commit(roster, agent.dismissal())

        await retrying(attempt)

    async def dismiss(self, due: Due) -> None:
        """Ends any run that it has, and deletes what its runs saw of the room."""
        with suppress(NotFound):
            await self._engine.deleter.delete(due.owner, due.target)


def _handle_from(name: str) -> str:
    return "-".join(re.findall(r"\w+", name.lower()))[:_HANDLE_CHARACTERS].rstrip("-") or "agent"


def _chat_for(agent: SeatedAgent, room_id: str) -> ChatRecord:
    now = clock.now()
    return ChatRecord(
        id=agent.chat_id,
        owner=agent.owner_id,
        title=f"@{agent.handle}",
        agent_id=agent.agent_id,
        parent_chat_id=room_id,
        channel="web_chat",
        created_at=now,
        updated_at=now,
    )
