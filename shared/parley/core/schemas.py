"""The building blocks of request and response bodies."""

from collections.abc import Set
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Path, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from parley.core import limits

T = TypeVar("T")
Json = dict[str, Any]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be blank")
    return text


NotBlank = AfterValidator(_not_blank)
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_CHARACTERS)]
Secret = Annotated[str, StringConstraints(strip_whitespace=True, max_length=8192, pattern=r"^[ -~]*$")]
"""Something that goes into a header."""
PathId = Annotated[str, Path(max_length=limits.NAME_CHARACTERS)]
PageLimit = Annotated[int, Query(ge=1, le=limits.PAGE_ITEMS)]
PageCursor = Annotated[str | None, Query(max_length=1000, description="The `next_cursor` of the page before.")]

HELD: Json = {"x-parley-held": True}
"""The `openapi_extra` of a route that streams or is slow, and so cannot be served through API Gateway."""


class Schema(BaseModel):
    model_config = ConfigDict(defer_build=True, json_schema_serialization_defaults_required=True)


class Input(Schema):
    """A request body. An unknown field is refused, since a misspelt one would otherwise be dropped in silence."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=False)

    def apply_to(self, target: BaseModel, *, but: Set[str] = frozenset()) -> None:
        """Copy the fields that the client sent, and only those."""
        for field in self.model_fields_set - but:
            setattr(target, field, getattr(self, field))


class Page(Schema, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


class Problem(Schema):
    code: str
    message: str
