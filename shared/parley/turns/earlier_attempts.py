"""What a message's earlier runs have already done, so that a retry does not do it again."""

import hashlib

from msgspec import json

from parley.core.events import ToolCallFailed
from parley.core.schemas import Json
from parley.runs.models import Effect
from parley.tools.catalog import Catalog
from parley.tools.tool import GENERATE_IMAGE
from parley.turns.call_log import CallLog, bounded
from parley.turns.call_plan import OUTCOME_UNKNOWN

_ARGUMENTS_SHOWN = 200


def fingerprint(name: str, arguments: Json) -> str:
    return hashlib.sha256(json.encode([name, arguments], order="sorted")).hexdigest()[:16]


def effects_in(log: CallLog, catalog: Catalog) -> list[Effect]:
    """The calls that changed something, or may have. An image is not among them: a retry is handed the same one."""
    effects = []
    for call in log.started.values():
        tool, result = catalog.find(call.name), log.results.get(call.call_id)
        failed = isinstance(result, ToolCallFailed)
        refused = isinstance(result, ToolCallFailed) and result.error.code != OUTCOME_UNKNOWN
        if not (refused or call.name == GENERATE_IMAGE or (tool and tool.read_only)):
            shown = f"{call.name} {bounded(json.encode(call.arguments).decode(), _ARGUMENTS_SHOWN)}"
            effects.append(Effect(fingerprint=fingerprint(call.name, call.arguments), call=shown, certain=not failed))
    return effects


def reminder_of(effects: list[Effect]) -> list[str]:
    lines = [f"- {effect.call} ({'succeeded' if effect.certain else 'outcome unknown'})" for effect in effects]
    opening = "An earlier attempt at the last message already made these calls. Do not make them again, in any form:"
    return ["\n".join([opening, *lines])] if lines else []
