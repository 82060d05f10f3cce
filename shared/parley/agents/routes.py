"""Agents."""

from fastapi import APIRouter

from parley.agents.models import Agent, AgentUpdate, NewAgent
from parley.agents.service import Agents
from parley.core.access import Admin, Reader
from parley.core.schemas import Page, PageCursor, PageLimit, PathId


def router(agents: Agents) -> APIRouter:
    routes = APIRouter(prefix="/api/agents", tags=["agents"])

    @routes.post("", status_code=201)
    async def create_agent(body: NewAgent, caller: Admin) -> Agent:
        """Make an agent."""
        return await agents.create(caller.id, body)

    @routes.get("")
    async def list_agents(caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[Agent]:
        """List your agents, starting with `default`."""
        return await agents.page(caller.id, limit, cursor)

    @routes.get("/{agent_id}")
    async def get_agent(agent_id: PathId, caller: Reader) -> Agent:
        """Read an agent."""
        return await agents.get(caller.id, agent_id)

    @routes.patch("/{agent_id}")
    async def update_agent(agent_id: PathId, body: AgentUpdate, caller: Admin) -> Agent:
        """Change the fields that you send."""
        return await agents.update(caller.id, agent_id, body)

    @routes.delete("/{agent_id}", status_code=204)
    async def delete_agent(agent_id: PathId, caller: Admin) -> None:
        """Delete an agent. Its chats stay readable, and go on once they are given another agent."""
        await agents.delete(caller.id, agent_id)

    return routes
