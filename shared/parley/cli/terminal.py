"""Shows a reply on a terminal, as Markdown. It is slow to import, and a pipe does without it."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from markdown_it import MarkdownIt
from rich.console import Console
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner

from parley.cli.render import printable

# Rich drops HTML that it parses, so tags are left as text.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


def markdown(text: str) -> Markdown:
    rendered = Markdown("", hyperlinks=False)
    rendered.parsed = _PARSER.parse(printable(text))
    return rendered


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
