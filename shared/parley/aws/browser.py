"""The browser on AWS. Lambda runs only Playwright's driver, and the browser itself is elsewhere."""

import gzip
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.session import Session

from parley.backends.aws.clients import AwsFailure, Clients
from parley.browser.sources import OFF, Endpoint, NoBrowser, Source
from parley.core.limits import STEP_SECONDS
from parley.core.settings import Settings

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

_SERVICE = "bedrock-agentcore"
_SYSTEM_BROWSER = "aws.browser.v1"


def browser_on_aws(settings: Settings) -> Source | NoBrowser:
    """Every function offers the tool. Only the browser function connects, and only it is told an endpoint's URL."""
    if settings.browser == "agentcore":
        return AgentCore()
    if settings.browser and settings.browser != OFF:
        return Endpoint(settings.browser)
    return NoBrowser("This stack has no browser. Deploy it with the parameter Browser set to agentcore.")


class AgentCore:
    """A session of Bedrock AgentCore Browser for each task."""

    @cached_property
    def _session(self) -> Session:
        return Session()

    @cached_property
    def clients(self) -> Clients:
        return Clients(self._session)

    @asynccontextmanager
    async def connect(self, playwright: "Playwright") -> AsyncIterator["Browser"]:
        named = {"browserIdentifier": _SYSTEM_BROWSER}
        started = await self.clients.call(
            _SERVICE, "start_browser_session", **named, sessionTimeoutSeconds=STEP_SECONDS
        )
        try:
            url = started["streams"]["automationStream"]["streamEndpoint"]
            async with Endpoint(url, self._signature(url)).connect(playwright) as browser:
                yield browser
        finally:
            with suppress(AwsFailure):  # Its timeout then ends it.
                await self.clients.call(_SERVICE, "stop_browser_session", **named, sessionId=started["sessionId"])

    def _signature(self, url: str) -> dict[str, str]:
        """A WebSocket's handshake is signed as the GET that it is."""
        handshake, credentials = AWSRequest("GET", url.replace("ws", "http", 1)), self._session.get_credentials()
        assert credentials is not None
        region = self._session.get_config_variable("region")
        SigV4Auth(credentials.get_frozen_credentials(), _SERVICE, region).add_auth(handshake)
        return dict(handshake.headers.items())


def unpack_node() -> None:
    """The layer holds Playwright's Node.js packed, to stay within Lambda's limit on size."""
    node = Path(tempfile.gettempdir(), "playwright-node")
    with files("playwright").joinpath("driver/node.gz").open("rb") as packed, node.open("wb") as unpacked:
        shutil.copyfileobj(gzip.GzipFile(fileobj=packed), unpacked)
    node.chmod(0o700)
    os.environ["PLAYWRIGHT_NODEJS_PATH"] = str(node)
