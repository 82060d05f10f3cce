"""Schedules."""

from fastapi import APIRouter

from parley.core.access import Admin, Reader, Runner
from parley.core.schemas import Page, PageCursor, PageLimit, PathId
from parley.schedules.models import NewSchedule, Schedule
from parley.schedules.service import Schedules
from parley.tools.urls import urls_in


def router(schedules: Schedules) -> APIRouter:
    routes = APIRouter(prefix="/api/schedules", tags=["schedules"])

    @routes.post("", status_code=201)
    async def create_schedule(body: NewSchedule, caller: Runner) -> Schedule:
        """Run an instruction in a chat: once, at an interval, or by cron."""
        return await schedules.create(caller.id, body.chat_id, body, urls_in(body.instruction), caller.key_id)

    @routes.get("")
    async def list_schedules(caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[Schedule]:
        """List your schedules. One that is done stays for a week."""
        return await schedules.page(caller.id, limit, cursor)

    @routes.get("/{schedule_id}")
    async def get_schedule(schedule_id: PathId, caller: Reader) -> Schedule:
        """Read a schedule."""
        return await schedules.get(caller.id, schedule_id)

    @routes.post("/{schedule_id}/pause")
    async def pause_schedule(schedule_id: PathId, caller: Runner) -> Schedule:
        """Stop it from running, until it is resumed."""
        return await schedules.act(caller.id, schedule_id, "pause")

    @routes.post("/{schedule_id}/resume")
    async def resume_schedule(schedule_id: PathId, caller: Runner) -> Schedule:
        """Go on from its next occurrence."""
        return await schedules.act(caller.id, schedule_id, "resume")

    @routes.post("/{schedule_id}/run")
    async def run_schedule_now(schedule_id: PathId, caller: Runner) -> Schedule:
        """Run it once now, as well as at its own times."""
        return await schedules.act(caller.id, schedule_id, "run_now")

    @routes.delete("/{schedule_id}", status_code=204)
    async def delete_schedule(schedule_id: PathId, caller: Admin) -> None:
        """Delete a schedule. What it posted stays."""
        await schedules.delete(caller.id, schedule_id)

    return routes
