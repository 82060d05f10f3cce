"""What Parley itself saw a task do. Unlike the model's account of it, no page can talk this into anything."""

from dataclasses import dataclass, field

_LISTED = 10
_REMEMBERED = 200
_LINE_CHARACTERS = 300


@dataclass(frozen=True)
class File:
    name: str
    data: bytes = field(repr=False)


@dataclass
class Notes:
    """Distinct lines. Those that matter most come first, so that a page's trackers cannot crowd them out."""

    heading: str
    _lines: dict[str, bool] = field(default_factory=dict)

    def add(self, line: str, *, major: bool) -> None:
        if len(self._lines) < _REMEMBERED * (1 + major):
            self._lines[line[:_LINE_CHARACTERS]] = major

    def __str__(self) -> str:
        lines = sorted(self._lines, key=self._lines.__getitem__, reverse=True)
        more = [f"and {len(lines) - _LISTED} more"] * (len(lines) > _LISTED)
        return "\n- ".join([f"{self.heading}:", *lines[:_LISTED], *more]) if lines else ""


@dataclass
class Journal:
    steps: list[str] = field(default_factory=list)
    blocked: Notes = field(default_factory=lambda: Notes("Blocked, and not sent"))
    changes: Notes = field(default_factory=lambda: Notes("Sent, and may have changed something"))
    files: list[File] = field(default_factory=list)

    def summary(self) -> str:
        names = ", ".join(file.name for file in self.files)
        return paragraphs(names and f"Attached to your reply: {names}", self.changes, self.blocked)


def paragraphs(*parts: object) -> str:
    return "\n\n".join(filter(None, map(str, parts)))
