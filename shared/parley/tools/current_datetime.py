"""The tool that tells the time."""

from parley.core import clock
from parley.core.schemas import Json
from parley.tools.tool import Tool, ToolOutput, ToolScope, arguments


async def _now(scope: ToolScope, given: Json) -> ToolOutput:
    return ToolOutput(clock.now().isoformat(timespec="seconds"))


CURRENT_DATETIME = Tool(
    "get_current_datetime", "The exact date and time, in UTC.", arguments(), _now, read_only=True, needs_no_chat=True
)
