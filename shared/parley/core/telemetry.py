"""Logs and measurements. They hold ids and codes, never what a user or a model wrote."""

import logging
import traceback
from collections.abc import Callable, Mapping
from contextvars import ContextVar

logger = logging.getLogger("parley")

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
trace_id: ContextVar[str | None] = ContextVar("trace_id", default=None)

Measure = Callable[[Mapping[str, float]], None]
"""Takes measurements by name. Names that end in `Ms` are durations, and the rest are counts."""


def log(event: str, level: int = logging.INFO, **fields: object) -> None:
    if logger.isEnabledFor(level):
        logger.log(level, event, extra={"fields": {"request_id": request_id.get(), **fields}})


def log_failure(event: str, error: BaseException, **fields: object) -> None:
    """Log where an exception came from, without its text, which may quote a message or a key."""
    cause = error.__cause__ or error
    stack = "".join(traceback.format_tb(cause.__traceback__))
    log(event, logging.ERROR, **fields, error_type=type(cause).__qualname__, stack=stack)
