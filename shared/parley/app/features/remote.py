"""Wires remote agents, and artifacts, which they and Parley's own agents make."""

from typing import TYPE_CHECKING

from fastapi import APIRouter

from parley.artifacts.board import Board
from parley.artifacts.edits import Edits
from parley.artifacts.tools import ArtifactMaker
from parley.remote.handoff import Handoffs
from parley.remote.links import FORGET, HAND_OVER, Links

if TYPE_CHECKING:
    from parley.app.services import Services


def add(services: "Services") -> None:
    store, chats, engine, remote = services.store, services.chats, services.engine, services.remote_agents
    links, maker = Links(store, chats, services.agents, remote, engine), ArtifactMaker(store)
    handoffs = Handoffs(services.settings, engine, remote, links, services.attachments)
    edits = Edits(store, chats, links.informed_conversation_of)

    def router() -> list[APIRouter]:
        from parley.artifacts import routes as artifact_routes
        from parley.history.editions import Editions
        from parley.remote import routes
        from parley.remote.sync import Sync

        sync = Sync(store, chats, engine.runs, links, Editions(store).supersede)
        return [
            routes.router(services.agents, chats, engine, remote, handoffs, sync),
            artifact_routes.router(edits),
        ]

    services.routers.append(router)
    services.toolbox.add(maker.tool())
    services.sweeper.handlers |= {HAND_OVER: links.hand_over, FORGET: links.forget}
    services.history.forks.hooks.append(edits.board_of_fork)
    services.history.imports.hooks += [edits.fill_board, links.imported]
    engine.steps["handoff"] = handoffs.step
    engine.contexts.sections.append(Board)
    engine.finisher.hooks.append(maker.ended)
    engine.deleter.hooks.append(links.deleted)
