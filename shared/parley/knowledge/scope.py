"""Which runs may draw on an owner's past."""

from parley.runs.models import RunKind

OWNERS_OWN: frozenset[RunKind] = frozenset({"turn", "scheduled", "monitor", "child"})
"""These work for the owner and answer to nobody else. A room has other readers, and a browser obeys pages."""
