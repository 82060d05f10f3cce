"""Ranks documents for a query with BM25."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

_K1, _B = 1.2, 0.75
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
"""Chinese and Japanese have no spaces, so each of their characters is a word."""
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class SearchIndex:
    def __init__(self, documents: Mapping[str, str]) -> None:
        self._counts: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._lengths: dict[str, int] = {}
        for name, document in documents.items():
            words = _words(document)
            self._lengths[name] = len(words)
            for word, count in Counter(words).items():
                self._counts[word][name] = count
        self._mean_length = sum(self._lengths.values()) / max(1, len(documents))

    def best(self, query: str, count: int) -> list[str]:
        scores: defaultdict[str, float] = defaultdict(float)
        for word in dict.fromkeys(_words(query)):
            holders = self._counts.get(word, {})
            rarity = math.log(1 + (len(self._lengths) - len(holders) + 0.5) / (len(holders) + 0.5))
            for name, frequency in holders.items():
                damping = _K1 * (1 - _B + _B * self._lengths[name] / self._mean_length)
                scores[name] += rarity * frequency * (_K1 + 1) / (frequency + damping)
        return sorted(scores, key=scores.__getitem__, reverse=True)[:count]


def _words(text: str) -> list[str]:
    return [word.removesuffix("s") or word for word in _WORD.findall(_CAMEL_HUMP.sub(" ", text).casefold())]
