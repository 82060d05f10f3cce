"""When a schedule next runs. Parley works this out itself, so that both backends keep the same time."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from parley.core import clock
from parley.core.errors import InvalidRequest
from parley.core.schemas import Input, Schema
from parley.core.time_zone import TimeZone

_LONGEST = timedelta(days=10 * 366)


def _five_fields(cron: str) -> str:
    try:
        if len(cron.split()) == 5 and next(CronSim(cron, clock.now()), None):
            return " ".join(cron.split())
        problem = "it needs five fields, and must come round at some time"
    except CronSimError as error:
        problem = str(error).lower()
    raise ValueError(f"{problem}. Give minute, hour, day of month, month and day of week, such as 0 8 * * 1-5")


class Timing(Schema):
    run_at: datetime | None = None
    interval_seconds: int | None = None
    cron: str | None = None
    timezone: str = "UTC"

    def next_after(self, moment: datetime, previous: datetime | None = None) -> datetime | None:
        """The first occurrence after `moment`, however many were missed since the `previous` one."""
        if self.cron:
            # Stepping in the zone can go back an hour where its clocks do, so the comparison is made in UTC.
            occurrences = (
                each.astimezone(UTC) for each in CronSim(self.cron, moment.astimezone(ZoneInfo(self.timezone)))
            )
            return next((each for each in occurrences if each > moment), None)
        if self.interval_seconds:
            interval, anchor = timedelta(seconds=self.interval_seconds), previous or moment
            return anchor + interval * ((moment - anchor) // interval + 1)
        return self.run_at if self.run_at and self.run_at > moment else None


class NewTiming(Input):
    run_at: datetime | None = Field(default=None, description="Once. Without an offset, it is read in `timezone`.")
    interval_seconds: int | None = Field(default=None, ge=60, le=int(_LONGEST.total_seconds()))
    cron: Annotated[str, StringConstraints(max_length=200), AfterValidator(_five_fields)] | None = None
    timezone: TimeZone | None = Field(default=None, description="Default: your own, else UTC.")

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if [self.run_at, self.interval_seconds, self.cron].count(None) != 2:
            raise ValueError("give exactly one of run_at, interval_seconds and cron")
        return self

    def settled(self, users_zone: str | None) -> Timing:
        zone, run_at, now = self.timezone or users_zone, self.run_at, clock.now()
        if run_at:
            if run_at.tzinfo is None and zone is None:
                raise InvalidRequest("run_at: add an offset, such as +01:00, or give a timezone.")
            run_at = run_at if run_at.tzinfo else run_at.replace(tzinfo=ZoneInfo(zone or "UTC"))
            if not now < run_at < now + _LONGEST:
                present = now.astimezone(run_at.tzinfo).isoformat(timespec="seconds")
                raise InvalidRequest(f"run_at: give a time in the next ten years. It is now {present}.")
            run_at = run_at.astimezone(UTC)
        return Timing(run_at=run_at, interval_seconds=self.interval_seconds, cron=self.cron, timezone=zone or "UTC")
