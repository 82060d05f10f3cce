"""Builds each group of routes when a request first gets as far as it, so that a start pays only for what it serves."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from fastapi import APIRouter, FastAPI
from starlette.routing import BaseRoute, Match
from starlette.types import Receive, Scope, Send

_API_PATHS = ("/api/", "/v1/", "/realtime")


class LateRoutes(BaseRoute):
    """The app's last route. It takes any request for the API while there is something left to build."""

    def __init__(self, app: FastAPI, builders: Iterable[Callable[[], list[APIRouter]]]) -> None:
        self._app, self._builders, self._describe = app, deque(builders), app.openapi
        app.routes.append(self)
        app.openapi = self._describe_all  # type: ignore[method-assign]

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return Match.FULL if scope["path"].startswith(_API_PATHS) else Match.NONE, {}

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._build_next()
        await self._app.router.app(scope, receive, send)

    def build_all(self) -> None:
        while self._builders:
            self._build_next()

    def _build_next(self) -> None:
        for router in self._builders[0]():
            self._app.include_router(router)
        self._builders.popleft()
        self._app.routes.remove(self)
        if self._builders:
            self._app.routes.append(self)

    def _describe_all(self) -> dict[str, Any]:
        self.build_all()
        return self._describe()
