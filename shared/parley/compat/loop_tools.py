"""Which of a user's tools an agent loop is offered."""

from parley.compat.bodies import Controls
from parley.core.access import Caller
from parley.core.errors import Forbidden, InvalidRequest
from parley.tools.catalog import Catalog
from parley.tools.tool import BUILT_IN, Tool
from parley.tools.web_search import WEB_SEARCH

_MOST_IMPLICIT = 16
"""More would crowd a small model's context. Others can be asked for by name."""


def daemon_tools(catalog: Catalog, controls: Controls, caller: Caller, clients_own: set[str]) -> list[Tool]:
    """Nobody is there to approve a call, so only what the agent allows outright is offered."""
    usable = {
        name: tool
        for name, tool in catalog.granted.items()
        if catalog.grants[name] == "allow" and (tool.source != BUILT_IN or tool.needs_no_chat)
    }
    named = [*(controls.daemon_tool_names or ()), *[WEB_SEARCH] * controls.prefetches]
    if missing := [name for name in named if name not in usable]:
        field = "daemon_tool_names" if missing[0] in (controls.daemon_tool_names or ()) else "agent_prefetch_web_search"
        raise InvalidRequest(f"{field}: {missing[0]} is not set up, needs a chat, or is not allowed without approval.")
    scopes = controls.include_daemon_tools
    if scopes is None:
        scopes = [] if controls.daemon_tool_names is not None else ["read"]
    if beyond := [scope for scope in scopes if not caller.has(scope)]:
        raise Forbidden(f"include_daemon_tools: {beyond[0]!r} is more than this key's scope, {caller.scope!r}.")
    acts = any(scope != "read" for scope in scopes)
    implicit = [name for name, tool in usable.items() if scopes and (tool.read_only or acts)][:_MOST_IMPLICIT]
    return [usable[name] for name in dict.fromkeys([*named, *implicit]) if name not in clients_own]
