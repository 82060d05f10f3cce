"""The tools of one run: those that its policy grants, split into the ones shown and the ones to search for."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from msgspec import json

from parley.core.grants import Grant, grant_for, strictest
from parley.runs.models import ToolPolicy
from parley.tools.discovery import CALL, DESCRIBE, SEARCH
from parley.tools.search_index import SearchIndex
from parley.tools.tool import BUILT_IN, Tool

_DEFER_AT_TOOLS = 10
_DEFER_AT_BYTES = 40_000


class Catalog:
    """Immutable, and so shared by every run that has the same policy."""

    def __init__(self, policy: ToolPolicy, tools: Iterable[Tool]) -> None:
        self.policy = policy
        self.known = {tool.name: tool for tool in tools}
        self.grants = {name: _grant(tool, policy) for name, tool in self.known.items()}
        for name, tool in self.known.items():
            if tool.stands_for:
                self.grants[name] = strictest(self.grants[name], self.grants[tool.stands_for])
        self.granted = {name: tool for name, tool in self.known.items() if self.grants[name] != "deny"}
        self.preferred = {action: name for action, name in policy.preferred.items() if name in self.granted}
        kept = set(self.preferred.values())
        deferrable = {name: tool for name, tool in self.granted.items() if tool.source != BUILT_IN and name not in kept}
        self.deferred = deferrable if _too_many(list(deferrable.values())) else {}
        self.direct = {name: tool for name, tool in self.granted.items() if name not in self.deferred}
        if self.deferred:
            self.direct |= {tool.name: tool for tool in (SEARCH, DESCRIBE, CALL)}

    def find(self, name: str) -> Tool | None:
        return self.direct.get(name) or self.deferred.get(name)

    @cached_property
    def deferred_by_source(self) -> Counter[str]:
        return Counter(tool.source for tool in self.deferred.values())

    def search(self, query: str, count: int) -> list[Tool]:
        wanted = query.strip().casefold()
        exact = [name for name in self.granted if wanted in (name.casefold(), name.partition("__")[2].casefold())]
        return [self.granted[name] for name in dict.fromkeys(exact + self._index.best(query, count))][:count]

    @cached_property
    def _index(self) -> SearchIndex:
        actions = {name: action for action, name in self.preferred.items()}
        return SearchIndex(
            {
                name: " ".join([actions.get(name, ""), name, tool.description, *tool.parameters.get("properties", ())])
                for name, tool in self.granted.items()
            }
        )


def _grant(tool: Tool, policy: ToolPolicy) -> Grant:
    grant = grant_for(tool.name, policy.grants) or tool.default_grant
    if policy.inherited_grants is not None:
        grant = strictest(grant, grant_for(tool.name, policy.inherited_grants) or tool.default_grant)
    return grant if tool.reviewed else strictest(grant, "ask")


def _too_many(tools: list[Tool]) -> bool:
    if len(tools) >= _DEFER_AT_TOOLS:
        return True
    return len(json.encode([(tool.name, tool.description, tool.parameters) for tool in tools])) >= _DEFER_AT_BYTES
