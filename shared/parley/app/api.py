"""The one FastAPI app, which every backend serves."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.types import Receive, Scope, Send

from parley import __version__
from parley.accounts import routes as accounts
from parley.agents import routes as agents
from parley.app.errors import ErrorBody, answer_error
from parley.app.middleware import BodyLimit, ErrorBoundary, RequestId
from parley.app.page import add_page
from parley.app.services import Services
from parley.attachments import routes as attachments
from parley.chats import routes as chats
from parley.core.errors import ParleyError
from parley.delegation import routes as delegation
from parley.images import routes as images
from parley.notifications import routes as notifications
from parley.providers import routes as providers
from parley.schedules import routes as schedules
from parley.tools import routes as tools
from parley.tools.mcp import routes as mcp
from parley.turns import routes as turns
from parley.usage import routes as usage
from parley.voice import routes as voice


def create_app(services: Services, *, turns_first: bool = False) -> FastAPI:
    """With `turns_first`, the routes that a turn does not need are built when one is first asked for."""
    app = FastAPI(
        title="Parley",
        summary="A chat backend that never loses or doubles a message.",
        version=__version__,
        docs_url=None,  # The built-in pages load their scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={"default": {"model": ErrorBody, "description": "An error."}},
        middleware=_middleware(services.settings.allowed_origins),
        exception_handlers=dict.fromkeys((ParleyError, RequestValidationError, HTTPException), answer_error),
        # FastAPI's own telemetry records exception text, which may quote a message.
        telemetry={"tracing": False, "metrics": False, "logs": False, "operation_spans": False},
    )
    app.state.authenticate = services.authenticate

    # Routes are tried in order, so the busiest come first.
    app.include_router(turns.router(services.engine, services.chats))
    app.include_router(chats.router(services.chats))
    app.include_router(turns.run_router(services.engine, services.chats))

    @app.get("/healthz", tags=["operations"])
    async def check_health() -> dict[str, str]:
        """Answers once Parley is ready. It needs no token."""
        return {"status": "ok", "version": __version__}

    not_found = app.router.default

    async def add_the_rest_and_route(scope: Scope, receive: Receive, send: Send) -> None:
        app.router.default = not_found
        _add_the_rest(app, services)
        await app.router.app(scope, receive, send)

    async def answer_wrong_method(request: Request, error: Exception) -> Any:
        """`POST /api/chats/import` looks like a wrong method for `/api/chats/{chat_id}` until its route is there."""
        waiting = app.router.default is add_the_rest_and_route
        return add_the_rest_and_route if waiting else await answer_error(request, error)

    if turns_first:
        app.router.default = add_the_rest_and_route
        app.add_exception_handler(405, answer_wrong_method)
    else:
        _add_the_rest(app, services)
    return app


def _add_the_rest(app: FastAPI, services: Services) -> None:
    for build in services.routers:
        app.include_router(build())
    app.include_router(agents.router(services.agents))
    app.include_router(providers.router(services.providers, services.provider_checker))
    app.include_router(accounts.router(services.users, services.api_keys))
    app.include_router(usage.router(services.store, services.budgets, services.users, services.api_keys))
    app.include_router(attachments.router(services.attachments, services.uploads))
    app.include_router(images.router(services.engine, services.chats))
    app.include_router(voice.router(services.transcription))
    app.include_router(schedules.router(services.schedules))
    app.include_router(delegation.router(services.children))
    holds = services.backend.holds_requests
    app.include_router(notifications.router(services.store, services.updates, services.webhooks, holds_requests=holds))
    views = tools.ToolViews(services.toolbox, services.tool_settings, services.agents, services.providers.connections)
    app.include_router(tools.router(views, services.tool_settings, services.web_search))
    app.include_router(mcp.router(services.mcp_servers, services.mcp_authorizer, services.tool_settings, views))
    add_page(app, services)


def _middleware(allowed_origins: list[str]) -> list[Middleware]:
    cors = Middleware(
        CORSMiddleware,
        allow_origins=allowed_origins,
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["x-request-id", "retry-after"],
        max_age=7200,
    )
    return [
        Middleware(RequestId),
        *([cors] if allowed_origins else []),
        Middleware(ErrorBoundary),
        Middleware(BodyLimit),
    ]
