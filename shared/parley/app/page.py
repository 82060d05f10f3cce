"""Serves the web client that `make web` builds. Nothing is read until a browser asks."""

import re
from pathlib import Path

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from yarl import URL

from parley.app.page_sign_in import PageSignIn
from parley.app.services import Services
from parley.backends.ports import Blobs
from parley.core.errors import Unavailable

STATIC = Path(__file__).with_name("static")

_FILE = re.compile(r"/((?:assets/)?[\w-][\w.-]{0,200}\.(css|js|png|svg|webmanifest|woff2))", re.ASCII)
_NEVER_A_SCREEN = re.compile(r"/(api|v1|assets)(/|$)")
_TYPES = {  # The `mimetypes` module answers differently from one machine to the next.
    "css": "text/css",
    "js": "text/javascript",
    "png": "image/png",
    "svg": "image/svg+xml",
    "webmanifest": "application/manifest+json",
    "woff2": "font/woff2",
}
_ENCODINGS = {"br": ".br", "gzip": ".gz"}
_FRESH = {"cache-control": "no-cache", "vary": "accept"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' blob:; "
    "manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; connect-src 'self'"
)


def add_page(app: FastAPI, services: Services) -> None:
    """The page answers only what no route does, so it costs the API nothing and hides none of its errors."""
    app.router.default = _Page(
        PageSignIn(services.settings, services.outbound), services.backend.blobs, app.router.default
    )


class _Page:
    def __init__(self, sign_in: PageSignIn, blobs: Blobs, not_found: ASGIApp) -> None:
        self._sign_in, self._blobs, self._not_found = sign_in, blobs, not_found

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reading = scope.get("method") in ("GET", "HEAD")
        response = await self._answer(scope["path"], Headers(scope=scope)) if reading else None
        await (response or self._not_found)(scope, receive, send)

    async def _answer(self, path: str, headers: Headers) -> Response | None:
        if path == "/config.json":
            return JSONResponse({"oidc": await self._sign_in.config()}, headers=_FRESH)
        if file := _FILE.fullmatch(path):
            return _built_file(file[1], _TYPES[file[2]], headers.get("accept-encoding", ""))
        if "text/html" in headers.get("accept", "") and not _NEVER_A_SCREEN.match(path):
            return _index([*await self._sign_in.origins(), *await self._upload_origins()])
        # Ollama's clients look for these words before they will use a server.
        return PlainTextResponse("Ollama is running", headers=_FRESH) if path == "/" else None

    async def _upload_origins(self) -> list[str]:
        form = await self._blobs.grant_upload("transient/never-used", 1, 1)
        return [str(URL(form[0]).origin())] if form else []


def _index(other_origins: list[str]) -> Response:
    if not (STATIC / "index.html").is_file():
        raise Unavailable("The web page has not been built. Run `make web`, which needs Node.js.")
    headers = {"content-security-policy": " ".join([_POLICY, *other_origins]), "referrer-policy": "no-referrer"}
    return Response((STATIC / "index.html").read_bytes(), media_type="text/html", headers=_FRESH | headers)


def _built_file(name: str, media_type: str, accept_encoding: str) -> Response | None:
    # An asset's name holds a hash of its content.
    lifetime = "max-age=31536000, immutable" if name.startswith("assets/") else "max-age=3600"
    headers = {"cache-control": f"public, {lifetime}", "vary": "accept-encoding"}
    accepted = {part.strip() for part in accept_encoding.split(",")}
    for encoding, suffix in _ENCODINGS.items():
        if encoding in accepted and (packed := STATIC / (name + suffix)).is_file():
            return FileResponse(packed, media_type=media_type, headers=headers | {"content-encoding": encoding})
    return FileResponse(STATIC / name, media_type=media_type, headers=headers) if (STATIC / name).is_file() else None
