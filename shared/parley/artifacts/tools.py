"""The tool with which Parley's own agents make and change artifacts. They join the reply when its run ends."""

from pydantic import ValidationError

from parley.artifacts.board import Board, as_the_model_writes_it
from parley.artifacts.envelope import PER_MESSAGE, Artifact, acceptable
from parley.backends.store import Store
from parley.core.schemas import Json
from parley.tools.tool import Occasion, Tool, ToolFailure, ToolOutput, ToolScope, arguments
from parley.turns.ending import Ending

SAVE_ARTIFACT = "save_artifact"

_TEXT, _OBJECT = {"type": "string"}, {"type": "object"}


def _list_of(required: Json, optional: Json | None = None) -> Json:
    return {"type": "array", "items": arguments(required, optional)}


_PARTS = {
    "List": ([], "items"),
    "Checklist": ([], "items"),
    "GroupedChecklist": ([], "groups"),
    "Form": (["fields"], "values"),
    "Table": (["columns"], "rows"),
}
"""By type, the arguments that make its schema, and the one that makes its state."""
_ITEMS = _list_of({"text": _TEXT}, {"checked": {"type": "boolean"}})
_FIELD_TYPES = {"type": "string", "enum": ["text", "textarea", "number", "boolean", "date", "select"]}
_PARAMETERS = arguments(
    {"id": _TEXT, "title": _TEXT, "type": {"type": "string", "enum": list(_PARTS)}},
    {
        "revision": {"type": "integer"},
        "items": _ITEMS,
        "groups": _list_of({"title": _TEXT, "items": _ITEMS}),
        "fields": _list_of(
            {"name": _TEXT}, {"label": _TEXT, "type": _FIELD_TYPES, "options": {"type": "array", "items": _TEXT}}
        ),
        "values": _OBJECT,
        "columns": _list_of({"key": _TEXT}, {"label": _TEXT}),
        "rows": {"type": "array", "items": _OBJECT},
    },
)
_ABOUT = (
    "Show a list, form or table that the user can edit, when they want one to keep. To change one, give its id, its"
    " current revision and its whole new content."
)


class ArtifactMaker:
    def __init__(self, store: Store) -> None:
        self._store = store

    def tool(self) -> Tool:
        def offered(occasion: Occasion) -> bool:
            return (occasion.kind, occasion.channel) == ("turn", "web_chat")

        # The call itself changes nothing, so it is safe to repeat after a crash.
        return Tool(SAVE_ARTIFACT, _ABOUT, _PARAMETERS, self._check, read_only=True, offered=offered)

    async def ended(self, ending: Ending) -> None:
        """Also puts on the board what a remote agent's reply brought."""
        calls, run = ending.calls, ending.run
        saved = [calls.started[call.call_id].arguments for call in calls.completed if call.name == SAVE_ARTIFACT]
        if not (saved or ending.artifacts):
            return
        board = await Board.of(self._store, run.owner, run.chat_id)
        if overtaken := [given["title"] for given in saved if _edited_since(given, board)]:
            ending.notice = (
                f"You edited “{overtaken[0]}” meanwhile, so it was left as you have it. Ask again to change it."
            )
        ending.artifacts += acceptable(_envelope(given, board) for given in saved if not _edited_since(given, board))
        if ending.reply_id:
            board.place(ending.reply_id, ending.artifacts)
            ending.changes.append(board)

    async def _check(self, scope: ToolScope, given: Json) -> ToolOutput:
        board = await Board.of(self._store, scope.run.owner, scope.run.chat_id)
        if _edited_since(given, board):
            now = as_the_model_writes_it(board.placed[given["id"]].artifact)
            raise ToolFailure("tool_failed", f"Start from its current revision, which has the user's edits: {now}")
        if missing := [name for name in _PARTS[given["type"]][0] if not given.get(name)]:
            raise ToolFailure("tool_failed", f"A {given['type']} needs {missing[0]}.")
        try:
            Artifact.model_validate(_envelope(given, board))
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            raise ToolFailure("tool_failed", f"{problem['loc'][0]}: {problem['msg']}") from None
        scope.shared[SAVE_ARTIFACT] = made = scope.shared.get(SAVE_ARTIFACT, scope.completed[SAVE_ARTIFACT]) + 1
        if made > PER_MESSAGE:
            raise ToolFailure("tool_failed", f"A reply may have {PER_MESSAGE} artifacts at most.")
        return ToolOutput("The user will see it below your reply, so do not repeat its content.")


def _edited_since(given: Json, board: Board) -> bool:
    return given["id"] in board.placed and given.get("revision") != board.placed[given["id"]].artifact["revision"]


def _envelope(given: Json, board: Board) -> Json:
    describing, holding = _PARTS[given["type"]]
    current = board.placed.get(given["id"])
    return {
        "id": given["id"],
        "kind": "aux4.app",
        "version": 1,
        "presentation": "inline",
        "ref": f"parley://{given['id']}",
        "revision": current.artifact["revision"] + 1 if current else 1,
        "title": given["title"],
        "schema": {"type": given["type"], **{name: given.get(name, []) for name in describing}},
        "state": {holding: given.get(holding, {} if holding == "values" else [])},
    }
