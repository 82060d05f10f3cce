"""Shows a reply as it arrives. Anywhere but on a terminal, it is left untouched."""

import re
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Without the characters that would let a model steer the terminal."""
    return _CONTROL.sub("", text)


class ReplyView(Protocol):
    def add(self, text: str) -> None: ...

    def restart(self, text: str) -> None:
        """The server is repeating a round, and the reply so far is now `text`."""

    def paused(self) -> AbstractContextManager[None]:
        """Gives up the screen, for a note or a question."""

    def close(self) -> None: ...


class PlainReply:
    def __init__(self, console: Console) -> None:
        self._file, self._written = console.file, ""

    def add(self, text: str) -> None:
        self._written += text
        self._file.write(text)
        self._file.flush()

    def restart(self, text: str) -> None:
        if text != self._written:  # A pipe cannot be rewound.
            self.close()
            self._written = ""
            self.add(text)

    def paused(self) -> AbstractContextManager[None]:
        return nullcontext()

    def close(self) -> None:
        if self._written and not self._written.endswith("\n"):
            self.add("\n")
