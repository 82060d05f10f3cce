import unicodedata

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from parley.knowledge.matching import Query, fold


def marked(query, text):
    """The parts of the excerpt that are highlighted, or `None` if the text does not match."""
    query = Query(query)
    if not query.matches(fold(text).encode()):
        return None
    excerpt = query.excerpt(text)
    return [excerpt.text[start:end] for start, end in excerpt.highlights]


@pytest.mark.parametrize(
    ("query", "text", "found"),
    [
        ("zurich CAFE", "At the Café Zürich", ["Café", "Zürich"]),
        ("café", "cafe\u0301 noir", ["cafe\u0301"]),
        ("strasse 5", "Große Straße 5", ["Straße", "5"]),
        ("stras", "Straße", ["Straß"]),
        ("istanbul isik", "İSTANBUL Işık", ["İSTANBUL", "Işık"]),  # noqa: RUF001
        ("lodz kobenhavn", "Łódź, København", ["Łódź", "København"]),
        ("ΟΔΟΣ", "η οδός", ["οδός"]),
        ("ЕЛКА", "ёлка", ["ёлка"]),
        ("tieng viet", "Tiếng Việt", ["Tiếng", "Việt"]),
        ("東京", "明日は東京へ行く", ["東京"]),
        ("ガス", "ｶﾞｽ代", ["ｶﾞｽ"]),
        ("한글", unicodedata.normalize("NFD", "한글 파일"), [unicodedata.normalize("NFD", "한글")]),
        ("كتاب", "هذا كِتَاب", ["كِتَاب"]),
        ("שלום", "שָׁלוֹם", ["שָׁלוֹם"]),
        ("don't", "I don\u2019t", ["don\u2019t"]),
        ("🎉 a.b*", "🎉 a.b* axb", ["🎉", "a.b*"]),
        ('"red wine"', "some red\n wine", ["red wine"]),
        ('"red wine"', "wine, red", None),
        ("red beer", "red wine", None),
        ("かき", "かぎ", None),
        ("하", "한글", None),
        ("한", "한글", ["한"]),
        ("कल", "काल", None),
    ],
)
def test_what_matches_and_what_is_marked(query, text, found):
    assert marked(query, text) == found


@settings(max_examples=60)
@given(st.text(), st.text("aÉßﬁİ東😀ς", min_size=1, max_size=8), st.integers(0, 1500), st.text())
def test_a_word_is_marked_wherever_it_stands(before, word, padding, after):
    assume(fold(word) not in fold(f"{before} {after}"))
    text = f"{before} {'ø ' * padding}{word} {after}"
    assert word in marked(word, text)
    assert len(Query(word).excerpt(text).text) <= 242
