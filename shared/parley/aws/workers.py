"""The functions that AWS itself invokes: Step Functions, a timer, and the sweeper's schedule."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from parley.app.services import Services
from parley.aws.host import Host
from parley.backends.ports import Ticket
from parley.browser.library import USE_BROWSER, may_browse
from parley.browser.sources import NoBrowser
from parley.core.schemas import Json
from parley.core.telemetry import log_failure
from parley.turns.drivers import StepBusy
from parley.turns.scratch import ScratchLost, Scratchpads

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
    following = await engine.drivers.advance(ticket, "tools" if event["step"] == "browser" else event["step"])
    if following == "tools" and await _calls_the_browser(services, ticket):
        return {"ticket": event["ticket"], "next": "browser"}
    return {"ticket": event["ticket"], "next": following}


async def _calls_the_browser(services: Services, ticket: Ticket) -> bool:
    """Such a tool round is for the one function that has Playwright. It can run the round's other tools too."""
    if isinstance(services.browser.source, NoBrowser):
        return False
    run = await services.engine.runs.find(ticket.owner, ticket.run_id)
    if run is None or not may_browse(run):
        return False
    try:
        rounds = (await Scratchpads(services.backend.blobs, services.vault).load(run)).rounds
    except ScratchLost:  # The round itself will report it.
        return False
    # Its name is in the arguments when `tool_call` reaches it.
    return any(USE_BROWSER in call.name + call.arguments for each in rounds[-1:] for call in each.calls)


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
