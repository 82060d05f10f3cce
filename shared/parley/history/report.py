"""What an import has done, and how far it has come."""

from pydantic import Field

from parley.core import limits
from parley.core.schemas import Schema

_PROBLEMS_KEPT = 100
_REASON_CHARACTERS = 300


class ImportProblem(Schema):
    name: str = Field(description="The title of the chat, or the name of the file or the setting.")
    reason: str


class Report(Schema):
    imported: int = Field(default=0, description="Chats that have arrived.")
    already_present: int = Field(default=0, description="Chats that you had, which were left as they are.")
    missing_files: int = Field(default=0, description="Attachments that were absent or unusable.")
    problem_count: int = 0
    problems: list[ImportProblem] = Field(default_factory=list, description=f"The first {_PROBLEMS_KEPT}.")

    def complain(self, name: str, reason: str) -> None:
        self.problem_count += 1
        if len(self.problems) < _PROBLEMS_KEPT:
            self.problems.append(ImportProblem(name=name[: limits.NAME_CHARACTERS], reason=reason[:_REASON_CHARACTERS]))


class Tally(Report):
    """A report, with all that is needed to go on from it."""

    owner: str
    agent_id: str | None = None
    with_settings: bool = False
    progress: float = Field(default=0, description="From 0 to 1.")
    documents_done: int = 0
    items_done: int = 0
    """In the document after those."""
    unannounced: str | None = None
    """A chat that has arrived, of which the hooks may not have heard."""
