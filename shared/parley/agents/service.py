"""Creating, reading and changing agents."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Protocol, TypeVar

from yarl import URL

from parley.agents.models import DEFAULT_AGENT, SHARED, Agent, AgentRecord, AgentUpdate, CreatedAgent, NewAgent
from parley.backends.records import DEPLOYMENT
from parley.backends.store import Store, retrying
from parley.backends.table import Delete
from parley.core import limits
from parley.core.errors import Forbidden, InvalidRequest, NotFound, WrongState
from parley.core.ids import new_id, new_token
from parley.core.model_choice import CheckChoice, revise
from parley.core.schemas import Page

T = TypeVar("T")
CheckImageChoice = Callable[[str, str | None, str | None], Awaitable[None]]

_MOST_PREFERRED = 20
_PREFIXES = ("agent", SHARED)


class Reaching(Protocol):
    """What it takes to register a remote agent, which lies above this package."""

    async def vet(self, url: str) -> None: ...

    async def seal(self, owner: str, secret: str) -> str: ...


class Agents:
    def __init__(
        self, store: Store, check_choice: CheckChoice, check_image_choice: CheckImageChoice, reaching: Reaching
    ) -> None:
        self._reaching = reaching
        self._store, self._check_choice, self._check_image_choice = store, check_choice, check_image_choice

    async def get(self, owner: str, agent_id: str) -> AgentRecord:
        agent = await self._store.get(AgentRecord, AgentRecord.key_of(owner, agent_id))
        if agent is None and agent_id != DEFAULT_AGENT:
            raise NotFound("agent", agent_id)
        return agent or AgentRecord.default(owner)

    async def page(self, owner: str, limit: int, cursor: str | None) -> Page[Agent]:
        """The default agent comes first, whether or not it is stored, and the shared ones last."""
        page: Page[Agent] = Page(items=[] if cursor else [await self.get(owner, DEFAULT_AGENT)])
        for prefix in _PREFIXES[cursor is not None and cursor.startswith(SHARED) :]:
            within = cursor.removeprefix(f"{prefix}.") if cursor else None
            part = await self._store.page(
                AgentRecord, AgentRecord.key_of(owner, f"{prefix}_"), limit - len(page.items), within
            )
            page.items, cursor = page.items + part.items, None
            if part.next_cursor:
                page.next_cursor = f"{prefix}.{part.next_cursor}"
                break
        return page

    async def create(self, owner: str, new: NewAgent) -> CreatedAgent:
        remote, shared = new.kind == "remote", owner == DEPLOYMENT
        if (shared and not remote) or (remote and not new.url):
            raise InvalidRequest('Give `kind: "remote"` and a `url`.')
        if made := new_token(32) if remote and not new.secret else None:
            new.secret = made
        agent = AgentRecord(id=new_id(_PREFIXES[shared]), owner=owner, name=new.name, kind=new.kind, shared=shared)
        return CreatedAgent(**dict(await self._save(agent, new)), secret=made)

    async def update(self, owner: str, agent_id: str, update: AgentUpdate) -> AgentRecord:
        async def attempt() -> AgentRecord:
            return await self._save(await self._own(owner, agent_id), update)

        return await retrying(attempt)

    async def delete(self, owner: str, agent_id: str) -> None:
        if agent_id == DEFAULT_AGENT:
            raise WrongState("The default agent cannot be deleted. Change it instead.")
        await self._store.commit(Delete((await self._own(owner, agent_id)).table_key()))

    async def _own(self, owner: str, agent_id: str) -> AgentRecord:
        agent = await self.get(owner, agent_id)
        if agent.shared and owner != DEPLOYMENT:
            raise Forbidden("This agent is shared. An operator changes it, at /api/operator/agents.")
        if owner == DEPLOYMENT and not agent.shared:
            raise NotFound("shared agent", agent_id)
        return agent

    async def _readdress(self, agent: AgentRecord, update: AgentUpdate) -> None:
        if agent.kind != "remote":
            raise InvalidRequest('Only an agent that was made with `kind: "remote"` has a url and a secret.')
        if update.url:
            await self._reaching.vet(update.url)
            address = URL(update.url)
            if agent.url and URL(agent.url).origin() != address.origin() and not update.secret:
                # Or pointing the URL elsewhere would be a way to read the secret.
                raise InvalidRequest("secret: give it again, since the url is on another host.")
            agent.url = str(address.with_query(None).with_fragment(None)).rstrip("/")
        if update.secret:
            agent.sealed_secret = await self._reaching.seal(agent.owner, update.secret)

    async def _save(self, agent: AgentRecord, update: AgentUpdate) -> AgentRecord:
        grants = _merged("grants", agent.grants, update.grants, limits.GRANTS_PER_AGENT)
        preferred = _merged("preferred_tools", agent.preferred_tools, update.preferred_tools, _MOST_PREFERRED)
        if update.url or update.secret:
            await self._readdress(agent, update)
        update.apply_to(agent, but={"url", "secret"})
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
