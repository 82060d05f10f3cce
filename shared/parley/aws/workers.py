"""The functions that AWS itself invokes: Step Functions, a timer, and the sweeper's schedule."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from parley.app.services import Services
from parley.aws.host import Host
from parley.backends.ports import Ticket
from parley.core.schemas import Json
from parley.core.telemetry import log_failure
from parley.turns.drivers import StepBusy

Work = Callable[[Services, Json], Awaitable[Json]]
Handler = Callable[[Json, Any], Json]


class WorkFailed(Exception):
    """Stands in for an exception whose text may quote a message: Lambda would log it, and Step Functions keep it."""


async def run_step(services: Services, event: Json) -> Json:
    """The answer is the execution's next state, so it holds ids only."""
    ticket, engine = Ticket(**event["ticket"]), services.engine
    if event["step"] == "give_up":
        await engine.supervisor.give_up(ticket)
        return {"ticket": event["ticket"], "next": "stop"}
    return {"ticket": event["ticket"], "next": await engine.drivers.advance(ticket, event["step"])}


async def schedule_due(services: Services, event: Json) -> Json:
    await services.sweeper.fire(event["name"])
    return {}


async def sweep(services: Services, _: Json) -> Json:
    await services.sweeper.sweep()
    return {}


def handler_of(work: Work, host: Host) -> Handler:
    async def invoke(event: Json, seconds_left: float) -> Json:
        async with host.invocation(seconds_left) as deadline, asyncio.timeout_at(deadline):
            return await work(host.services, event)

    def handler(event: Json, context: Any) -> Json:
        try:
            return host.loop.run_until_complete(invoke(event, context.get_remaining_time_in_millis() / 1000))
        except StepBusy:
            raise
        except Exception as error:
            log_failure("invocation failed", error, run_id=event.get("ticket", {}).get("run_id"))
            raise WorkFailed(type(error).__name__) from None

    return handler
