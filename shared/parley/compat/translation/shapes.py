"""What the translators share."""

from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct, ValidationError, convert

from parley.compat.errors import Untranslatable
from parley.core.schemas import Json

S = TypeVar("S", bound=Struct)

Zero = Annotated[float, Meta(ge=0, le=0)]
Nothing = Annotated[list[Any], Meta(max_length=0)] | Annotated[Json, Meta(max_length=0)] | None
"""Many clients send a field's default, which asks for nothing and so needs no carrying."""


class Shape(Struct, forbid_unknown_fields=True, kw_only=True):
    """It declares all that can be carried."""


class Common(Shape):
    """What Chat Completions and Responses both have, with one name and one meaning."""

    model: str | None = None
    stream: bool = False
    temperature: float | None = None
    top_p: float | None = None
    parallel_tool_calls: bool | None = None
    user: str | None = None
    safety_identifier: str | None = None
    service_tier: str | None = None
    prompt_cache_key: str | None = None
    prompt_cache_retention: str | None = None

    def carried(self) -> Json:
        return {name: getattr(self, name) for name in Common.__struct_fields__}


def read(body: Json, shape: type[S], protocol: str) -> S:
    try:
        return convert(present(body), shape)
    except ValidationError as problem:
        raise untranslatable(str(problem)[:300], protocol) from None


def untranslatable(what: str, protocol: str) -> Untranslatable:
    return Untranslatable(f"This request cannot be put into {protocol}, which its model's provider speaks. {what}.")


def present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
