"""Shows a reply as it arrives: as Markdown on a terminal, and untouched anywhere else."""

import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Protocol

from markdown_it import MarkdownIt
from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# Rich drops HTML that it parses, so tags are left as text.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


def printable(text: str) -> str:
    """Without the characters that would let a model steer the terminal."""
    return _CONTROL.sub("", text)


def markdown(text: str) -> Markdown:
    rendered = Markdown("", hyperlinks=False)
    rendered.parsed = _PARSER.parse(printable(text))
    return rendered


class ReplyView(Protocol):
    def add(self, text: str) -> None: ...

    def restart(self, text: str) -> None:
        """The server is repeating a round, and the reply so far is now `text`."""

    def paused(self) -> AbstractContextManager[None]:
        """Gives up the screen, for a note or a question."""

    def close(self) -> None: ...


class TerminalReply:
    """Finished blocks are printed for good. Only the last is redrawn, so a reply can be taller than the screen."""

    def __init__(self, console: Console) -> None:
        self._console, self._open_block = console, ""
        self._modes = ExitStack()
        self._take_screen()

    def add(self, text: str) -> None:
        self._open_block += printable(text)
        if "\n" not in text:
            return
        *lines, unfinished = self._open_block.split("\n")
        starts = [token.map[0] for token in _PARSER.parse("\n".join(lines)) if token.level == 0 and token.map]
        if len(starts) > 1:
            self._open_block = "\n".join([*lines[starts[-1] :], unfinished])
            self._console.print(markdown("\n".join(lines[: starts[-1]])), "")

    def restart(self, text: str) -> None:
        self._open_block = ""
        self._console.print("The server restarted, so the reply starts again.\n", style="dim")
        self.add(text)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.close()
        yield
        self._take_screen()

    def close(self) -> None:
        rest, self._open_block = self._open_block, ""
        self._modes.close()
        if rest.strip():
            self._console.print(markdown(rest))

    def _take_screen(self) -> None:
        self._modes.enter_context(_without_echo())
        self._modes.enter_context(
            Live(console=self._console, transient=True, refresh_per_second=12, get_renderable=self._preview)
        )

    def _preview(self) -> Markdown | Spinner:
        return markdown(self._open_block) if self._open_block.strip() else Spinner("dots", style="dim")


@contextmanager
def _without_echo() -> Iterator[None]:
    """An echoed key, even the ^C, moves the cursor, and the redrawn block then leaves a copy of a line behind."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield
        return
    import termios

    before, quiet = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    quiet[3] &= ~termios.ECHO
    termios.tcsetattr(sys.stdin, termios.TCSANOW, quiet)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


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
