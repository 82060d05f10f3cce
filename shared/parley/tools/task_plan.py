"""The tool that records a plan. The plan is the call's arguments, which the run's log keeps."""

from parley.core.schemas import Json
from parley.tools.tool import Tool, ToolOutput, ToolScope, arguments, text

_STEP = arguments({"text": text("The step.", 300), "status": {"type": "string", "enum": ["pending", "doing", "done"]}})


async def _record(scope: ToolScope, given: Json) -> ToolOutput:
    done = sum(step["status"] == "done" for step in given["steps"])
    return ToolOutput(f"The plan is recorded: {done} of {len(given['steps'])} steps done. Nothing was scheduled.")


TASK_PLAN = Tool(
    "update_plan",
    "Show the user a checklist for a task of several steps. Give the whole list each time. It schedules nothing.",
    arguments({"steps": {"type": "array", "items": _STEP, "minItems": 1, "maxItems": 30}}),
    _record,
    read_only=True,
)
