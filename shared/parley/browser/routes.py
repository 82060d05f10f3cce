"""Browser profiles, and skills."""

from fastapi import APIRouter
from pydantic import Field

from parley.browser.inputs import BrowserProfileUpdate, NewBrowserProfile, NewSkill, SkillUpdate
from parley.browser.library import BrowserProfile
from parley.browser.profiles import Profiles
from parley.browser.skills import Skill, Skills
from parley.browser.sources import NoBrowser
from parley.browser.use_browser import BrowserUse
from parley.core.access import Admin, Reader
from parley.core.schemas import Page, PageCursor, PageLimit, PathId, Schema


class BrowserStatus(Schema):
    available: bool
    reason: str | None = Field(description="Why `use_browser` is not offered.")


def browser_router(browser: BrowserUse, profiles: Profiles) -> APIRouter:
    routes = APIRouter(prefix="/api/browser", tags=["browser"])

    @routes.get("")
    async def get_browser_status(_: Reader) -> BrowserStatus:
        """Whether this deployment has a browser."""
        reason = browser.source.reason if isinstance(browser.source, NoBrowser) else None
        return BrowserStatus(available=reason is None, reason=reason)

    @routes.post("/profiles", status_code=201)
    async def create_browser_profile(body: NewBrowserProfile, caller: Admin) -> BrowserProfile:
        """Save an account at a site. No route returns its login or its session."""
        return await profiles.create(caller.id, body)

    @routes.get("/profiles")
    async def list_browser_profiles(caller: Reader) -> Page[BrowserProfile]:
        """List your profiles, all in one page."""
        return Page(items=await profiles.all(caller.id))

    @routes.patch("/profiles/{profile_id}")
    async def update_browser_profile(profile_id: PathId, body: BrowserProfileUpdate, caller: Admin) -> BrowserProfile:
        """Change the fields that you send."""
        return await profiles.update(caller.id, profile_id, body)

    @routes.delete("/profiles/{profile_id}", status_code=204)
    async def delete_browser_profile(profile_id: PathId, caller: Admin) -> None:
        """Forget a profile, with its login and its session."""
        await profiles.delete(caller.id, profile_id)

    return routes


def skills_router(skills: Skills) -> APIRouter:
    routes = APIRouter(prefix="/api/skills", tags=["skills"])

    @routes.post("", status_code=201)
    async def create_skill(body: NewSkill, caller: Admin) -> Skill:
        """Save a runbook for some of your agents."""
        return await skills.create(caller.id, body)

    @routes.get("")
    async def list_skills(caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[Skill]:
        """List your skills."""
        return await skills.page(caller.id, limit, cursor)

    @routes.get("/{skill_id}")
    async def get_skill(skill_id: PathId, caller: Reader) -> Skill:
        """Read a skill."""
        return await skills.get(caller.id, skill_id)

    @routes.patch("/{skill_id}")
    async def update_skill(skill_id: PathId, body: SkillUpdate, caller: Admin) -> Skill:
        """Change the fields that you send."""
        return await skills.update(caller.id, skill_id, body)

    @routes.delete("/{skill_id}", status_code=204)
    async def delete_skill(skill_id: PathId, caller: Admin) -> None:
        """Delete a skill."""
        await skills.delete(caller.id, skill_id)

    return routes
