"""The tools of a task's own run. Each is the method of that name on the task's session."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from parley.core.schemas import Json
from parley.tools.tool import Tool, ToolOutput, ToolScope, arguments, text

if TYPE_CHECKING:
    from parley.browser.session import Session

SIGN_IN = "sign_in"
_REF = {"type": "string", "description": "The element's ref on the latest page, such as e12.", "pattern": "^[a-z0-9]+$"}
_URL = text("A full https:// address.")
PAGE_TOOLS = {
    "open": ("Go to a URL. With none, go to the task's start page.", arguments(optional={"url": _URL})),
    "read": (
        "See the page again, or another part of a long one.",
        arguments(optional={"part": {"type": "integer", "minimum": 1, "maximum": 10_000}}),
    ),
    "click": ("Click an element.", arguments({"ref": _REF})),
    "type": (
        "Replace the text in a field.",
        arguments(
            {"ref": _REF, "text": {"type": "string", "maxLength": 20_000}},
            {"submit": {"type": "boolean", "description": "Then press Enter."}},
        ),
    ),
    "select": ("Choose from a drop-down list.", arguments({"ref": _REF, "option": text("Its label.")})),
    "scroll": (
        "Scroll, so that a page loads more. All that it has loaded is already shown.",
        arguments({"direction": {"type": "string", "enum": ["down", "up"]}}),
    ),
    SIGN_IN: ("Go to the sign-in page, and sign in with the saved login.", arguments()),
    "download": (
        "Keep a file for the user: the one that an element gives, the one at a URL, or else the one last given.",
        arguments(optional={"ref": _REF, "url": _URL}),
    ),
}


def page_tools(sessions: Mapping[str, "Session"]) -> list[Tool]:
    """`sessions` are by the id of the task's run."""

    def tool(name: str, description: str, parameters: Json) -> Tool:
        async def run(scope: ToolScope, given: Json) -> ToolOutput:
            session = sessions[scope.run.id]
            return await session.step(getattr(session, name)(**given))

        return Tool(name, description, parameters, run, offered=lambda occasion: occasion.kind == "browser")

    return [tool(name, *about) for name, about in PAGE_TOOLS.items()]
