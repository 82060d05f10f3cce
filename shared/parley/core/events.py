"""What a run tells its followers. The log, the stream and the clients' types share this one union."""

from typing import Annotated, Literal, Self

from pydantic import Field

from parley.core.schemas import Json, Problem, Schema


class Usage(Schema):
    input_tokens: int = 0
    output_tokens: int = 0
    """Reasoning included."""
    cached_tokens: int = 0
    """The part of the input that the provider read from its cache."""
    cost_micros: int = 0
    """Millionths of a US dollar. Zero for a model with no known price."""
    estimated: bool = False
    """Whether Parley counted some of this itself, because the provider's stream ended without a count."""

    def __add__(self, other: "Usage") -> Self:
        return type(self)(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cost_micros=self.cost_micros + other.cost_micros,
            estimated=self.estimated or other.estimated,
        )

    def since(self, earlier: "Usage") -> "Usage":
        counts = {name: value - getattr(earlier, name) for name, value in self if name != "estimated"}
        return Usage(**counts, estimated=self.estimated)


class Attachment(Schema):
    id: str
    mime_type: str
    byte_size: int
    width: int | None = Field(default=None, description="Null for a file that is not an image.")
    height: int | None = None
    name: str | None = Field(default=None, description="Of a file. An image has none.")
    generated: bool = False

    @property
    def is_image(self) -> bool:
        return self.width is not None

    @property
    def is_text(self) -> bool:
        return self.mime_type == "text/plain"


class RunStarted(Schema):
    kind: Literal["run_started"] = "run_started"
    provider: str | None = None
    model: str | None = None


class MessageDelta(Schema):
    kind: Literal["message_delta"] = "message_delta"
    delta: str


class MessageReset(Schema):
    """A round is being repeated after a crash, and the reply so far is now `text`."""

    kind: Literal["message_reset"] = "message_reset"
    text: str


class ToolCallStarted(Schema):
    kind: Literal["tool_call_started"] = "tool_call_started"
    call_id: str
    name: str
    arguments: Json


class ToolCallProgress(Schema):
    """One thing that a long call has done, on the way to its result."""

    kind: Literal["tool_call_progress"] = "tool_call_progress"
    call_id: str
    message: str


class ToolCallCompleted(Schema):
    kind: Literal["tool_call_completed"] = "tool_call_completed"
    call_id: str
    name: str
    output: str
    attachments: list[Attachment] = Field(default_factory=list)


class ToolCallFailed(Schema):
    kind: Literal["tool_call_failed"] = "tool_call_failed"
    call_id: str
    name: str
    error: Problem


class ApprovalRequested(Schema):
    """The run waits until its owner answers, and the stream ends."""

    kind: Literal["approval_requested"] = "approval_requested"
    call_id: str
    name: str
    arguments: Json


class HandoffAccepted(Schema):
    """A remote agent has taken the message. The run waits for its callback, and the stream ends."""

    kind: Literal["handoff_accepted"] = "handoff_accepted"


class SubagentStarted(Schema):
    kind: Literal["subagent_started"] = "subagent_started"
    child_run_id: str
    child_chat_id: str
    model: str


class SubagentCompleted(Schema):
    """It is logged after the parent's terminal event."""

    kind: Literal["subagent_completed"] = "subagent_completed"
    child_run_id: str
    child_chat_id: str
    model: str
    status: str


class PlaceCard(Schema):
    provider: Literal["google_maps"] = "google_maps"
    label: Literal["Google Maps"] = "Google Maps"
    place_id: str
    title: str
    attribution: str
    url: str


class UsageReported(Usage):
    kind: Literal["usage"] = "usage"


class MessageCompleted(Schema):
    kind: Literal["message_completed"] = "message_completed"
    message_id: str
    text: str = ""
    """Empty in the log, which holds every delta already, and filled in for each follower."""
    place_cards: list[PlaceCard] = Field(default_factory=list)
    """Never stored. Only a stream that is following the run gets them."""


class RunCompleted(Schema):
    kind: Literal["run_completed"] = "run_completed"


class RunCancelled(Schema):
    kind: Literal["run_cancelled"] = "run_cancelled"
    message_id: str | None = None
    """The partial reply, when some text had been shown."""


class RunFailed(Schema):
    kind: Literal["run_failed"] = "run_failed"
    error: Problem
    message_id: str | None = None
    """The partial reply, when some text had been shown."""


Event = Annotated[
    RunStarted
    | MessageDelta
    | MessageReset
    | ToolCallStarted
    | ToolCallProgress
    | ToolCallCompleted
    | ToolCallFailed
    | ApprovalRequested
    | HandoffAccepted
    | SubagentStarted
    | SubagentCompleted
    | UsageReported
    | MessageCompleted
    | RunCompleted
    | RunCancelled
    | RunFailed,
    Field(discriminator="kind"),
]
