"""What a remote agent says, and the bounded, sanitized copy of it that Parley shows."""

import re
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from parley.artifacts.envelope import acceptable
from parley.core import limits
from parley.core.schemas import Json, Name, Schema

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_CUT = "\n[Cut here]"
_MOST_OPTIONS = 12


def _displayable(text: object) -> object:
    if not isinstance(text, str):
        return "" if text is None else text
    if len(text) > limits.MESSAGE_CHARACTERS:
        text = text[: limits.MESSAGE_CHARACTERS - len(_CUT)] + _CUT
    return _UNPRINTABLE.sub("", text)


Shown = Annotated[str, BeforeValidator(_displayable)]


class Option(Schema):
    value: Annotated[str, StringConstraints(min_length=1, max_length=2000)]
    label: Annotated[str, StringConstraints(max_length=limits.NAME_CHARACTERS)] = ""


class Choice(Schema):
    """A decision that a reply asks for."""

    id: Name
    question: Annotated[str, StringConstraints(max_length=2000)] = ""
    options: Annotated[list[Option], Field(min_length=1), AfterValidator(lambda options: options[:_MOST_OPTIONS])]
    """The best first."""


def choice_or_none(given: object) -> Json | None:
    with suppress(ValidationError):
        return Choice.model_validate(given).model_dump()
    return None


class Extras(Schema):
    """A malformed artifact or decision is left out, and does not cost its message."""

    model_config = ConfigDict(defer_build=False)

    artifacts: Annotated[list[Any] | None, AfterValidator(lambda given: acceptable(given or ()))] = Field(
        default_factory=list
    )
    decision: Annotated[Any, AfterValidator(choice_or_none)] = None


class Answer(Extras):
    status: Literal["answered", "failed"]
    text: Shown = Field(default="", description="The reply, or why there is none.")


class Callback(Answer):
    capability: Annotated[str, StringConstraints(max_length=1000)]
    message_id: Annotated[str, StringConstraints(max_length=1000)]


class RemoteTurn(Extras):
    """A question in the agent's own history."""

    message_id: Name
    status: str
    text: Shown = ""
    answer: Shown = ""

    def outcome(self) -> Answer | None:
        if self.status not in ("answered", "failed"):
            return None
        fields = {"status": self.status, "text": self.answer, "artifacts": self.artifacts, "decision": self.decision}
        return Answer.model_validate(fields)


class History(Schema):
    messages: list[RemoteTurn]
    """Oldest first."""
    before: Annotated[str, StringConstraints(max_length=1000)] | None = None
    """Leads to the turns that the agent has summarized and archived."""
