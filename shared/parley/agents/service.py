"""Creating, reading and changing agents."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from parley.agents.models import DEFAULT_AGENT, Agent, AgentRecord, AgentUpdate, NewAgent
from parley.backends.store import Store, retrying
from parley.backends.table import Delete
from parley.core import limits
from parley.core.errors import InvalidRequest, NotFound, WrongState
from parley.core.ids import new_id
from parley.core.model_choice import CheckChoice, revise
from parley.core.schemas import Page

T = TypeVar("T")
CheckImageChoice = Callable[[str, str | None, str | None], Awaitable[None]]

_MOST_PREFERRED = 20


class Agents:
    def __init__(self, store: Store, check_choice: CheckChoice, check_image_choice: CheckImageChoice) -> None:
        self._store, self._check_choice, self._check_image_choice = store, check_choice, check_image_choice

    async def get(self, owner: str, agent_id: str) -> AgentRecord:
        agent = await self._store.get(AgentRecord, AgentRecord.key_of(owner, agent_id))
        if agent is None and agent_id != DEFAULT_AGENT:
            raise NotFound("agent", agent_id)
        return agent or AgentRecord.default(owner)

    async def page(self, owner: str, limit: int, cursor: str | None) -> Page[Agent]:
        """The default agent comes first, whether or not it is stored."""
        others = AgentRecord.key_of(owner, "agent_")
        if cursor:
            return await self._store.page(AgentRecord, others, limit, cursor)
        page = await self._store.page(AgentRecord, others, limit - 1, None)
        page.items.insert(0, await self.get(owner, DEFAULT_AGENT))
        return page

    async def create(self, owner: str, new: NewAgent) -> AgentRecord:
        return await self._save(AgentRecord(id=new_id("agent"), owner=owner, name=new.name), new)

    async def update(self, owner: str, agent_id: str, update: AgentUpdate) -> AgentRecord:
        async def attempt() -> AgentRecord:
            return await self._save(await self.get(owner, agent_id), update)

        return await retrying(attempt)

    async def delete(self, owner: str, agent_id: str) -> None:
        if agent_id == DEFAULT_AGENT:
            raise WrongState("The default agent cannot be deleted. Change it instead.")
        await self._store.commit(Delete((await self.get(owner, agent_id)).table_key()))

    async def _save(self, agent: AgentRecord, update: AgentUpdate) -> AgentRecord:
        grants = _merged("grants", agent.grants, update.grants, limits.GRANTS_PER_AGENT)
        preferred = _merged("preferred_tools", agent.preferred_tools, update.preferred_tools, _MOST_PREFERRED)
        update.apply_to(agent)
        agent.grants, agent.preferred_tools = grants, preferred
        if revise(agent, update.model_fields_set):
            await self._check_choice(agent.owner, agent)
        if "voice_provider" in update.model_fields_set and "voice_model" not in update.model_fields_set:
            agent.voice_model = None
        if update.voice_provider or update.voice_model:
            await self._check_choice(agent.owner, AgentUpdate(provider=agent.voice_provider, model=agent.voice_model))
        if "image_provider" in update.model_fields_set and "image_model" not in update.model_fields_set:
            agent.image_model = None
        if update.image_provider or update.image_model:
            await self._check_image_choice(agent.owner, agent.image_provider, agent.image_model)
        if update.subagent_model:
            await self._check_choice(agent.owner, AgentUpdate(model=update.subagent_model))
        if agent.subagent_model and agent.subagent_models is not None:
            agent.subagent_models = list(dict.fromkeys([*agent.subagent_models, agent.subagent_model]))
        await self._store.commit(agent)
        return agent


def _merged(field: str, current: Mapping[str, T], changes: Mapping[str, T | None], most: int) -> dict[str, T]:
    merged = {name: value for name, value in {**current, **changes}.items() if value is not None}
    if len(merged) > most:
        raise InvalidRequest(f"{field}: an agent may have {most:,} at most.")
    return merged
