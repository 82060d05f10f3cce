"""Mends the copy of a tool's schema that providers see. Arguments are still checked against the original."""

from typing import Any

from parley.core.schemas import Json

_NAMED_SCHEMAS = {"properties", "patternProperties", "$defs", "definitions"}
_SCHEMAS = {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else"}
_REFUSED_AT_THE_TOP = {"anyOf", "oneOf", "allOf", "not", "enum"}


def for_providers(schema: Json) -> Json:
    top = {keyword: value for keyword, value in schema.items() if keyword not in _REFUSED_AT_THE_TOP}
    for branch in (*schema.get("allOf", ()), *schema.get("anyOf", ()), *schema.get("oneOf", ())):
        if isinstance(branch, dict):
            top["properties"] = branch.get("properties", {}) | top.get("properties", {})
    mended: Json = _mend(top | {"type": "object"})
    return mended


def _mend(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_mend(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    mended = {keyword: value for keyword, value in schema.items() if keyword != "$schema"}
    for keyword, value in mended.items():
        if keyword in _NAMED_SCHEMAS and isinstance(value, dict):
            mended[keyword] = {name: _mend(each) for name, each in value.items()}
        elif keyword in _SCHEMAS:
            mended[keyword] = _mend(value)
    types = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    if "object" in types:
        mended.setdefault("properties", {})
    if "array" in types and not isinstance(mended.get("items"), dict):
        mended["items"] = {}
    return mended
