"""Creating and changing schedules."""

from contextlib import suppress

from parley.accounts.users import Users
from parley.backends.store import Store, retrying
from parley.backends.sweeper import Sweeper
from parley.backends.table import LAST, Delete
from parley.chats.service import Chats
from parley.core import clock, limits
from parley.core.errors import NotFound, WrongState
from parley.core.ids import new_id
from parley.core.schemas import Page
from parley.schedules.models import Action, Schedule, ScheduleRecord, ScheduleRequest


class Schedules:
    def __init__(self, store: Store, users: Users, chats: Chats, sweeper: Sweeper) -> None:
        self._store, self._users, self._chats, self._sweeper = store, users, chats, sweeper

    async def create(
        self, owner: str, chat_id: str, request: ScheduleRequest, given_urls: list[str], key_id: str | None
    ) -> ScheduleRecord:
        async def attempt() -> ScheduleRecord:
            await self._chats.get(owner, chat_id)
            user, now = await self._users.get(owner), clock.now()
            timing = request.settled(user.timezone)
            if sum(each.status != "done" for each in await self.all(owner)) >= limits.SCHEDULES_PER_USER:
                raise WrongState(f"There are {limits.SCHEDULES_PER_USER} schedules, which is the limit. Delete one.")
            schedule = ScheduleRecord(
                id=new_id("schedule"),
                owner=owner,
                key_id=key_id,
                chat_id=chat_id,
                instruction=request.instruction,
                given_urls=given_urls,
                monitor=request.monitor,
                next_run_at=timing.next_after(now),
                created_at=now,
                **dict(timing),
            )
            await self._store.commit(*schedule.with_due(), user)  # Saving the user keeps two counts from racing.
            return schedule

        return await self._armed(await retrying(attempt))

    async def get(self, owner: str, schedule_id: str) -> ScheduleRecord:
        schedule = await self._store.get(ScheduleRecord, ScheduleRecord.key_of(owner, schedule_id))
        if schedule is None:
            raise NotFound("schedule", schedule_id)
        return schedule

    async def page(self, owner: str, limit: int, cursor: str | None) -> Page[Schedule]:
        return await self._store.page(ScheduleRecord, ScheduleRecord.key_of(owner, ""), limit, cursor)

    async def all(self, owner: str) -> list[ScheduleRecord]:
        return await self._store.all_between(
            ScheduleRecord, ScheduleRecord.key_of(owner, ""), ScheduleRecord.key_of(owner, LAST)
        )

    async def act(self, owner: str, schedule_id: str, action: Action) -> ScheduleRecord:
        async def attempt() -> ScheduleRecord:
            schedule, now = await self.get(owner, schedule_id), clock.now()
            if action == "run_now":
                schedule.run_now = True
            elif schedule.status == "done":
                raise WrongState("This schedule has already run, and will not run again by itself.")
            elif action == "pause":
                schedule.pause()
            elif schedule.status == "paused":
                schedule.status, schedule.problem, schedule.failures = "active", None, 0
                schedule.next_run_at = schedule.next_after(now) or now  # A reminder that came due meanwhile is late.
            await self._store.commit(*schedule.with_due())
            return schedule

        return await self._armed(await retrying(attempt))

    async def delete(self, owner: str, schedule_id: str) -> None:
        due = (await self.get(owner, schedule_id)).due()
        await self._store.commit(Delete(ScheduleRecord.key_of(owner, schedule_id)), due.removal())
        await self._sweeper.disarm(due)

    async def delete_for_chat(self, owner: str, chat_id: str) -> None:
        for schedule in await self.all(owner):
            if schedule.chat_id == chat_id:
                with suppress(NotFound):
                    await self.delete(owner, schedule.id)

    async def _armed(self, schedule: ScheduleRecord) -> ScheduleRecord:
        await (self._sweeper.arm if schedule.due_at else self._sweeper.disarm)(schedule.due())
        return schedule
