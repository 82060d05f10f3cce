"""The tools through which a user makes and manages schedules by asking."""

from zoneinfo import ZoneInfo

from msgspec import json
from pydantic import ValidationError

from parley.core import limits
from parley.core.errors import InvalidRequest, NotFound, WrongState
from parley.core.schemas import Json
from parley.schedules.models import ScheduleRecord, ScheduleRequest
from parley.schedules.service import Schedules
from parley.tools.tool import Occasion, Tool, ToolFailure, ToolOutput, ToolScope, arguments, text

_CREATE = arguments(
    {"instruction": text("What to do or say then. It must stand on its own.", limits.SCHEDULE_CHARACTERS)},
    {
        "run_at": text("Once, at this ISO 8601 time.", 40),
        "interval_seconds": {"type": "integer", "description": "Or repeatedly, 60 or more apart."},
        "cron": text("Or by the clock, in five cron fields.", 200),
        "timezone": text("IANA name. Default: the user's.", 64),
        "monitor": {"type": "boolean", "description": "Post only when there is something new."},
    },
)
_MANAGE = arguments(
    {"action": {"type": "string", "enum": ["list", "pause", "resume", "run_now", "delete"]}},
    {"schedule_id": text("From the list.", 64)},
)
_LISTED_CHARACTERS = 80


def schedule_tools(schedules: Schedules) -> list[Tool]:
    async def create(scope: ToolScope, given: Json) -> ToolOutput:
        if scope.location and scope.location.hidden_in(given["instruction"]) != given["instruction"]:
            raise ToolFailure("tool_failed", "A schedule is stored, so it cannot hold coordinates. Name the place.")
        try:
            request, urls = ScheduleRequest(**given), await scope.given_urls(given["instruction"])
            schedule = await schedules.create(scope.run.owner, scope.run.chat_id, request, urls, scope.run.key_id)
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            raise ToolFailure("tool_failed", ": ".join([*map(str, problem["loc"]), problem["msg"]])) from None
        except (InvalidRequest, WrongState) as refusal:
            raise ToolFailure("tool_failed", refusal.message) from None
        return ToolOutput(_described(schedule))

    async def manage(scope: ToolScope, given: Json) -> ToolOutput:
        owner, action, schedule_id = scope.run.owner, given["action"], given.get("schedule_id", "")
        if action == "list":
            current = [schedule for schedule in await schedules.all(owner) if schedule.status != "done"]
            return ToolOutput("\n".join(map(_described, current)) or "There are no schedules.")
        try:
            if action == "delete":
                await schedules.delete(owner, schedule_id)
                return ToolOutput("Deleted.")
            return ToolOutput(_described(await schedules.act(owner, schedule_id, action)))
        except (NotFound, WrongState) as refusal:
            raise ToolFailure("tool_failed", refusal.message) from None

    def attended(occasion: Occasion) -> bool:
        """A run that nobody asked for just now must not arrange more runs."""
        return occasion.kind == "turn"

    about = (
        "Schedule a reminder, a later check or a monitor, which posts in this chat. Only when the user asks for one."
    )
    return [
        Tool("create_schedule", about, _CREATE, create, offered=attended),
        Tool("manage_schedules", "List the user's schedules, or change one.", _MANAGE, manage, offered=attended),
    ]


def _described(schedule: ScheduleRecord) -> str:
    next_run = schedule.next_run_at and schedule.next_run_at.astimezone(ZoneInfo(schedule.timezone))
    facts = {
        "schedule_id": schedule.id,
        "instruction": schedule.instruction[:_LISTED_CHARACTERS],
        "status": schedule.status,
        "next": next_run and next_run.isoformat(timespec="seconds"),
        "cron": schedule.cron and f"{schedule.cron} ({schedule.timezone})",
        "interval_seconds": schedule.interval_seconds,
    }
    return json.encode({name: value for name, value in facts.items() if value}).decode()
