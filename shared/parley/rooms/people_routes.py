"""The directory, and additions by email."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from parley.core.access import Admin, Reader, Runner
from parley.core.schemas import Page, PageCursor, PageLimit, PathId
from parley.rooms.people import Invitation, NewInvitation, People, Person

Words = Annotated[str, Query(max_length=254, description="Words that the name or the email must contain.")]


def router(people: People) -> APIRouter:
    routes = APIRouter(prefix="/api/people", tags=["people"])

    @routes.get("")
    async def list_people(
        caller: Reader, q: Words = "", limit: PageLimit = 50, cursor: PageCursor = None
    ) -> Page[Person]:
        """The users of this deployment who have signed in."""
        return await people.search(q, limit, cursor)

    @routes.post("", status_code=201)
    async def invite_person(body: NewInvitation, caller: Runner, response: Response) -> Invitation:
        """Add someone by email. It is pending until that verified email signs in. The same email again answers 200."""
        invitation, created = await people.invite(caller.id, body.email)
        response.status_code = 201 if created else 200
        return invitation

    @routes.get("/invitations")
    async def list_invitations(caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[Invitation]:
        """Those whom you have added by email."""
        return await people.invitations(caller.id, limit, cursor)

    @routes.delete("/invitations/{invitation_id}", status_code=204)
    async def withdraw_invitation(invitation_id: PathId, caller: Admin) -> None:
        """Forget an addition."""
        await people.withdraw(caller.id, invitation_id)

    return routes
