"""Says what went wrong at a provider. The provider's own words are never stored or logged: they may quote a key."""

import re
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from parley.core import clock
from parley.core.errors import ParleyError

EXPLANATIONS = {
    "provider_key_rejected": "{provider} rejected the API key. Save a valid one.",
    "provider_forbidden": "{provider} does not let this key use {model}. Check the key's permissions.",
    "provider_out_of_credit": "The account at {provider} is out of credit. Add some, or choose another provider.",
    "provider_busy": "{provider} is limiting requests. Retry in a moment.",
    "provider_unavailable": "{provider} had a fault of its own. Retry in a moment.",
    "provider_unreachable": "{provider} cannot be reached. Check its address, and that it is running.",
    "provider_timeout": "{provider} went silent, so Parley stopped waiting. Retry, or choose another model.",
    "provider_redirected": "{provider} answered with a redirect, which Parley never follows. Save its final URL.",
    "provider_rejected_request": "{provider} refused the request for {model}. Check the model and its settings.",
    "provider_stream_broken": "The reply from {provider} broke off. Retry.",
    "provider_stream_malformed": "{provider} did not answer with an OpenAI-style stream. Check its base URL.",
    "model_not_found": "{provider} does not have {model}. Check the model's id and the base URL.",
    "model_retired": "{provider} has retired {model}. Choose another.",
    "tools_not_supported": "{model} cannot call tools. Choose another model.",
    "images_not_supported": "{model} cannot read images. Choose a model that can, then retry.",
    "context_too_long": "This is too long for {model}. Shorten the message, or save the model's `context_length`.",
    "content_filtered": "{provider} stopped the reply under its content policy.",
    "output_limit": "The reply reached its length limit. Ask the model to go on.",
    "empty_reply": "{model} gave no answer. Retry, or choose another model.",
}
"""By code. docs/errors.md lists them."""

_RETRYABLE = {"provider_busy", "provider_unavailable", "provider_unreachable", "provider_stream_broken"}
_BY_WORDING = {
    "context_too_long": r"context.?(length|size|window)|maximum prompt length|too many tokens|prompt is too long",
    "provider_out_of_credit": r"insufficient.?(quota|credit|balance)|billing_hard_limit|spending limit",
    "provider_key_rejected": r"(invalid|incorrect).api.?key",
    "tools_not_supported": r"does not support tools|enable-auto-tool-choice|requires --jinja",
    "model_retired": r"(been|is) (deprecated|decommissioned|retired)|end of life",
    "content_filtered": r"moderation_blocked|content_policy_violation|content moderation",
    "model_not_found": r"model_not_found",
    "provider_busy": r"rate_limit",
}
_BY_STATUS = {
    401: "provider_key_rejected",
    402: "provider_out_of_credit",
    403: "provider_forbidden",
    404: "model_not_found",
    408: "provider_unavailable",
    410: "model_retired",
    413: "context_too_long",
    429: "provider_busy",
}


class ModelFailure(ParleyError):
    status = 502

    def __init__(self, code: str, message: str = "") -> None:
        """One raised without a message gets it from `explain`, where the provider and model are known."""
        super().__init__(message)
        self.code = code
        self.provider_status: int | None = None
        self.provider_request_id: str | None = None
        self.provider_words = ""
        """Why it refused, without the key. They are for the client that wrote the request, and are never stored."""
        self.retry_after: float | None = None

    @property
    def retryable(self) -> bool:
        return self.code in _RETRYABLE

    def explain(self, provider: str, model: str) -> "ModelFailure":
        self.message = self.message or EXPLANATIONS[self.code].format(provider=provider, model=model)
        return self

    def note_response(self, status: int, headers: Mapping[str, str]) -> None:
        self.provider_status = status
        request_id = headers.get("x-request-id") or headers.get("nvcf-reqid") or ""
        self.provider_request_id = request_id if re.fullmatch(r"[!-~]{1,128}", request_id) else None
        self.retry_after = _seconds_until(headers.get("retry-after", ""))


def failure_of(wording: str, status: int = 500) -> ModelFailure:
    """From an error response, or from an error frame in a stream that began well."""
    for code, pattern in _BY_WORDING.items():
        if re.search(pattern, wording, re.IGNORECASE):
            return ModelFailure(code)
    by_class = {3: "provider_redirected", 5: "provider_unavailable"}.get(status // 100, "provider_rejected_request")
    return ModelFailure(_BY_STATUS.get(status, by_class))


def _seconds_until(retry_after: str) -> float | None:
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        return max(0, (parsedate_to_datetime(retry_after) - clock.now()).total_seconds())
    except (ValueError, TypeError):
        return None
