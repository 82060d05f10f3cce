"""Turns a bearer token into a caller."""

from collections.abc import Awaitable, Callable

from parley.accounts.api_keys import PREFIX, ApiKeys
from parley.accounts.users import UserRecord, Users
from parley.core.access import Caller, Scope
from parley.core.errors import Forbidden
from parley.core.outbound import Outbound
from parley.core.settings import Settings


class Authenticator:
    def __init__(self, users: Users, api_keys: ApiKeys, settings: Settings, outbound: Outbound) -> None:
        self._users, self._api_keys = users, api_keys
        self.hooks: list[Callable[[UserRecord], Awaitable[None]]] = []
        """Each sees every caller who is admitted, so it must usually decide from the record alone."""
        self._oidc = None
        if settings.oidc_issuer:
            from parley.accounts.oidc import Oidc  # PyJWT is slow to import.

            self._oidc = Oidc(settings.oidc_issuer, settings, outbound)

    async def __call__(self, token: str) -> Caller:
        if self._oidc is None or token.startswith(PREFIX):
            key, user = await self._api_keys.verify(token)
            return await self._admit(user, key.scope, key.id)
        login = await self._oidc.verify(token)
        user = await self._users.of_login(login.issuer, login.subject, login.verified_email, login.name)
        return await self._admit(user, "admin", None)

    async def _admit(self, user: UserRecord, scope: Scope, key_id: str | None) -> Caller:
        if user.disabled:
            raise Forbidden("This account is disabled. Ask an operator to enable it.")
        for hook in self.hooks:
            await hook(user)
        return Caller(user.id, scope, user.operator, key_id)
