"""What the web page must know to sign in through the deployment's OpenID Connect issuer. None of it is secret."""

import math
import time

from msgspec import Struct, json
from yarl import URL

from parley.core.outbound import NETWORK_ERRORS, Outbound, read_at_most
from parley.core.settings import Settings
from parley.core.telemetry import log_failure

_FRESH_SECONDS = 3600
_RETRY_SECONDS = 10


class _Endpoints(Struct):
    authorization_endpoint: str | None = None
    token_endpoint: str | None = None
    revocation_endpoint: str | None = None


class PageSignIn:
    def __init__(self, settings: Settings, outbound: Outbound) -> None:
        self._issuer, self._audience, self._outbound = settings.oidc_issuer, settings.oidc_audience, outbound
        self._endpoints: _Endpoints | None = None
        self._stale_at = -math.inf

    async def config(self) -> dict[str, str] | None:
        """None where there is no issuer, or where it has no sign-in page of its own, as Firebase has none."""
        endpoints = await self._discover()
        if not self._issuer or (endpoints and not endpoints.authorization_endpoint):
            return None
        return {"issuer": self._issuer, "client_id": self._audience[0]}

    async def origins(self) -> list[str]:
        """Those that the page must reach. Cognito's token endpoint is not on its issuer's host."""
        endpoints = await self._discover() or _Endpoints()
        urls = [URL(url) for url in (self._issuer, endpoints.token_endpoint, endpoints.revocation_endpoint) if url]
        return sorted({str(url.origin()) for url in urls if url.absolute})

    async def _discover(self) -> _Endpoints | None:
        """If the issuer is down, what it last said stays in use."""
        if self._issuer and time.time() > self._stale_at:
            url = f"{self._issuer.rstrip('/')}/.well-known/openid-configuration"
            try:
                async with self._outbound.request("GET", url, silence_seconds=3, vouched=True) as response:
                    response.raise_for_status()
                    self._endpoints = json.decode(await read_at_most(response, 2**20), type=_Endpoints)
                self._stale_at = time.time() + _FRESH_SECONDS
            except (*NETWORK_ERRORS, ValueError) as error:
                log_failure("cannot fetch the issuer's endpoints", error)
                self._stale_at = time.time() + _RETRY_SECONDS
        return self._endpoints
