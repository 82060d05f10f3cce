"""Makes the app an origin of CloudFront's, within the limits of a Lambda invocation."""

import asyncio
import hmac
from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from parley.app.errors import error_response
from parley.aws.host import Host
from parley.core.errors import Forbidden, ParleyError, SetupError, TookTooLong, Unavailable

SECRET_VARIABLE = "PARLEY_AWS_ORIGIN_SECRET"
SECRET_HEADER, HOST_HEADER = "x-parley-origin", "x-parley-host"

_TOO_LONG = "This took longer than a request can last here. Ask for less, or stream the answer."


class Origin:
    """`first_byte_seconds` is how long an answer may take to begin, and `seconds_left` reads Lambda's deadline."""

    def __init__(
        self, host: Host, app: ASGIApp, secret: str, first_byte_seconds: float, seconds_left: Callable[[Scope], float]
    ) -> None:
        if not secret:
            raise SetupError(f"{SECRET_VARIABLE} is empty, which would open this origin to everyone.")
        self._host, self._secret = host, secret.encode()
        self._first_byte_seconds, self._seconds_left = first_byte_seconds, seconds_left
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if not hmac.compare_digest(Headers(scope=scope).get(SECRET_HEADER, "").encode(), self._secret):
                raise Forbidden("This address is not for clients. Use the stack's Url.")
            _restore_viewer(scope)
            async with self._host.invocation(self._seconds_left(scope)) as deadline:
                last = await self._answer(scope, receive, send, deadline)
            await send(last)
        except (ParleyError, SetupError) as error:
            refusal = error if isinstance(error, ParleyError) else Unavailable(str(error))
            await error_response(refusal)(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send, deadline: float) -> Message:
        """Sends all but the last message, and returns that. The process may freeze as soon as it is sent."""
        started, last = False, {"type": "http.response.body"}
        patience = asyncio.timeout_at(min(deadline, asyncio.get_running_loop().time() + self._first_byte_seconds))

        async def send_all_but_last(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                patience.reschedule(deadline)
            elif not message.get("more_body"):
                return last.update(message)
            return await send(message)

        try:
            async with patience:
                await self._app(scope, receive, send_all_but_last)
        except TimeoutError:
            if not started:  # A stream just ends, and its client goes on from the last event.
                raise TookTooLong(_TOO_LONG) from None
        return last


def _restore_viewer(scope: Scope) -> None:
    headers = MutableHeaders(scope=scope)
    del headers[SECRET_HEADER]
    if host := headers.get(HOST_HEADER):
        headers["host"], scope["scheme"] = host, "https"
