"""What a tool is. A feature adds one by handing the toolbox a `Tool`."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from parley.core.events import Attachment, Event, PlaceCard
from parley.core.grants import Grant
from parley.core.schemas import Json
from parley.runs.models import RunKind, RunRecord
from parley.tools.location import Location
from parley.tools.provider_schema import for_providers
from parley.tools.urls import urls_in

if TYPE_CHECKING:
    from parley.tools.catalog import Catalog

BUILT_IN = "built-in"
GENERATE_IMAGE = "generate_image"


class ToolFailure(Exception):
    """A result, and not the end of the run. The model and the user both read the message."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code, self.message = code, message


class NoResult(Exception):
    """The call may have reached its tool, and nothing came back."""


@dataclass
class ToolOutput:
    text: str
    places: list[PlaceCard] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    """Logged after the result."""
    view: str | None = None
    """How things now stand, such as a page. It is never logged, and the model sees only the run's latest."""


@dataclass(frozen=True)
class Occasion:
    """What decides whether a built-in tool is offered to a run."""

    kind: RunKind
    channel: str
    providers: Collection[str]
    sections: Collection[object] = ()
    """The owner's records that add to the instructions."""


async def _unheard(_: str) -> None:
    pass


@dataclass
class ToolScope:
    """Whom a tool acts for. It comes from the authenticated run, and never from the model."""

    run: RunRecord
    catalog: "Catalog"
    was_given: Callable[[str], Awaitable[bool]]
    """Whether a URL came from the user or from a search result, and so cannot hold anything that the model added."""
    cleanup: AsyncExitStack
    """Unwound when the tool round ends."""
    location: Location | None
    completed: Counter[str] = field(default_factory=Counter)
    """By tool, how many of this run's calls have succeeded."""
    in_doubt: set[str] = field(default_factory=set)
    """The tools that have had a call in this run whose outcome is unknown."""
    shared: dict[str, Any] = field(default_factory=dict)
    """What the round's calls have in common, such as a session with a server."""
    report: Callable[[str], Awaitable[None]] = _unheard
    """Tells the run's followers of this call's progress."""

    async def given_urls(self, task: str) -> list[str]:
        """Those in a task that the model wrote for a later run, which that run may read without asking."""
        return [url for url in urls_in(task) if await self.was_given(url)]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json
    run: Callable[[ToolScope, Json], Awaitable[ToolOutput]]
    read_only: bool = False
    """It may run beside other reads, and again after a crash."""
    default_grant: Grant = "allow"
    source: str = BUILT_IN
    reviewed: bool = True
    """False once its server has added or changed it, until the user has looked."""
    transient: bool = False
    """Its arguments and results must not be stored."""
    needs_no_chat: bool = False
    """A built-in tool that can serve a run which is not stored."""
    stands_for: str | None = None
    """The tool that it calls, whose grant it cannot exceed."""
    seconds: float | None = None
    """For a tool that needs longer than the usual limit."""
    offered: Callable[[Occasion], bool] = lambda _: True
    is_risky: Callable[[ToolScope, Json], Awaitable[bool]] | None = None
    """Picks out calls that need approval although the tool is allowed. Allowing it by its exact name waives this."""
    always_asks: Callable[[Json], bool] = lambda _: False
    """Picks out calls that need approval whatever the grant."""

    @cached_property
    def provider_parameters(self) -> Json:
        return for_providers(self.parameters)


def arguments(required: Json | None = None, optional: Json | None = None) -> Json:
    """The schema of a built-in tool, from those of its arguments."""
    properties = {**(required or {}), **(optional or {})}
    return {"type": "object", "properties": properties, "required": list(required or {}), "additionalProperties": False}


def text(description: str, longest: int = 2000) -> Json:
    return {"type": "string", "description": description, "minLength": 1, "maxLength": longest}
