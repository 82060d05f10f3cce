"""The compatible endpoints. A chat's turn needs none of them, so they are imported with their routes."""

from typing import TYPE_CHECKING

from fastapi import APIRouter

from parley.compat.stored_responses import FORGET_RESPONSE, StoredResponses

if TYPE_CHECKING:
    from parley.app.services import Services


def add(services: "Services") -> None:
    stored = StoredResponses(services.store)
    services.sweeper.handlers[FORGET_RESPONSE] = stored.forget
    services.routers.append(lambda: _router(services, stored))


def _router(services: "Services", stored: StoredResponses) -> list[APIRouter]:
    from parley.compat import ollama_routes, openai_routes, realtime_routes
    from parley.compat.gateway import Gateway
    from parley.compat.loop import AgentLoop
    from parley.compat.sessions import routes as session_routes
    from parley.compat.sessions.assistance import Assistance
    from parley.compat.sessions.names import SessionNames
    from parley.compat.sessions.turns import SessionTurns
    from parley.compat.sessions.views import SessionViews

    store, chats, engine = services.store, services.chats, services.engine
    gateway = Gateway(store, services.providers, services.requests, services.model_calls, services.budgets)
    loop = AgentLoop(store, gateway, services.tool_settings, services.toolbox, engine.tool_round)
    names = SessionNames(store, chats)
    turns, views = SessionTurns(gateway, names, engine), SessionViews(store, chats, engine)
    assistance = Assistance(store, chats, gateway)
    return [
        openai_routes.router(gateway, loop, stored),
        ollama_routes.router(gateway),
        realtime_routes.router(gateway),
        session_routes.router(names, turns, views, assistance, engine, services.attachments),
    ]
