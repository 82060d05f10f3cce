"""The errors that may reach a client. Each has a stable code, and a message that names the cause and the fix."""


class ParleyError(Exception):
    """Something went wrong in Parley itself."""

    status: int = 500
    code: str = "internal_error"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
        self.headers: dict[str, str] = {}


class Unauthenticated(ParleyError):
    """The bearer token is missing, wrong, revoked or expired."""

    status, code = 401, "unauthenticated"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.headers["www-authenticate"] = "Bearer"


class BudgetExceeded(ParleyError):
    """A spending limit has been reached."""

    status, code = 402, "budget_exceeded"


class Forbidden(ParleyError):
    """The caller is known, but may not do this."""

    status, code = 403, "forbidden"


class NotFound(ParleyError):
    """No such object belongs to the caller."""

    status, code = 404, "not_found"

    def __init__(self, kind: str, name: str) -> None:
        super().__init__(f"There is no {kind} {name!r}.")


class MethodNotAllowed(ParleyError):
    """The path exists, but not with this method."""

    status, code = 405, "method_not_allowed"


class WrongState(ParleyError):
    """The object is not in a state that allows this."""

    status, code = 409, "wrong_state"


class IdempotencyConflict(ParleyError):
    """An idempotency key was used before, with other content."""

    status, code = 409, "idempotency_conflict"


class RunInProgress(ParleyError):
    """The chat's last turn has not finished."""

    status, code = 409, "run_in_progress"


class TooLarge(ParleyError):
    """The body or a text in it is past its limit."""

    status, code = 413, "too_large"


class UnusableImage(ParleyError):
    """The file is not an image of a kind that Parley takes, or is animated or damaged."""

    status, code = 415, "unusable_image"


class InvalidRequest(ParleyError):
    """A field is missing, unknown or malformed."""

    status, code = 422, "invalid_request"


class UrlNotAllowed(ParleyError):
    """The address guard refused a URL."""

    status, code = 422, "url_not_allowed"


class RateLimited(ParleyError):
    """The caller has used this minute's model calls."""

    status, code = 429, "rate_limited"

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.headers["retry-after"] = str(retry_after)


class Unavailable(ParleyError):
    """The store or the identity provider cannot be used just now. Sending the request again is safe."""

    status, code = 503, "unavailable"


class TookTooLong(ParleyError):
    """The answer was not ready within the time that it was given."""

    status, code = 504, "timeout"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.headers["x-should-retry"] = "false"  # Or an SDK's retries would pay for the same work three times.


class SetupError(Exception):
    """Parley cannot start as it is configured. The message is for whoever runs it."""
