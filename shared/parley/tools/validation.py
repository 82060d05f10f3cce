"""Checks values against JSON Schemas that strangers wrote. No schema can make Parley fetch a URL or stall."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from jsonschema.exceptions import best_match
from msgspec import json
from pydantic_core import SchemaError as UnsupportedPattern
from pydantic_core import SchemaValidator, core_schema
from referencing import Registry
from referencing.exceptions import Unresolvable

from parley.core.schemas import Json

_MOST_REFERENCES = 20_000
"""A few dozen references that each name the next one twice would take years to follow."""
_references_left: ContextVar[int] = ContextVar("references_left")


class UnusableSchema(Exception):
    pass


def check_schema(schema: Json) -> None:
    written = json.encode(schema)
    if b'"unevaluatedProperties"' in written and b'"patternProperties"' in written:
        raise UnusableSchema  # The library would match those patterns itself, with backtracking.
    try:
        _dialect(schema).check_schema(schema, format_checker=None)
    except (SchemaError, RecursionError):
        raise UnusableSchema from None


def mismatch(value: Json, schema: Json) -> str | None:
    """Where and how the value breaks the schema. It quotes the schema, and never the value."""
    _references_left.set(_MOST_REFERENCES)
    try:
        validator = _bounded(_dialect(schema))(_in_one_dialect(schema), registry=Registry())
        error = best_match(validator.iter_errors(value))
    except (Unresolvable, RecursionError):
        raise UnusableSchema from None
    if error is None:
        return None
    if error.validator in ("required", "additionalProperties"):
        return f"{error.json_path}: {error.message[:300]}"
    return f"{error.json_path} must satisfy {error.validator}: {json.encode(error.validator_value).decode()[:300]}"


def _dialect(schema: Json) -> Any:
    return (
        validators.validator_for(schema, Draft202012Validator)
        if isinstance(schema.get("$schema"), str)
        else Draft202012Validator
    )


def _in_one_dialect(schema: Any) -> Any:
    """At a `$schema`, the library would go back to its own validator, which has none of the bounds."""
    if isinstance(schema, dict):
        return {
            key: _in_one_dialect(each) for key, each in schema.items() if key != "$schema" or not isinstance(each, str)
        }
    return [_in_one_dialect(each) for each in schema] if isinstance(schema, list) else schema


@cache
def _bounded(dialect: Any) -> Any:
    stock = dialect.VALIDATORS

    def counted(follow: Callable[..., Iterator[Any]]) -> Callable[..., Iterator[Any]]:
        def keyword(*arguments: Any) -> Iterator[Any]:
            _references_left.set(_references_left.get() - 1)
            if _references_left.get() < 0:
                raise UnusableSchema
            return follow(*arguments)

        return keyword

    def pattern(validator: Any, wanted: str, value: Any, _: Json) -> Iterator[Any]:
        if isinstance(value, str) and not _matcher(wanted)(value):
            yield from stock["enum"](validator, [], value, {})

    def pattern_properties(validator: Any, patterns: Json, value: Any, _: Json) -> Iterator[Any]:
        for wanted, schema in patterns.items() if isinstance(value, dict) else ():
            for name in filter(_matcher(wanted), value):
                yield from validator.descend(value[name], schema, path=name)

    def additional_properties(validator: Any, allowed: Any, value: Any, schema: Json) -> Iterator[Any]:
        if isinstance(value, dict):
            matchers = [_matcher(wanted) for wanted in schema.get("patternProperties", ())]
            rest = {name: each for name, each in value.items() if not any(matches(name) for matches in matchers)}
            yield from stock["additionalProperties"](
                validator, allowed, rest, {"properties": schema.get("properties", {})}
            )

    references = {name: counted(stock[name]) for name in ("$ref", "$dynamicRef", "$recursiveRef") if name in stock}
    patterns = {
        "pattern": pattern,
        "patternProperties": pattern_properties,
        "additionalProperties": additional_properties,
    }
    return validators.extend(dialect, references | patterns)  # type: ignore[no-untyped-call]


@lru_cache(512)
def _matcher(pattern: str) -> Callable[[str], bool]:
    """Pydantic's engine takes linear time. It lacks look-around, so such a pattern is left for the server to check."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
    except UnsupportedPattern:
        return lambda _: True
