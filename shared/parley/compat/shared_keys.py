"""On a shared key, a request must not reach the operator's own objects at the vendor, or costs that no limit counts."""

from collections.abc import Iterator

from parley.core.errors import Forbidden
from parley.core.schemas import Json

_AT_THE_VENDOR = ("prompt", "store", "web_search_options", "search_parameters", "models")
_COUNTED_TIERS = (None, "auto", "default", "flex")
_CLIENTS_TOOLS = ("function", "custom")


def require_fit_for_a_shared_key(body: Json) -> None:
    if field := next(_unfit_fields(body), None):
        raise Forbidden(f"{field} cannot be used with a provider that an operator shares. Save a key of your own.")


def _unfit_fields(body: Json) -> Iterator[str]:
    yield from (name for name in _AT_THE_VENDOR if body.get(name))
    if body.get("service_tier") not in _COUNTED_TIERS:
        yield "service_tier"
    if any(tool.get("type", "function") not in _CLIENTS_TOOLS for tool in _objects(body.get("tools"))):
        yield "A hosted tool"
    for item in _objects(body.get("messages") or body.get("input")):
        for part in _objects(item.get("content")) + _objects(item.get("output")):
            if any(each.get("file_id") for each in _objects([part, part.get("file")])):
                yield "file_id"


def _objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
