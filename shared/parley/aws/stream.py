"""The stream function: streams and slow calls, through a Function URL and the Lambda Web Adapter."""

import os
import time

import uvicorn
from msgspec import json
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from parley.app.api import create_app
from parley.aws.host import TRACE_VARIABLE, Host
from parley.aws.origin import Origin
from parley.aws.start import nobody_waits

FIRST_BYTE_SECONDS = 110
"""CloudFront waits for 120."""
STATUS_HEADER = "x-parley-status"


def stream_app(host: Host, secret: str) -> ASGIApp:
    app = create_app(host.services, ahead=nobody_waits())
    return _NeverEmpty(Origin(host, app, secret, FIRST_BYTE_SECONDS, _begin_invocation))


def serve(host: Host, app: ASGIApp) -> None:
    config = uvicorn.Config(
        app,
        port=int(os.environ["AWS_LWA_PORT"]),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=24 * 3600,  # A timer that ran out during a freeze would close the adapter's connection.
    )
    host.loop.run_until_complete(uvicorn.Server(config).serve())


def _begin_invocation(scope: Scope) -> float:
    """Does for the trace what Lambda's own runtime would, so that logs and AWS calls join it. Gives the time left."""
    context = json.decode(Headers(scope=scope)["x-amzn-lambda-context"])
    os.environ[TRACE_VARIABLE] = context.get("xray_trace_id") or ""
    return float(context["deadline"] / 1000 - time.time())


class _NeverEmpty:
    """A streamed reply with no body hangs. So it leaves as a 200 with one byte, which the edge undoes."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start: Message | None = None

        async def send_with_body(message: Message) -> None:
            nonlocal start
            if message["type"] == "http.response.start":
                start = message
                return
            if start:
                if not (message.get("body") or message.get("more_body")):
                    MutableHeaders(scope=start).update({"content-length": "1", STATUS_HEADER: str(start["status"])})
                    start["status"], message["body"] = 200, b"\n"
                await send(start)
                start = None
            await send(message)

        await self._app(scope, receive, send_with_body)
