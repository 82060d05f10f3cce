"""The timers port on EventBridge Scheduler. Each timer is a schedule that fires once and deletes itself."""

import hashlib
from datetime import UTC, datetime, timedelta

from msgspec import json

from parley.backends.aws.clients import Clients, ignoring
from parley.core import clock
from parley.core.schemas import Json


class SchedulerTimers:
    def __init__(self, clients: Clients, group: str, function: str, role: str, dead_letters: str) -> None:
        self._clients, self._group = clients, group
        self._target = {"Arn": function, "RoleArn": role, "DeadLetterConfig": {"Arn": dead_letters}}

    async def set(self, name: str, at: datetime) -> None:
        # `at()` takes no fraction, and cutting it off must not make the timer early.
        moment = max(at, clock.now()).astimezone(UTC) + timedelta(seconds=1)
        schedule = self._address(name) | {
            "ScheduleExpression": f"at({moment:%Y-%m-%dT%H:%M:%S})",
            "ScheduleExpressionTimezone": "UTC",
            "FlexibleTimeWindow": {"Mode": "OFF"},
            "ActionAfterCompletion": "DELETE",
            "Target": self._target | {"Input": json.encode({"name": name}).decode()},
        }
        with ignoring("ConflictException"):
            await self._clients.call("scheduler", "create_schedule", **schedule)
            return
        with ignoring("ResourceNotFoundException"):  # It has just fired. The sweeper stands in for a lost timer.
            await self._clients.call("scheduler", "update_schedule", **schedule)

    async def clear(self, name: str) -> None:
        with ignoring("ResourceNotFoundException"):
            await self._clients.call("scheduler", "delete_schedule", **self._address(name))

    def _address(self, name: str) -> Json:
        """A schedule's name is at most 64 characters, and `#` is not among them."""
        return {"GroupName": self._group, "Name": hashlib.sha256(name.encode()).hexdigest()}
