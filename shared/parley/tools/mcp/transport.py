"""Carries the SDK's requests through Parley's outbound client, so that they pass the address guard."""

from collections.abc import AsyncIterator

import aiohttp
import httpx2

from parley.core.errors import UrlNotAllowed
from parley.core.limits import TOOL_SECONDS
from parley.core.outbound import NETWORK_ERRORS, Outbound

_RESPONSE_BYTES = 16 * 2**20
_HANDLED_BY_AIOHTTP = {"host", "user-agent", "accept-encoding", "connection", "content-length", "content-encoding"}


class GuardedTransport(httpx2.AsyncBaseTransport):
    """It also notes refusals, which the SDK reports only as a general error."""

    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound
        self.challenge: str | None = None
        self.refusal: UrlNotAllowed | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and "last-event-id" not in request.headers:
            return httpx2.Response(405)  # A session lasts one tool round, so it has no use for the server's own stream.
        headers = {name: value for name, value in request.headers.items() if name not in _HANDLED_BY_AIOHTTP}
        body = await request.aread() or None
        try:
            sending = self._outbound.request(
                request.method, str(request.url), headers=headers, body=body, silence_seconds=TOOL_SECONDS + 1
            )
            response = await sending.__aenter__()
        except UrlNotAllowed as refusal:
            self.refusal = refusal
            raise httpx2.ConnectError("refused by the address guard") from None
        except NETWORK_ERRORS as error:
            raise httpx2.ConnectError(type(error).__name__) from None
        if response.status == 401:
            self.challenge = response.headers.get("www-authenticate", "")
        kept = [
            (name, value) for name, value in response.raw_headers if name.decode().lower() not in _HANDLED_BY_AIOHTTP
        ]
        return httpx2.Response(response.status, headers=kept, stream=_Body(response))


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            async for received in self._response.content.iter_any():
                if (size := size + len(received)) > _RESPONSE_BYTES:
                    raise httpx2.ReadError("the response is too large")
                yield received
        except NETWORK_ERRORS as error:
            raise httpx2.ReadError(type(error).__name__) from None

    async def aclose(self) -> None:
        self._response.release()
