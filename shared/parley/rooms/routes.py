"""Rooms, their members, their agents and their messages."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from parley.agents.service import Agents
from parley.core.access import Admin, Reader, Runner
from parley.core.errors import InvalidRequest
from parley.core.schemas import Page, PageCursor, PageLimit, PathId
from parley.rooms import limits
from parley.rooms.agents import RoomAgents
from parley.rooms.membership import Membership
from parley.rooms.messages import Messages
from parley.rooms.models import (
    NewRoom,
    NewRoomAgent,
    NewRoomMessage,
    ReadMark,
    Room,
    RoomAgent,
    RoomMessage,
    RoomMessages,
    RoomUpdate,
)
from parley.rooms.people import Person
from parley.rooms.sending import Sender
from parley.rooms.service import Rooms

After = Annotated[int | None, Query(ge=0, lt=10**12, description="Gives the messages that follow this `seq`.")]
Wait = Annotated[float, Query(ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait for one. Not on AWS.")]

_POLL_SECONDS = 2


def router(rooms: Rooms, membership: Membership) -> APIRouter:
    routes = APIRouter(prefix="/api/rooms", tags=["rooms"])

    @routes.post("", status_code=201)
    async def create_room(body: NewRoom, caller: Runner, response: Response) -> Room:
        """Make a channel, or open a DM. A pair always has the same DM, which answers 200 once it exists."""
        room_id, created = await membership.create(caller.id, body)
        response.status_code = 201 if created else 200
        return await rooms.get(caller.id, room_id)

    @routes.get("")
    async def list_rooms(caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[Room]:
        """Your rooms, latest activity first."""
        return await rooms.page(caller.id, limit, cursor)

    @routes.get("/{room_id}")
    async def get_room(room_id: PathId, caller: Reader) -> Room:
        """One of your rooms."""
        return await rooms.get(caller.id, room_id)

    @routes.patch("/{room_id}")
    async def rename_room(room_id: PathId, body: RoomUpdate, caller: Runner) -> Room:
        """Rename a channel that you manage."""
        await membership.rename(caller.id, room_id, body.name)
        return await rooms.get(caller.id, room_id)

    @routes.put("/{room_id}/read", status_code=204)
    async def mark_room_read(room_id: PathId, body: ReadMark, caller: Runner) -> None:
        """Say how far you have read. The mark never moves back."""
        await rooms.mark_read(caller.id, room_id, body.seq)

    @routes.get("/{room_id}/members")
    async def list_members(
        room_id: PathId, caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None
    ) -> Page[Person]:
        """The people in a room, in the order in which they joined."""
        return await rooms.members(caller.id, room_id, limit, cursor)

    @routes.put("/{room_id}/members/{user_id}", status_code=204)
    async def add_member(room_id: PathId, user_id: PathId, caller: Runner) -> None:
        """Add someone to a channel that you manage."""
        await membership.add(caller.id, room_id, user_id)

    @routes.delete("/{room_id}/members/{user_id}", status_code=204)
    async def remove_member(room_id: PathId, user_id: PathId, caller: Admin) -> None:
        """Leave a channel, or remove someone from one that you manage. It takes effect at once."""
        await membership.remove(caller.id, room_id, user_id)

    return routes


def message_router(sender: Sender, messages: Messages, *, holds_requests: bool) -> APIRouter:
    routes = APIRouter(prefix="/api/rooms/{room_id}/messages", tags=["rooms"])

    @routes.post("", status_code=201)
    async def send_room_message(
        room_id: PathId, body: NewRoomMessage, caller: Runner, response: Response
    ) -> RoomMessage:
        """Send a message. The same one again answers 200."""
        message, created = await sender.send(caller, room_id, body)
        response.status_code = 201 if created else 200
        return message

    @routes.get("")
    async def list_room_messages(
        room_id: PathId,
        caller: Reader,
        limit: PageLimit = 50,
        cursor: PageCursor = None,
        after: After = None,
        wait: Wait = 0,
    ) -> RoomMessages:
        """The newest page, oldest first within it, or with `after` the messages that come next."""
        if after is None:
            page = await messages.newest(caller.id, room_id, limit, cursor)
            return RoomMessages(**dict(page), poll_after_seconds=0)
        if cursor:
            raise InvalidRequest("Give `after` for newer messages or `cursor` for older ones, but not both.")
        found = await messages.after(caller.id, room_id, after, limit, wait if holds_requests else 0)
        at_once = (holds_requests and wait) or len(found) == limit
        return RoomMessages(items=[*found], poll_after_seconds=0 if at_once else _POLL_SECONDS)

    return routes


def agent_router(room_agents: RoomAgents, agents: Agents) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["rooms"])

    @routes.get("/rooms/{room_id}/agents")
    async def list_room_agents(room_id: PathId, caller: Reader) -> Page[RoomAgent]:
        """The agents in a channel."""
        return Page(items=[*await room_agents.all(caller.id, room_id)])

    @routes.post("/rooms/{room_id}/agents", status_code=201)
    async def add_room_agent(room_id: PathId, body: NewRoomAgent, caller: Admin) -> RoomAgent:
        """Add one of your agents to a channel. It answers whoever mentions it, and you pay."""
        return await room_agents.add(caller.id, room_id, body, caller.key_id)

    @routes.delete("/rooms/{room_id}/agents/{participant_id}", status_code=204)
    async def remove_room_agent(room_id: PathId, participant_id: PathId, caller: Admin) -> None:
        """Remove your agent, or any agent from a channel that you manage."""
        await room_agents.remove(caller.id, room_id, participant_id)

    @routes.get("/agents/{agent_id}/room-tools")
    async def list_room_tools(agent_id: PathId, caller: Reader) -> Page[str]:
        """The tools that you could grant this agent in a room."""
        return Page(items=await room_agents.tools.usable(caller.id, await agents.get(caller.id, agent_id)))

    return routes
