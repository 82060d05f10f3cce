"""What one Lambda process keeps between invocations, and what happens around each."""

import asyncio
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

from parley.app.services import Services
from parley.aws.browser import browser_on_aws
from parley.aws.telemetry import log_as_json, measure
from parley.backends.aws import Resources, open_aws
from parley.backends.aws.clients import Clients
from parley.backends.store_format import check_format
from parley.core import telemetry
from parley.core.settings import Settings

TRACE_VARIABLE = "_X_AMZN_TRACE_ID"
_TRACE_ROOT = re.compile(r"Root=([\w-]+)")
_SPARE_SECONDS = 3
"""Kept back from Lambda's deadline, to end in order before it."""


class Host:
    def __init__(self, services: Services) -> None:
        self.services = services
        services.browser.source = browser_on_aws(services.settings)
        self.loop = asyncio.new_event_loop()
        """One for the life of the process, since pooled connections belong to it."""
        self._format_checked = False

    @classmethod
    def from_environment(cls) -> Self:
        """Opens no connection, because SnapStart may clone the process afterwards."""
        log_as_json()
        clients = Clients()
        clients.of("dynamodb")  # Every invocation needs it, and the init phase has a whole core.
        return cls(Services(Settings.load(), open_aws(Resources.named_in(os.environ), clients), measure))

    @asynccontextmanager
    async def invocation(self, seconds_left: float) -> AsyncIterator[float]:
        """Gives the loop's time by which to be done. Lambda freezes the process after it, so no work outlives it."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds_left - _SPARE_SECONDS
        trace = _TRACE_ROOT.search(os.environ.get(TRACE_VARIABLE, ""))
        telemetry.trace_id.set(trace[1] if trace else None)
        if not self._format_checked:
            await check_format(self.services.store)
            self._format_checked = True
        try:
            yield deadline
        finally:
            await self.services.engine.tasks.drain(max(0, deadline - loop.time()))
