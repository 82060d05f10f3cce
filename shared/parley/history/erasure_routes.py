"""Deleting an account."""

from typing import Annotated

from fastapi import APIRouter, Query

from parley.accounts.users import Users
from parley.core.access import Admin, Operator
from parley.core.errors import InvalidRequest, WrongState
from parley.core.schemas import PathId
from parley.history.erasure import Erasure


def router(erasure: Erasure, users: Users) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["accounts"])

    @routes.delete("/me", status_code=204)
    async def delete_me(caller: Admin, confirm: Annotated[str, Query(description="Your email, or your id.")]) -> None:
        """Delete your account and all that it holds. It cannot be undone."""
        user = await users.get(caller.id)
        if confirm.strip().lower() not in (user.email, user.id):
            raise InvalidRequest("confirm: give the email or the id of the account that is to be deleted.")
        await erasure.begin(caller.id)

    @routes.delete("/operator/users/{user_id}", status_code=204)
    async def delete_user(user_id: PathId, caller: Operator) -> None:
        """Delete another user's account and all that it holds. It cannot be undone."""
        if user_id == caller.id:
            raise WrongState("Delete your own account with DELETE /api/me.")
        await erasure.begin(user_id)

    return routes
