"""Runs a schedule when it is due. The commit that starts the run also moves the schedule on, so each runs once."""

from datetime import datetime
from zoneinfo import ZoneInfo

from parley.backends.due import Due
from parley.backends.store import Store, retrying
from parley.chats.service import Chats
from parley.core import clock, limits
from parley.core.errors import NotFound, RateLimited, WrongState
from parley.schedules.models import ScheduleRecord
from parley.turns.ending import Ending
from parley.turns.engine import Engine
from parley.turns.launch import Opening
from parley.usage.rate_limit import RateLimit

NO_NEWS = "NO_UPDATE"
_FAILURES_TO_PAUSE = 3
_QUOTED_CHARACTERS = 200
_CAPPED = "Today's limit on unattended runs has been reached, so this waits until tomorrow (UTC)."


class Occurrences:
    def __init__(self, store: Store, chats: Chats, engine: Engine, unattended: RateLimit) -> None:
        self._store, self._chats, self._engine, self._unattended = store, chats, engine, unattended

    async def run_when_due(self, due: Due) -> datetime | None:
        async def attempt() -> datetime | None:
            schedule = await self._find(due.owner, due.target)
            if schedule is None or (at := schedule.due_at) is None:
                return None
            try:
                return at if at > clock.now() else await self._start(schedule, due)
            except NotFound:  # Its chat has been deleted.
                await self._store.commit(schedule.removal())
                return None

        return await retrying(attempt)

    async def ended(self, ending: Ending) -> None:
        """Keeps a quiet monitor quiet, remembers its result, and tells the user of failures."""
        run = ending.run
        if run.kind not in ("scheduled", "monitor"):
            return
        ending.source, result = "scheduled", ending.last_round_text.strip()
        quiet = result.lstrip("*_`\"' ").startswith(NO_NEWS) or run.status != "succeeded"
        if run.kind == "monitor":
            ending.text = "" if quiet else result
        if (schedule := await self._find(run.owner, run.origin_id or "")) is None:
            return
        if schedule.run_at is None and schedule.next_run_at and schedule.next_run_at <= clock.now():
            # It outlasted its period. Running again at once would never leave the chat free for its user.
            schedule.next_run_at = schedule.next_after(clock.now(), schedule.next_run_at)
        if run.status == "succeeded":
            schedule.failures = 0
            if schedule.monitor and not (quiet and len(result) < len(NO_NEWS) + 6):
                schedule.last_result = result[: limits.SCHEDULE_CHARACTERS]
        elif run.error:
            schedule.failures += 1
            if schedule.status == "done":
                ending.notice = _notice(schedule, f"This could not be done. {run.error.message}")
            elif schedule.status == "active" and schedule.failures >= _FAILURES_TO_PAUSE:
                schedule.pause(f"It failed {_FAILURES_TO_PAUSE} times in a row, and is paused. {run.error.message}")
                ending.notice = _notice(schedule, schedule.problem or "")
        ending.changes.append(schedule)

    async def _find(self, owner: str, schedule_id: str) -> ScheduleRecord | None:
        return await self._store.get(ScheduleRecord, ScheduleRecord.key_of(owner, schedule_id))

    async def _start(self, schedule: ScheduleRecord, due: Due) -> datetime | None:
        try:
            context, _ = await self._engine.contexts.read(schedule.owner, schedule.chat_id)
        except WrongState as broken:
            schedule.pause(broken.message)
            await self._tell(schedule)
            return None
        chat, now = context.chat, clock.now()
        if context.user.disabled:
            schedule.pause("It was paused while this account was disabled.")
            await self._store.commit(schedule)
            return None
        if later := await self._engine.queue.hold_back(chat, due, behind=schedule.last_run_id):
            return later
        moved = _moved_on(schedule, now)
        moved.last_run_id = chat.claim()
        opening = Opening(self._unattended, kind="monitor" if schedule.monitor else "scheduled", changes=[moved])
        opening.key_id = schedule.key_id
        opening.prompt, opening.origin_id, opening.given_urls = _prompt(schedule), schedule.id, schedule.given_urls
        try:
            await self._engine.launcher.launch(moved.last_run_id, context, opening)
        except RateLimited as capped:
            if schedule.problem != _CAPPED:
                schedule.problem = _CAPPED
                await self._tell(schedule)
            return clock.after(capped.retry_after)
        return moved.due_at

    async def _tell(self, schedule: ScheduleRecord) -> None:
        chat = await self._chats.get(schedule.owner, schedule.chat_id)
        _, changes = await self._engine.poster.post(chat, "run_update", _notice(schedule, schedule.problem or ""))
        await self._engine.commit(schedule, *changes)


def _moved_on(schedule: ScheduleRecord, now: datetime) -> ScheduleRecord:
    """Running now, by request, leaves the next occurrence where it was."""
    moved = schedule.model_copy()
    moved.run_now, moved.last_run_at = False, now
    if moved.status == "active":
        moved.problem = None
    if moved.next_run_at and moved.next_run_at <= now:
        moved.next_run_at = moved.next_after(now, moved.next_run_at)
        moved.status = "active" if moved.next_run_at else "done"
    return moved


def _prompt(schedule: ScheduleRecord) -> str:
    planned = (schedule.due_at or clock.now()).astimezone(ZoneInfo(schedule.timezone)).isoformat(timespec="minutes")
    parts = [f"[A task that the user scheduled for {planned} is due. Do it now, and write your message to them.]"]
    if schedule.monitor:
        parts.append(
            f"[It is a monitor. If there is nothing new to tell them, answer only {NO_NEWS}, followed by a short note"
            " of what you saw, which your next check will be given.]"
        )
        parts.append(
            f"[Your last result: {schedule.last_result}]" if schedule.last_result else "[This is the first check.]"
        )
    return "\n".join([*parts, "", schedule.instruction])


def _notice(schedule: ScheduleRecord, what: str) -> str:
    instruction = " ".join(schedule.instruction.split())
    shortened = instruction[:_QUOTED_CHARACTERS] + "…" * (len(instruction) > _QUOTED_CHARACTERS)
    return f"Scheduled task: “{shortened}”\n\n{what}"
