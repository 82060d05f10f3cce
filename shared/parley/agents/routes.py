"""A user's agents, and the remote ones that an operator registers for everyone."""

from fastapi import APIRouter

from parley.agents.models import Agent, AgentUpdate, CreatedAgent, NewAgent
from parley.agents.service import Agents
from parley.backends.records import DEPLOYMENT
from parley.core.access import Admin, Operator, Reader
from parley.core.schemas import Page, PageCursor, PageLimit, PathId


def router(agents: Agents) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["agents"])

    @routes.post("/agents", status_code=201)
    async def create_agent(body: NewAgent, caller: Admin) -> CreatedAgent:
        """Make an agent, or register a remote one."""
        return await agents.create(caller.id, body)

    @routes.get("/agents")
    async def list_agents(caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[Agent]:
        """List your agents, starting with `default`, and then the shared ones. No agent is contacted."""
        return await agents.page(caller.id, limit, cursor)

    @routes.get("/agents/{agent_id}")
    async def get_agent(agent_id: PathId, caller: Reader) -> Agent:
        """Read an agent."""
        return await agents.get(caller.id, agent_id)

    @routes.patch("/agents/{agent_id}")
    async def update_agent(agent_id: PathId, body: AgentUpdate, caller: Admin) -> Agent:
        """Change the fields that you send."""
        return await agents.update(caller.id, agent_id, body)

    @routes.delete("/agents/{agent_id}", status_code=204)
    async def delete_agent(agent_id: PathId, caller: Admin) -> None:
        """Delete an agent. Its chats stay readable, and go on once they are given another agent."""
        await agents.delete(caller.id, agent_id)

    @routes.post("/operator/agents", status_code=201)
    async def create_shared_agent(body: NewAgent, caller: Operator) -> CreatedAgent:
        """Register a remote agent that every user may chat with."""
        return await agents.create(DEPLOYMENT, body)

    @routes.patch("/operator/agents/{agent_id}")
    async def update_shared_agent(agent_id: PathId, body: AgentUpdate, caller: Operator) -> Agent:
        """Change a shared agent."""
        return await agents.update(DEPLOYMENT, agent_id, body)

    @routes.delete("/operator/agents/{agent_id}", status_code=204)
    async def delete_shared_agent(agent_id: PathId, caller: Operator) -> None:
        """Stop sharing an agent."""
        await agents.delete(DEPLOYMENT, agent_id)

    return routes
