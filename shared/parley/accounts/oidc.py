"""Checks ID tokens from an OpenID Connect issuer, such as Cognito or Firebase."""

import asyncio
import math
import time
from dataclasses import dataclass

import jwt
from msgspec import json

from parley.core.errors import Forbidden, Unauthenticated, Unavailable
from parley.core.limits import NAME_CHARACTERS
from parley.core.outbound import NETWORK_ERRORS, Outbound, read_at_most
from parley.core.schemas import Json
from parley.core.settings import Settings
from parley.core.telemetry import log_failure

_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_CLOCK_SKEW_SECONDS = 60
_KEYS_FRESH_SECONDS = 600
_REFETCH_SECONDS = 10
"""Tokens that name an unknown key must not turn into a flood of requests to the issuer."""


@dataclass(frozen=True)
class Login:
    issuer: str
    subject: str
    verified_email: str | None
    name: str | None


class Oidc:
    def __init__(self, issuer: str, settings: Settings, outbound: Outbound) -> None:
        self._issuer, self._settings, self._outbound = issuer, settings, outbound
        self._allowed = {entry.lower().removeprefix("@") for entry in settings.oidc_allow}
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._asked_at = -math.inf
        self._fetching = asyncio.Lock()

    async def verify(self, token: str) -> Login:
        claims = await self._claims(token)
        email = str(claims["email"]).lower() if claims.get("email") else None
        # Cognito sends the flag as a string for some federated logins.
        if email and claims.get("email_verified") not in (True, "true"):
            raise Forbidden("Your email is not verified. Verify it with your sign-in provider, then sign in again.")
        identities = {email, email.rpartition("@")[2]} if email and "@" in email else set()
        if self._allowed.isdisjoint({"anyone", *identities}):
            raise Forbidden("You are not among those allowed here. An operator can add you to PARLEY_OIDC_ALLOW.")
        name = str(claims["name"])[:NAME_CHARACTERS] if claims.get("name") else None
        return Login(self._issuer, claims["sub"], email, name)

    async def _claims(self, token: str) -> Json:
        try:
            key = await self._key(jwt.get_unverified_header(token).get("kid"))
            return jwt.decode(
                token,
                key,
                algorithms=_ALGORITHMS,
                issuer=self._issuer,
                audience=self._settings.oidc_audience,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "sub"]},
            )
        except jwt.ExpiredSignatureError:
            raise Unauthenticated("Your token has expired. Refresh it, or sign in again.") from None
        except jwt.PyJWTError:
            raise Unauthenticated("This is neither an API key nor an ID token issued for this deployment.") from None

    async def _key(self, key_id: str | None) -> jwt.PyJWK:
        if key_id not in self._keys or time.time() - self._asked_at > _KEYS_FRESH_SECONDS:
            async with self._fetching:
                if time.time() - self._asked_at > _REFETCH_SECONDS:
                    await self._refresh()
        if not self._keys:
            raise Unavailable("The sign-in provider's keys cannot be fetched. Try again shortly.")
        if key_id not in self._keys:
            raise jwt.InvalidKeyError
        return self._keys[key_id]

    async def _refresh(self) -> None:
        """If the issuer is down, the keys that it last gave stay in use."""
        self._asked_at = time.time()
        try:
            discovery = f"{self._issuer.rstrip('/')}/.well-known/openid-configuration"
            url = self._settings.oidc_jwks_url or (await self._fetch(discovery))["jwks_uri"]
            self._keys = {key.key_id: key for key in jwt.PyJWKSet.from_dict(await self._fetch(url)).keys}
        except (*NETWORK_ERRORS, ValueError, KeyError, jwt.PyJWTError) as error:
            log_failure("cannot fetch the issuer's keys", error)

    async def _fetch(self, url: str) -> Json:
        async with self._outbound.request("GET", url, silence_seconds=5, vouched=True) as response:
            response.raise_for_status()
            return json.decode(await read_at_most(response, 2**20), type=Json)
