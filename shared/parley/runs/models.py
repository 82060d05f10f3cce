"""A run, as clients see it and as it is stored."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from parley.backends.due import Due
from parley.backends.ports import Ticket
from parley.backends.records import Record, chat_partition
from parley.backends.table import Key
from parley.core import clock
from parley.core.events import ApprovalRequested, Usage
from parley.core.grants import Grant
from parley.core.ids import Place
from parley.core.schemas import Json, Problem, Schema

Status = Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]
Step = Literal["model", "tools", "finish"]
RunKind = Literal[
    "turn", "image", "scheduled", "monitor", "child", "loop", "remote", "room", "compaction", "analysis", "browser"
]
Driver = Literal["inline", "workflow", "caller"]
"""With `caller`, whoever launched the run advances it, since it holds what its steps need. Nobody resumes it."""

WATCH_RUN = "watch_run"
TELL_OF_WAIT = "tell_of_wait"


class RunError(Problem):
    step: Step
    provider_status: int | None = None
    provider_request_id: str | None = None


class ToolPolicy(Schema):
    """What a run may use, frozen when it was accepted."""

    grants: dict[str, Grant] = Field(default_factory=dict)
    inherited_grants: dict[str, Grant] | None = Field(default=None, description="A parent's. The stricter one holds.")
    preferred: dict[str, str] = Field(default_factory=dict)
    built_in: list[str] = Field(default_factory=list)
    listings: dict[str, str] = Field(default_factory=dict, description="By MCP server, the discovery that it used.")
    search_through: str | None = None


class DirectCall(Schema):
    """A tool call that is the whole of its run: no text model is asked before it or after it."""

    name: str
    arguments: Json
    provider: str
    model: str


class Brief(Schema):
    """Sets a run apart from its owner's turns: it gets these instructions, and none of their sections or notes."""

    instructions: str
    rounds: int | None = None
    """Of tool calls, in place of the usual number."""
    deadline: datetime | None = None


class Tuning(Schema):
    """What one turn has in place of its chat's settings."""

    provider: str | None = None
    model: str | None = None
    tools: bool = True
    spoken: bool = False
    messages: int | None = None
    visible_tokens: int | None = None


class Handoff(Schema):
    """How far a remote agent's turn has come."""

    digests: list[str] = Field(default_factory=list)
    """Of the capabilities that were sent. There is more than one if a crash made the handoff repeat."""
    accepted_at: datetime | None = None
    repaired: bool = False


class Effect(Schema):
    """A call with side effects that an earlier run for the same message made."""

    fingerprint: str
    call: str
    certain: bool


class Run(Schema):
    id: str
    kind: RunKind = "turn"
    chat_id: str
    status: Status
    origin_id: str | None = Field(default=None, description="The schedule or the parent run that began it.")
    message_id: str | None = Field(default=None, description="The message that it answers. A schedule's run has none.")
    reply_id: str | None = None
    provider: str | None = None
    model: str | None = None
    served_model: str | None = Field(default=None, description="The model that answered, if it gave another name.")
    profile: str
    policy: ToolPolicy = Field(default_factory=ToolPolicy)
    approval: ApprovalRequested | None = Field(default=None, description="The call that the run is waiting on.")
    decisions: dict[str, bool] = Field(default_factory=dict, description="By call id, whether it was approved.")
    tool_calls: int = Field(default=0, description="Counted when the run ends.")
    usage: Usage = Field(default_factory=Usage)
    error: RunError | None = None
    retried_by: str | None = None
    trace_id: str | None = Field(default=None, description="Of the request that began the run, where there is tracing.")
    execution: str | None = Field(default=None, description="The name of the workflow execution that last had it.")
    created_at: datetime
    ended_at: datetime | None = None


class RunRecord(Run, Record):
    owner: str
    agent_id: str
    key_id: str | None = None
    """The API key that its cost counts against."""
    on_shared_provider: bool = False
    billed: Usage | None = None
    """The part of its usage that the ledger has had before its end."""
    tuning: Tuning | None = None
    handoff: Handoff | None = None
    """Set when a remote agent answers in place of a model."""
    waits_until: datetime | None = None
    """Set by a step that waits for a callback. The step is run again at that time."""
    history_through: int
    """The number of the chat's last message that the model is shown."""
    prompt: str | None = None
    """What is asked, when that is not in the transcript."""
    brief: Brief | None = None
    fading_through: int = 0
    """The number of the last message that has left the model's window, or soon will."""
    given_urls: list[str] = Field(default_factory=list)
    """URLs in the task that came from the user."""
    background: bool
    """Nobody was watching when the run began, so a model may think for longer."""
    driver: Driver
    generation: int = 1
    """Rises with each takeover and each new execution. Work of an older generation does nothing."""
    recoveries: int = 0
    recorded_rows: int = 0
    """The length of the log when a step last recorded its result."""
    scratch: str | None = None
    """The name of the blob with what the run carries between steps."""
    earlier_runs: list[str] = Field(default_factory=list)
    """Those that it retries."""
    earlier_effects: list[Effect] = Field(default_factory=list)
    direct_call: DirectCall | None = None
    calls_pending: bool = False
    last_tools: list[str] = Field(default_factory=list)
    last_round_starts: int = 0
    """Where in the reply the latest model round began."""
    found_places: bool = False
    answered: bool = False

    @staticmethod
    def key_of(owner: str, chat_id: str, number: int | None = None) -> Key:
        return Key(chat_partition(owner, chat_id), "RUN#" if number is None else f"RUN#{number:010}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, *Place.of(self.id, "run"))

    def stored_json(self) -> bytes:
        """Without its defaults, a plain turn's run fits one DynamoDB write unit. So they are part of the format."""
        return self.__pydantic_serializer__.to_json(self, exclude_defaults=True)

    @property
    def unbilled(self) -> Usage:
        return self.usage.since(self.billed) if self.billed else self.usage

    @property
    def stored(self) -> bool:
        return self.kind != "loop"

    @property
    def overdue(self) -> bool:
        return bool(self.brief and self.brief.deadline and self.brief.deadline < clock.now())

    @property
    def ticket(self) -> Ticket:
        return Ticket(self.owner, self.id, self.generation)

    def watch(self, at: datetime) -> Due:
        """Has the sweeper look in on the run, in case whoever drives it has died."""
        return Due(kind=WATCH_RUN, owner=self.owner, target=self.id, at=at)
