"""Turns a bearer token into a caller."""

from parley.accounts.api_keys import PREFIX, ApiKeys
from parley.accounts.users import User, Users
from parley.core.access import Caller, Scope
from parley.core.errors import Forbidden
from parley.core.outbound import Outbound
from parley.core.settings import Settings


class Authenticator:
    def __init__(self, users: Users, api_keys: ApiKeys, settings: Settings, outbound: Outbound) -> None:
        self._users, self._api_keys = users, api_keys
        self._oidc = None
        if settings.oidc_issuer:
            from parley.accounts.oidc import Oidc  # PyJWT is slow to import.

            self._oidc = Oidc(settings.oidc_issuer, settings, outbound)

    async def __call__(self, token: str) -> Caller:
        if self._oidc is None or token.startswith(PREFIX):
            key, user = await self._api_keys.verify(token)
            return _admit(user, key.scope, key.id)
        login = await self._oidc.verify(token)
        user = await self._users.of_login(login.issuer, login.subject, login.verified_email, login.name)
        return _admit(user, "admin", None)


def _admit(user: User, scope: Scope, key_id: str | None) -> Caller:
    if user.disabled:
        raise Forbidden("This account is disabled. Ask an operator to enable it.")
    return Caller(user.id, scope, user.operator, key_id)
