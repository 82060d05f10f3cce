"""Describes a run to a model that is looking into it."""

from msgspec import json

from parley.chats.service import Chats
from parley.knowledge.abridge import abridged
from parley.runs.log import text_of
from parley.runs.models import RunRecord
from parley.runs.store import Runs
from parley.turns.call_log import CallLog, for_model

_TEXT_CHARACTERS = 1500
_CALL_CHARACTERS = 300
_CALLS = 8


async def report_on(run: RunRecord, chats: Chats, runs: Runs) -> str:
    """Some 10,000 characters at most, however large the run was."""
    rows = await runs.rows(run.owner, run.id)
    asked = (await chats.message(run.owner, run.message_id)).text if run.message_id else run.prompt or ""
    lines = [f"{run.id}: a {run.kind} run in {run.chat_id}, on {run.model}, {run.status}, {run.created_at:%Y-%m-%d}"]
    if run.error:
        lines.append(f"Error in its {run.error.step} step ({run.error.code}): {run.error.message}")
    lines.append(f"Asked ({run.message_id or 'by a schedule'}): {abridged(asked, _TEXT_CHARACTERS)}")
    log = CallLog(rows)
    if len(log.started) > _CALLS:
        lines.append(f"The last {_CALLS} of its {len(log.started)} tool calls:")
    for call in list(log.started.values())[-_CALLS:]:
        result = for_model(log.results[call.call_id]) if call.call_id in log.results else "(none)"
        lines.append(f"Called {call.name} {abridged(json.encode(call.arguments).decode(), _CALL_CHARACTERS)}")
        lines.append(f"Result: {abridged(result, _CALL_CHARACTERS)}")
    lines.append(f"Replied: {abridged(text_of(rows), _TEXT_CHARACTERS) or '(nothing)'}")
    return "\n".join(lines)
