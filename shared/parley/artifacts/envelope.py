"""The v1 envelope of an artifact. It holds data alone: nothing in it is ever run."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Literal

from msgspec import json
from pydantic import AfterValidator, Field, StrictInt, StringConstraints, ValidationError

from parley.core import limits
from parley.core.schemas import Json, Schema

PER_MESSAGE = 8

_DEEPEST = 16
_SCHEMA_BYTES, _STATE_BYTES = 32 * 2**10, 64 * 2**10
_CODE_KEY = re.compile(r"(?i:(inner|raw)?html|dangerouslySetInnerHTML|srcdoc|(java)?script|eval)|on[A-Z]\w*")
_CODE = re.compile(
    r"<\s?/?(script|iframe|object|embed)\b|<[a-z][^<>]{0,500}[\s/]on[a-z]{2,30}\s?=|(^\s*|=[\"']?)(javascript:\S|data:text/html)",
    re.IGNORECASE,
)


def _path_like(name: str) -> str:
    if ".." in name or "" in name.split("/"):
        raise ValueError("it must not begin or end with /, or hold // or ..")
    return name


def _inert(value: object, *, keys_too: bool, depth: int = 0) -> None:
    """A state's keys are a table's columns and a form's fields, which may well be called `script`."""
    if depth > _DEEPEST:
        raise ValueError(f"it is nested more than {_DEEPEST} deep")
    if isinstance(value, str):
        if ("<" in value or ":" in value) and _CODE.search(value):
            raise ValueError("it holds HTML or a script that a page could run")
        return
    if isinstance(value, dict) and keys_too and any(map(_CODE_KEY.fullmatch, value)):
        raise ValueError("it has a field for HTML or a script")
    for each in [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ():
        _inert(each, keys_too=keys_too, depth=depth + 1)


def _bounded(most_bytes: int, *, keys_too: bool) -> AfterValidator:
    def check(value: object) -> object:
        _inert(value, keys_too=keys_too)
        if len(json.encode(value)) > most_bytes:
            raise ValueError(f"it is larger than {most_bytes // 2**10} KiB")
        return value

    return AfterValidator(check)


ArtifactId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._/-]{1,128}$"), AfterValidator(_path_like)]
Revision = Annotated[StrictInt, Field(ge=0, lt=2**50)]
State = Annotated[Json, _bounded(_STATE_BYTES, keys_too=False)]
_Line = _bounded(4 * 2**10, keys_too=False)


class Artifact(Schema):
    id: ArtifactId
    kind: Literal["aux4.app"]
    version: Literal[1]
    presentation: Literal["inline"]
    ref: Annotated[str, StringConstraints(max_length=512), _Line] = ""
    revision: Revision = 1
    title: Annotated[str, StringConstraints(max_length=limits.NAME_CHARACTERS), _Line] = ""
    shape: Annotated[Json, _bounded(_SCHEMA_BYTES, keys_too=True)] = Field(alias="schema")
    state: State = Field(default_factory=dict)

    def written(self) -> Json:
        return self.model_dump(by_alias=True)

    @property
    def actions(self) -> list[str]:
        declared = self.shape.get("actions")
        return (
            [each.get("name", "") for each in declared if isinstance(each, dict)] if isinstance(declared, list) else []
        )


def acceptable(candidates: Iterable[object]) -> list[Json]:
    """Those that are within every limit, without their unknown fields. A bad one does not cost its message."""
    kept: dict[str, Json] = {}
    for candidate in candidates:
        with suppress(ValidationError):
            artifact = Artifact.model_validate(candidate)
            kept[artifact.id] = artifact.written()
        if len(kept) == PER_MESSAGE:
            break
    return list(kept.values())
