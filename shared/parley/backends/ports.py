"""A backend is five ports. All logic stands above them, and is written once."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar, Protocol

from parley.backends.table import Table


class BlobMissing(Exception):
    pass


class Blobs(Protocol):
    """Named bytes. A name is a path, with `/` between its parts."""

    async def put(self, name: str, data: bytes) -> None: ...

    def get(self, name: str) -> AsyncIterator[bytes]:
        """Raises `BlobMissing`."""

    async def delete(self, name: str) -> None:
        """Delete one blob, if it is there."""

    async def delete_folder(self, name: str) -> None:
        """Delete every blob under `name/`."""

    async def grant_upload(self, name: str, max_bytes: int, seconds: int) -> tuple[str, dict[str, str]] | None:
        """A URL and form fields with which anyone may put that blob. `None` if uploads must pass through Parley."""


class KeyMismatch(Exception):
    """The data key was wrapped for another owner or purpose, or under another master key."""


class Keys(Protocol):
    async def wrap(self, data_key: bytes, *, owner: str, purpose: str) -> bytes: ...

    async def unwrap(self, wrapped: bytes, *, owner: str, purpose: str) -> bytes:
        """Raises `KeyMismatch`."""


@dataclass(frozen=True, slots=True)
class Ticket:
    """All that a workflow knows of a run. It holds ids only, because an execution's history is kept."""

    owner: str
    run_id: str
    generation: int

    @property
    def name(self) -> str:
        return f"{self.run_id}-{self.generation}"


class Workflows(Protocol):
    async def start(self, ticket: Ticket) -> None:
        """Start the execution of this name. Starting it again does nothing."""


class Timers(Protocol):
    """Wakes the sweeper for one due item at its time. A timer may fire twice, or be lost: the item is the record."""

    async def set(self, name: str, at: datetime) -> None: ...

    async def clear(self, name: str) -> None: ...


@dataclass(frozen=True)
class Backend:
    table: Table
    blobs: Blobs
    keys: Keys
    workflows: Workflows
    timers: Timers
    holds_requests: ClassVar[bool] = False
    """Whether a request may wait for news. On Lambda, each one that did would hold a whole function."""
