"""Decides, for each call in the model's last reply, which tool it reaches or why it reaches none."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import json

from parley.core.events import ToolCallFailed
from parley.core.schemas import Json
from parley.providers.exchange import ToolCall
from parley.runs.models import Brief
from parley.tools.arguments import INVALID, check_arguments, parse_arguments
from parley.tools.catalog import Catalog
from parley.tools.discovery import CALL, DISCOVERY, unknown_tool
from parley.tools.tool import Tool, ToolFailure
from parley.turns.budget import Budget
from parley.turns.call_log import CallLog, call_id
from parley.turns.scratch import Round

DECLINED = "declined"
OUTCOME_UNKNOWN = "outcome_unknown"
MOST_CALLS = 32
_NEVER_AGAIN = {INVALID, DECLINED, OUTCOME_UNKNOWN}


@dataclass
class PlannedCall:
    id: str
    name: str
    arguments: Json = field(default_factory=dict)
    tool: Tool | None = None
    failure: ToolFailure | None = None
    """Set when the call is not to be run."""

    @property
    def request(self) -> tuple[str, bytes]:
        return self.name, json.encode(self.arguments, order="sorted")


def plan_calls(rounds: Sequence[Round], catalog: Catalog, log: CallLog, brief: Brief | None) -> list[PlannedCall]:
    """The same rounds and log give the same plan, so a step that is repeated takes up where it stopped."""
    *earlier, current = rounds
    budget, rejected = Budget.after(earlier, brief), _rejected_in(earlier, catalog, log)
    plan: list[PlannedCall] = []
    for position, made in enumerate(current.calls, 1):
        call = _resolve(call_id(len(rounds), position), made, catalog)
        if position > MOST_CALLS:
            call.failure = ToolFailure("skipped", f"One reply may make {MOST_CALLS} calls at most.")
        elif call.name in DISCOVERY and not budget.can_discover:
            call.failure = ToolFailure("skipped", "No searches for tools are left. Use the tools that you have found.")
        elif any(other.name == call.name and other.failure and other.failure.code == INVALID for other in plan):
            call.failure = ToolFailure(
                "skipped", "An earlier call to this tool was invalid. Correct it, then call again."
            )
        elif not call.failure and call.request in rejected:
            call.failure = ToolFailure("skipped", "This exact call was refused, or may have run, earlier in this turn.")
        plan.append(call)
    return plan


def _resolve(identifier: str, made: ToolCall, catalog: Catalog) -> PlannedCall:
    """A `tool_call` becomes a call of its target, which then meets the same checks as a direct one."""
    call = PlannedCall(identifier, made.name[:200], tool=catalog.find(made.name))
    try:
        if call.tool is None:
            raise unknown_tool()
        arguments = parse_arguments(made.arguments)
        if call.tool is CALL:
            check_arguments(CALL, arguments)
            call.name, arguments = arguments["tool_id"], arguments.get("arguments", {})
            call.tool = catalog.granted.get(call.name)
            if call.tool is None:
                raise unknown_tool()
        call.arguments = arguments
        check_arguments(call.tool, arguments)
    except ToolFailure as failure:
        call.failure = failure
    return call


def _rejected_in(rounds: Sequence[Round], catalog: Catalog, log: CallLog) -> set[tuple[str, bytes]]:
    return {
        _resolve("", made, catalog).request
        for number, earlier in enumerate(rounds, 1)
        for position, made in enumerate(earlier.calls, 1)
        if isinstance(result := log.results.get(call_id(number, position)), ToolCallFailed)
        and result.error.code in _NEVER_AGAIN
    }
