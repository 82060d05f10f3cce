"""All HTTP that Parley sends: pooled, with no redirects and no cookies, and behind the address guard."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, suppress
from functools import cached_property

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from parley import __version__
from parley.core.address_guard import AddressGuard, PublicResolver

CONNECT_SECONDS = 10
NETWORK_ERRORS = (aiohttp.ClientError, TimeoutError)


class Outbound:
    def __init__(self, guard: AddressGuard, resolver: AbstractResolver | None = None) -> None:
        self._guard = guard
        self._given_resolver = resolver
        # A pool for each, so that a guarded request never reuses a connection that was made unchecked.
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    def request(
        self,
        method: str,
        url: str,
        *,
        silence_seconds: float,
        headers: Mapping[str, str] | None = None,
        body: bytes | aiohttp.FormData | None = None,
        vouched: bool = False,
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """`vouched` skips the guard, and is only for a URL from the deployment's own settings."""
        target = URL(url) if vouched else self._guard.check(url)
        session = self._session(trusted=vouched or self._guard.trusts(target))
        timeout = aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=silence_seconds)
        return session.request(method, target, headers=headers, data=body, timeout=timeout, allow_redirects=False)

    async def vet(self, url: str) -> None:
        """Refuse now a URL that a request would refuse later. A name that does not resolve yet passes."""
        target = self._guard.check(url)
        if not self._guard.trusts(target):
            with suppress(OSError, UnicodeError):
                await PublicResolver(self._resolver).resolve(target.raw_host or "", 443)

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    @cached_property
    def _resolver(self) -> AbstractResolver:
        return self._given_resolver or aiohttp.ThreadedResolver()

    def _session(self, *, trusted: bool) -> aiohttp.ClientSession:
        if trusted not in self._sessions:
            resolver = self._resolver if trusted else PublicResolver(self._resolver)
            self._sessions[trusted] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, resolver=resolver),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"user-agent": f"Parley/{__version__}"},
            )
        return self._sessions[trusted]


async def read_at_most(response: aiohttp.ClientResponse, size: int) -> bytes:
    body = bytearray()
    while len(body) < size and (received := await response.content.read(size - len(body))):
        body += received
    return bytes(body)
