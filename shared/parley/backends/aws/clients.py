"""Calls AWS from threads, so that the event loop never waits, and gives every failure one type."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session

from parley.core.errors import Unavailable
from parley.core.schemas import Json
from parley.core.telemetry import log

_CONFIG = Config(connect_timeout=2, read_timeout=10, retries={"mode": "standard"}, max_pool_connections=32)
_OVERRIDES = {
    # The table retries by itself, since it must know whether an earlier attempt may have landed.
    "dynamodb": Config(read_timeout=3, retries={"total_max_attempts": 1}, parameter_validation=False),
    "s3": Config(
        signature_version="s3v4", s3={"addressing_style": "virtual"}
    ),  # The region's own host, which never redirects.
}


class AwsFailure(Unavailable):
    """AWS refused a call, or did not answer. It holds a code and no text of AWS's, which may quote an item."""

    def __init__(self, service: str, reason: str, reply: Json) -> None:
        super().__init__(f"AWS {service} failed with {reason}. Try again, or tell whoever runs Parley.")
        self.reason, self.reply = reason, reply

    @property
    def may_have_landed(self) -> bool:
        return int(self.reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)) >= 500


class Clients:
    """Each client is made on first use. They are botocore's, as boto3's are, without boto3's cost to import."""

    def __init__(self, session: Session | None = None) -> None:
        self._session = session or Session()
        self._made: dict[str, Any] = {}
        self._making = threading.Lock()

    def of(self, service: str) -> Any:
        with self._making:
            if service not in self._made:
                config = _CONFIG.merge(_OVERRIDES.get(service, Config()))
                self._made[service] = self._session.create_client(service, config=config)
            return self._made[service]

    async def call(self, service: str, operation: str, **parameters: Any) -> Json:
        with translated(service):
            reply: Json = await asyncio.to_thread(lambda: getattr(self.of(service), operation)(**parameters))
        return reply


@contextmanager
def translated(service: str) -> Iterator[None]:
    try:
        yield
    except (ClientError, BotoCoreError) as error:
        reply: Json = dict(error.response) if isinstance(error, ClientError) else {}
        reason = reply.get("Error", {}).get("Code") or type(error).__name__
        log("aws call failed", aws_service=service, reason=reason)
        raise AwsFailure(service, reason, reply) from error


@contextmanager
def ignoring(reason: str) -> Iterator[None]:
    try:
        yield
    except AwsFailure as failure:
        if failure.reason != reason:
            raise
