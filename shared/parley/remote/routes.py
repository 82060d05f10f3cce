"""Callbacks, checks, decisions and syncs. An agent is registered at `/api/agents`, as any other is."""

from typing import Annotated

from fastapi import APIRouter, Query

from parley.agents.service import Agents
from parley.chats.service import Chats
from parley.core.access import Reader, Runner
from parley.core.errors import ParleyError, WrongState
from parley.core.schemas import HELD, Page, PathId, Problem, Schema
from parley.providers.check import ProviderCheck
from parley.remote.client import RemoteAgents
from parley.remote.decisions import Pick, decide
from parley.remote.handoff import Handoffs
from parley.remote.protocol import Callback, RemoteTurn
from parley.remote.sync import Sync, Synced
from parley.turns.engine import Engine
from parley.turns.routes import Accepted


class Received(Schema):
    received: bool = True


def router(
    agents: Agents, chats: Chats, engine: Engine, remote: RemoteAgents, handoffs: Handoffs, sync: Sync
) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["remote agents"])

    @routes.post("/callbacks/turn")
    async def complete_turn(body: Callback) -> Received:
        """A remote agent's answer. Its capability is its permission, and is good once."""
        await handoffs.called_back(body)
        return Received()

    @routes.post("/agents/{agent_id}/check", openapi_extra=HELD)
    async def check_agent(agent_id: PathId, caller: Runner) -> ProviderCheck:
        """See whether a remote agent is up, and takes its secret."""
        agent = await agents.get(caller.id, agent_id)
        if agent.kind != "remote":
            raise WrongState("This agent is not a remote one. Check its provider instead.")
        try:
            await remote.request(agent, "GET", "/health")
        except ParleyError as failure:
            return ProviderCheck(ok=False, error=Problem(code=failure.code, message=failure.message))
        return ProviderCheck(ok=True)

    @routes.post("/chats/{chat_id}/decisions", status_code=202)
    async def pick_option(chat_id: PathId, body: Pick, caller: Runner) -> Accepted:
        """Pick one of the latest reply's options. Its question is asked again, with your choice."""
        return Accepted(run_id=await decide(chats, engine, caller, chat_id, body))

    @routes.post("/chats/{chat_id}/remote/sync", openapi_extra=HELD)
    async def sync_chat(chat_id: PathId, caller: Runner) -> Synced:
        """Mend the chat from the last 100 turns of its agent's own history."""
        return await sync.sync(caller.id, chat_id)

    @routes.get("/chats/{chat_id}/remote/earlier", openapi_extra=HELD)
    async def list_earlier_turns(
        chat_id: PathId, caller: Reader, cursor: Annotated[str, Query(max_length=1000)] = ""
    ) -> Page[RemoteTurn]:
        """Turns from the agent's archive, oldest first. Begin with a sync's `earlier_cursor`."""
        return await sync.earlier(caller.id, chat_id, cursor)

    return routes
