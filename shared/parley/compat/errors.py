"""Errors as the clients of other products expect them."""

from parley.core.errors import ParleyError
from parley.core.schemas import Json
from parley.core.telemetry import log_failure
from parley.providers.failures import ModelFailure

_STATUS = {
    "provider_key_rejected": 401,
    "provider_out_of_credit": 402,
    "provider_forbidden": 403,
    "model_not_found": 404,
    "model_retired": 404,
    "provider_not_configured": 404,
    "provider_rejected_request": 400,
    "tools_not_supported": 400,
    "images_not_supported": 400,
    "context_too_long": 400,
    "content_filtered": 400,
    "provider_busy": 429,
    "provider_timeout": 504,
    "budget_exceeded": 402,
}
_OPENAIS_CODES = {"context_too_long": "context_length_exceeded"}
"""Clients shorten their history when they see this one."""


class Untranslatable(ParleyError):
    """The request has something that its model's protocol cannot express."""

    status, code = 400, "unsupported_field"


class LoopLimit(ParleyError):
    """The model was still calling tools when the agent loop ran out of turns."""

    status, code = 508, "loop_limit"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.headers["x-should-retry"] = "false"


def with_its_meaning(failure: ModelFailure) -> ModelFailure:
    """A client decides by the status whether to retry, to wait or to give up."""
    failure.status = _STATUS.get(failure.code, 502)
    if failure.status == 400 and failure.provider_words:
        failure.message += f" It said: {failure.provider_words}"
    if failure.retry_after is not None:
        failure.headers["retry-after"] = f"{failure.retry_after:.0f}"
    if failure.status == 504:
        failure.headers["x-should-retry"] = "false"
    failure.code = _OPENAIS_CODES.get(failure.code, failure.code)
    return failure


def problem_of(error: Exception) -> Json:
    """For the last frame of a stream whose status has been sent."""
    if not isinstance(error, ParleyError):
        log_failure("request failed", error)
        error = ParleyError("Parley had a fault of its own.")
    return {"code": error.code, "message": error.message}
