"""A schedule, as clients see it and as it is stored."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from parley.backends.due import Due
from parley.backends.records import Record, user_partition
from parley.backends.store import Change
from parley.backends.table import Key
from parley.core import clock, limits
from parley.core.schemas import Name, NotBlank
from parley.schedules.timing import NewTiming, Timing

RUN_SCHEDULE = "run_schedule"
_KEPT_WHEN_DONE = timedelta(days=7)

Action = Literal["pause", "resume", "run_now"]


class ScheduleRequest(NewTiming):
    instruction: Annotated[str, StringConstraints(max_length=limits.SCHEDULE_CHARACTERS), NotBlank]
    monitor: bool = Field(default=False, description="Sees its last result, and posts only when there is news.")


class NewSchedule(ScheduleRequest):
    chat_id: Name


class Schedule(Timing):
    id: str
    chat_id: str
    instruction: str
    monitor: bool = False
    status: Literal["active", "paused", "done"] = "active"
    problem: str | None = Field(default=None, description="Why Parley paused it, or is holding it back.")
    next_run_at: datetime | None = None
    last_run_at: datetime | None = None
    last_run_id: str | None = None
    created_at: datetime


class ScheduleRecord(Schedule, Record):
    owner: str
    key_id: str | None = None
    given_urls: list[str] = Field(default_factory=list)
    run_now: bool = False
    failures: int = 0
    """In a row."""
    last_result: str | None = None

    @staticmethod
    def key_of(owner: str, schedule_id: str) -> Key:
        return Key(user_partition(owner), f"SCHEDULE#{schedule_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.id)

    def expiry(self) -> datetime | None:
        return clock.now() + _KEPT_WHEN_DONE if self.status == "done" else None

    @property
    def due_at(self) -> datetime | None:
        return clock.now() if self.run_now else self.next_run_at

    def due(self) -> Due:
        return Due(kind=RUN_SCHEDULE, owner=self.owner, target=self.id, at=self.due_at or clock.now(), punctual=True)

    def with_due(self) -> list[Change]:
        return [self, self.due() if self.due_at else self.due().removal()]

    def pause(self, problem: str | None = None) -> None:
        self.status, self.next_run_at, self.run_now, self.problem = "paused", None, False, problem
