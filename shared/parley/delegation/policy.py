"""Which model a child runs on, and which tools it has."""

from parley.agents.models import Agent
from parley.providers.failures import ModelFailure
from parley.providers.routing import Route, route
from parley.runs.models import RunRecord, ToolPolicy
from parley.tools.tool import ToolFailure
from parley.turns.context import Context


def child_route(context: Context, parent: RunRecord, requested: str | None) -> Route:
    """With no saved policy, a child may use any current model of its parent's provider."""
    agent, connections = context.agent, context.connections
    home = connections.get(parent.provider or "")
    catalog = [card.id for card in home.current_models] if home else []
    usual = home.vendor.subagent_model if home and home.vendor else None
    allowed = (
        agent.subagent_models
        if agent.subagent_models is not None
        else [*catalog, *filter(None, [parent.model, agent.subagent_model])]
    )
    model = requested or _default(agent, allowed, usual, parent.model)
    if model is None or model not in allowed:
        raise ToolFailure("tool_failed", f"The allowed models are: {', '.join(dict.fromkeys(allowed)) or 'none'}.")
    try:
        return route(connections, parent.provider if model in catalog or model == parent.model else None, model)
    except ModelFailure as failure:
        raise ToolFailure("tool_unavailable", failure.message) from None


def narrowed(own: ToolPolicy, parent: ToolPolicy) -> ToolPolicy:
    """A tool must be in both policies, and gets the stricter of its two grants."""
    return parent.model_copy(
        update={
            "grants": own.grants,
            "inherited_grants": parent.grants,
            "built_in": [name for name in parent.built_in if name in own.built_in],
            "listings": {server: listing for server, listing in parent.listings.items() if server in own.listings},
        }
    )


def _default(agent: Agent, allowed: list[str], *fallbacks: str | None) -> str | None:
    return next((model for model in (agent.subagent_model, *fallbacks, *allowed) if model in allowed), None)
