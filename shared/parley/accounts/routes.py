"""The caller's account and keys, and the operator's list of users."""

from fastapi import APIRouter, Response

from parley.accounts.api_keys import ApiKey, ApiKeys, IssuedApiKey, NewApiKey
from parley.accounts.users import NewUser, ProfileUpdate, User, Users, UserUpdate
from parley.core.access import Admin, Operator, Reader, Scope
from parley.core.schemas import Page, PageCursor, PageLimit, PathId


class Me(User):
    scope: Scope
    key_id: str | None


def router(users: Users, api_keys: ApiKeys) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["accounts"])

    @routes.get("/me")
    async def get_me(caller: Reader) -> Me:
        """Who this token belongs to, and what it may do."""
        return Me(**dict(await users.get(caller.id)), scope=caller.scope, key_id=caller.key_id)

    @routes.patch("/me")
    async def update_me(body: ProfileUpdate, caller: Admin) -> Me:
        """Change your name or your time zone."""
        return Me(**dict(await users.update(caller.id, body)), scope=caller.scope, key_id=caller.key_id)

    @routes.post("/keys", status_code=201)
    async def create_key(body: NewApiKey, caller: Admin) -> IssuedApiKey:
        """Make an API key. The answer is the only place that it is ever shown."""
        return await api_keys.issue(caller.id, body)

    @routes.get("/keys")
    async def list_keys(caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[ApiKey]:
        """List your API keys, without their secrets."""
        return await api_keys.page(caller.id, limit, cursor)

    @routes.delete("/keys/{key_id}", status_code=204)
    async def revoke_key(key_id: PathId, caller: Admin) -> None:
        """Revoke an API key, at once."""
        await api_keys.revoke(caller.id, key_id)

    @routes.post("/operator/users", status_code=201)
    async def add_user(body: NewUser, caller: Operator, response: Response) -> User:
        """Add a user by email, or answer 200 for one who exists. It gives no key, which would open their chats."""
        user, created = await users.add(body)
        response.status_code = 201 if created else 200
        return user

    @routes.get("/operator/users")
    async def list_users(caller: Operator, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[User]:
        """List the deployment's users, by email."""
        return await users.page(limit, cursor)

    @routes.patch("/operator/users/{user_id}")
    async def update_user(user_id: PathId, body: UserUpdate, caller: Operator) -> User:
        """Rename, promote or disable a user. A disabled user keeps their data, and no token of theirs works."""
        return await users.update(user_id, body, by=caller.id)

    return routes
