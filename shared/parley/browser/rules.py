"""What a task may send, beyond what the address guard allows anyone."""

from dataclasses import dataclass, field
from functools import cached_property
from re import Pattern

from yarl import URL

from parley.browser.redaction import spellings_of

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


@dataclass(frozen=True)
class Call:
    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None
    navigates: bool = False
    """It would load a document into a tab, a popup or a frame."""

    @property
    def origin(self) -> str:
        return origin_of(self.url)

    @property
    def changes_state(self) -> bool:
        return self.method not in SAFE_METHODS

    def __str__(self) -> str:
        """Without the query, which is where sites put tokens."""
        return f"{self.method} {self.url.partition('?')[0].partition('#')[0]}"


@dataclass
class Rules:
    read_only: bool
    origins: list[str] | None = None
    """A profile's. A public task has none, and may go anywhere."""
    password: str | None = field(default=None, repr=False)
    signing_in: bool = False

    def objection_to(self, call: Call) -> str | None:
        if self.origins is not None and call.origin not in self.origins:
            if call.navigates or call.changes_state:
                return "it is outside the profile's origins"
            body = (call.body or b"").decode(errors="replace")
            if self._password and self._password.search(" ".join([call.url, *call.headers.values(), body])):
                return "it would take the password outside the profile's origins"
        if call.changes_state and self.read_only and not self.signing_in:
            return "the task is read-only"
        return None

    @cached_property
    def _password(self) -> Pattern[str] | None:
        return spellings_of(self.password) if self.password else None


def origin_of(url: str) -> str:
    """Empty for a URL that has none."""
    try:
        return str(URL(url).origin())
    except ValueError:
        return ""
