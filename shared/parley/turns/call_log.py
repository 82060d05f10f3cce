"""What a run's log says of its tool calls. The log is the record, so a repeated step knows what has been done."""

from collections.abc import Iterable

from parley.core.events import ToolCallCompleted, ToolCallFailed, ToolCallStarted
from parley.runs.log import Row

Result = ToolCallCompleted | ToolCallFailed


def call_id(round_number: int, position: int) -> str:
    """Parley's own id, because providers' ids repeat across rounds. Both numbers count from one."""
    return f"call_{round_number}_{position}"


class CallLog:
    def __init__(self, rows: Iterable[Row]) -> None:
        events = [event for row in rows for event in row.events]
        self.started = {event.call_id: event for event in events if isinstance(event, ToolCallStarted)}
        self.results: dict[str, Result] = {event.call_id: event for event in events if isinstance(event, Result)}

    @property
    def unanswered(self) -> list[ToolCallStarted]:
        return [started for call, started in self.started.items() if call not in self.results]

    @property
    def completed(self) -> list[ToolCallCompleted]:
        return [result for result in self.results.values() if isinstance(result, ToolCallCompleted)]


def for_model(result: Result) -> str:
    if isinstance(result, ToolCallCompleted):
        return result.output
    return f"FAILED ({result.error.code}): {result.error.message}\nDo not say that this call succeeded."


def bounded(text: str, characters: int) -> str:
    return (
        text
        if len(text) <= characters
        else f"{text[:characters]}\n[Cut: at least {len(text) - characters:,} more characters]"
    )
