"""What a search matches, ignoring case and accents in any script, and how a match is shown."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from parley.core.errors import InvalidRequest

QUERY_CHARACTERS = 200

_OPTIONAL_MARKS = (
    "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f"  # Accents.
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points.
    "\u0640\u064b-\u065f\u0670"  # Arabic vowels, and the stretching of a word.
    "\u00ad\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff"  # What cannot be seen.
)
"""Other marks, such as Devanagari vowels and Japanese voicing, make another word."""
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
_PLAIN |= {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2010": "-"}
"""Unicode gives these no decomposition, and keyboards lack them."""
_DECORATED = re.compile(f"[{_OPTIONAL_MARKS}{''.join(_PLAIN)}]")
_SYLLABLE_ENDS = "(?![\u3099\u309a\u11a8-\u11ff])"
"""Folding takes kana and Hangul apart, and composing them again would be ten times as slow."""
_TERM = re.compile(r'"([^"]*)"|([^\s"]+)')

_EXCERPT_CHARACTERS = 240
_LEAD_CHARACTERS = 50
_STRIDE = 1000


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return _DECORATED.sub(lambda found: _PLAIN.get(found[0], ""), decomposed)


class Excerpt(NamedTuple):
    text: str
    highlights: list[tuple[int, int]]


class Query:
    """Every word, and every phrase in double quotes, must occur somewhere in one message."""

    def __init__(self, text: str) -> None:
        terms = [words for phrase, word in _TERM.findall(fold(text)) if (words := (phrase or word).split())]
        if not terms:
            raise InvalidRequest("q: give a word to search for.")
        self._words = sorted({word.encode() for words in terms for word in words}, key=len, reverse=True)
        patterns = sorted(
            (r"\s+".join(map(re.escape, words)) + _SYLLABLE_ENDS for words in terms), key=len, reverse=True
        )
        self._terms, self._any_term = [re.compile(each) for each in patterns], re.compile("|".join(patterns))

    def may_match(self, folded: bytes) -> bool:
        """A quick test, which can rule out many messages at once."""
        return all(word in folded for word in self._words)

    def matches(self, folded: bytes) -> bool:
        return self.may_match(folded) and all(term.search(folded.decode()) for term in self._terms)

    def excerpt(self, text: str) -> Excerpt:
        """One line of the text as it was written, around the longest term."""
        line = " ".join(text.split())
        match = self._position_in(line)
        start = 0 if match <= _LEAD_CHARACTERS else line.find(" ", match - _LEAD_CHARACTERS, match) + 1
        start = start or max(0, match - _LEAD_CHARACTERS)
        end = start + _EXCERPT_CHARACTERS
        shown = line[start:end]
        before, after = "…" * (start > 0), "…" * (end < len(line))
        spans = (_unfolded(shown, found) for found in self._any_term.finditer(fold(shown)))
        return Excerpt(before + shown + after, [(len(before) + low, len(before) + high) for low, high in spans])

    def _position_in(self, line: str) -> int:
        for start in range(0, len(line), _STRIDE):
            stretch = line[start : start + 2 * _STRIDE]
            if found := self._terms[0].search(fold(stretch)):
                return start + _unfolded(stretch, found)[0]
        return 0


def _unfolded(text: str, found: re.Match[str]) -> tuple[int, int]:
    """Where a match in the folded text lies in the text itself. Folding changes lengths, as from ß to ss."""

    def folded_length(end: int) -> int:
        return len(fold(text[:end]))

    ends = range(len(text) + 1)
    reached = folded_length(bisect_left(ends, found.end(), key=folded_length))
    return bisect_right(ends, found.start(), key=folded_length) - 1, bisect_right(ends, reached, key=folded_length) - 1
