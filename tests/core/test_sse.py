from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley.core.sse import MAX_EVENT_BYTES, EventTooLarge, SseParser

LINE = st.text("ab:\u2028\x85😀", min_size=1).map(str.encode)


@given(
    events=st.lists(st.lists(LINE, min_size=1, max_size=3)),
    newline=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    cuts=st.sets(st.integers(1, 300)),
)
def test_events_are_the_same_however_the_bytes_are_cut(events, newline, cuts):
    whole = b"".join(newline.join([b": note", *(b"data: " + line for line in lines), b"", b""]) for lines in events)
    parser, edges = SseParser(), [0, *sorted(cut for cut in cuts if cut < len(whole)), len(whole)]
    parsed = [data for start, end in pairwise(edges) for data in parser.feed(whole[start:end])]
    assert parsed == [b"\n".join(lines) for lines in events]


def test_an_endless_line_is_refused():
    with pytest.raises(EventTooLarge):
        SseParser().feed(b"data: " + b"x" * MAX_EVENT_BYTES)
