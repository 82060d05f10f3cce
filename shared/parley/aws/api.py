"""The api function: short calls, through API Gateway and Mangum."""

import asyncio
from typing import Any

from mangum import Mangum
from starlette.types import Scope

from parley.app.api import create_app
from parley.aws.host import Host
from parley.aws.origin import Origin
from parley.aws.start import nobody_waits
from parley.aws.workers import Handler
from parley.core.schemas import Json

FIRST_BYTE_SECONDS = 25
"""API Gateway waits for 30."""


def api_handler(host: Host, secret: str) -> Handler:
    asyncio.set_event_loop(host.loop)
    adapter = Mangum(
        Origin(host, create_app(host.services, ahead=nobody_waits()), secret, FIRST_BYTE_SECONDS, _seconds_left),
        lifespan="off",
    )

    def handler(event: Json, context: Any) -> Json:
        asyncio.set_event_loop(host.loop)  # Mangum takes whichever loop the calling thread has.
        return adapter(event, context)

    return handler


def _seconds_left(scope: Scope) -> float:
    return float(scope["aws.context"].get_remaining_time_in_millis() / 1000)
