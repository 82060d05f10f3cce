"""What happens around every request. Plain ASGI, which adds nothing to the cost of each streamed chunk."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from parley.app.errors import error_response
from parley.core import limits, telemetry
from parley.core.errors import ParleyError, TooLarge
from parley.core.ids import new_id


class RequestId:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request_id = new_id("req")
        telemetry.request_id.set(request_id)

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                added = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        await self._app(scope, receive, send_with_id)


class ErrorBoundary:
    """Answers an unexpected exception with an opaque 500. Starlette's own stands outside CORS, so pages miss it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def send_and_note(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        except Exception as error:
            telemetry.log_failure("request failed", error)
            if not started:
                fault = ParleyError(f"Parley had a fault of its own. Its log has {telemetry.request_id.get()}.")
                await error_response(fault)(scope, receive, send)


class BodyLimit:
    """Stops reading at the limit, and before the first byte when the length is declared."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        declared = next((value for name, value in scope.get("headers", ()) if name == b"content-length"), b"")
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            limit = scope.get(limits.BODY_LIMIT, limits.BODY_BYTES)
            _refuse_past(limit, int(declared) if declared.isdigit() else 0)
            message = await receive()
            received += len(message.get("body", b""))
            _refuse_past(limit, received)
            return message

        await self._app(scope, receive_within_limit, send)


def _refuse_past(limit: int, size: int) -> None:
    if size > limit:
        raise TooLarge(f"The body is larger than the limit of {limit // 2**20} MiB.")
