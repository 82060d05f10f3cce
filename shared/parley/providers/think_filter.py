"""Keeps a `<think>…</think>` block out of a streamed answer, wherever the chunks cut its tags."""

from typing import Literal

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkFilter:
    """Only a block that opens the answer is reasoning. Later, the same tag is text, as in a reply about the tag."""

    def __init__(self) -> None:
        self.reasoned = False
        self._phase: Literal["opening", "thinking", "answering"] = "opening"
        self._held = ""

    def feed(self, text: str) -> str:
        """The part of the answer that is now certain."""
        if self._phase == "answering":
            return text
        self._held += text
        while True:
            if self._phase == "thinking":
                _, closed, after = self._held.partition(_CLOSE)
                if not closed:
                    self._held = self._held[-len(_CLOSE) :]
                    return ""
                self._phase, self._held = "opening", after
            opening = self._held.lstrip()
            if opening.startswith(_OPEN):
                self._phase, self._held, self.reasoned = "thinking", opening[len(_OPEN) :], True
            elif _OPEN.startswith(opening):
                return ""
            else:
                return self.close()

    def close(self) -> str:
        """What was held back in case it began a tag."""
        held = "" if self._phase == "thinking" else self._held
        self._phase, self._held = "answering", ""
        return held.lstrip() if self.reasoned else held
