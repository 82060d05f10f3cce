"""Wires in people and rooms."""

from typing import TYPE_CHECKING

from fastapi import APIRouter

from parley.rooms.agents import RoomAgents
from parley.rooms.answers import Answers
from parley.rooms.files import Files
from parley.rooms.membership import Membership
from parley.rooms.messages import Messages
from parley.rooms.people import People
from parley.rooms.records import ADMIT_MEMBERS, ANSWER_MENTION, DISMISS_AGENT, EXPIRE_FILE, PURGE_ROOM
from parley.rooms.sending import Sender
from parley.rooms.service import Rooms
from parley.rooms.tools import RoomTools
from parley.usage.rate_limit import RateLimit

if TYPE_CHECKING:
    from parley.app.services import Services


def add(services: "Services") -> None:
    store, sweeper, engine, settings = services.store, services.sweeper, services.engine, services.settings
    people = People(store, services.users, shows_emails="anyone" not in map(str.lower, settings.oidc_allow))
    rooms = Rooms(store, people)
    sender = Sender(store, sweeper, rooms, people, services.model_calls)
    membership, messages = Membership(store, sweeper, rooms, people), Messages(store, rooms, people, sender)
    files = Files(store, services.backend.blobs, services.uploads.direct, rooms)
    tools = RoomTools(services.toolbox, services.tool_settings, services.providers.connections)
    agents = RoomAgents(store, engine, rooms, services.agents, tools)
    # A count of its own, so that other members cannot use up what the owner's reminders need.
    daily = RateLimit(store, "answers in rooms", settings.unattended_runs_per_day, "day")
    answers = Answers(store, engine, messages, tools, daily)

    services.authenticate.hooks.append(people.note_sign_in)
    services.users.removal_hooks.append(membership.remove_everywhere)
    engine.finisher.hooks.append(answers.ended)
    sweeper.handlers |= {
        ADMIT_MEMBERS: membership.admit,
        PURGE_ROOM: membership.purge,
        EXPIRE_FILE: files.expire,
        ANSWER_MENTION: answers.attend,
        DISMISS_AGENT: agents.dismiss,
    }

    def router() -> list[APIRouter]:
        from parley.rooms import file_routes, people_routes, routes

        return [
            routes.message_router(sender, messages, holds_requests=services.backend.holds_requests),
            routes.router(rooms, membership),
            routes.agent_router(agents, services.agents),
            file_routes.router(rooms, files),
            people_routes.router(people),
        ]

    services.routers.append(router)
