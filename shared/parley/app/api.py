"""The one FastAPI app, which every backend serves."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware

from parley import __version__
from parley.app.errors import ErrorBody, answer_error
from parley.app.late_routes import LateRoutes
from parley.app.middleware import BodyLimit, ErrorBoundary, RequestId
from parley.app.page import add_page
from parley.app.routers import builders
from parley.app.services import Services
from parley.chats import routes as chats
from parley.core.errors import ParleyError
from parley.turns import routes as turns


def create_app(services: Services, *, ahead: bool = False) -> FastAPI:
    """With `ahead`, every route is built now."""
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

    app.include_router(turns.router(services.engine, services.chats))
    app.include_router(chats.router(services.chats))
    app.include_router(turns.run_router(services.engine, services.chats))

    @app.get("/healthz", tags=["operations"])
    async def check_health() -> dict[str, str]:
        """Answers once Parley is ready. It needs no token."""
        return {"status": "ok", "version": __version__}

    late_routes = LateRoutes(app, builders(services))
    if ahead:
        late_routes.build_all()
    add_page(app, services)
    return app


def _middleware(allowed_origins: list[str]) -> list[Middleware]:
    cors = Middleware(
        CORSMiddleware,
        allow_origins=allowed_origins,
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["x-request-id", "retry-after", "content-disposition"],
        max_age=7200,
    )
    return [
        Middleware(RequestId),
        *([cors] if allowed_origins else []),
        Middleware(ErrorBoundary),
        Middleware(BodyLimit),
    ]
