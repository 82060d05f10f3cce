from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley.schedules.timing import Timing

NEW_YORK = ZoneInfo("America/New_York")


def occurrences(cron, start, count):
    timing, found = (
        Timing(cron=cron, timezone=NEW_YORK.key),
        [datetime.fromisoformat(start).replace(tzinfo=NEW_YORK).astimezone(UTC)],
    )
    for _ in range(count):
        found.append(timing.next_after(found[-1]))
    return [each.astimezone(NEW_YORK).strftime("%d %H:%M %z") for each in found[1:]]


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("0 8 * * *", "2027-03-13T00:00", ["13 08:00 -0500", "14 08:00 -0400", "15 08:00 -0400"]),
        ("30 2 * * *", "2027-03-13T00:00", ["13 02:30 -0500", "14 03:00 -0400", "15 02:30 -0400"]),
        ("30 1 * * *", "2027-11-06T00:00", ["06 01:30 -0400", "07 01:30 -0400", "08 01:30 -0500"]),
        ("0 * * * *", "2027-11-07T00:30", ["07 01:00 -0400", "07 01:00 -0500", "07 02:00 -0500"]),
    ],
    ids=["eight stays eight", "a skipped time", "a repeated time", "hourly"],
)
def test_cron_keeps_the_users_clock_across_daylight_saving(cron, start, expected):
    assert occurrences(cron, start, 3) == expected


@given(minutes=st.integers(0, 600), cron=st.sampled_from(["30 1 * * *", "*/20 * * * *", "0 1,2 * * 0"]))
def test_the_next_occurrence_is_always_later_even_inside_a_repeated_hour(minutes, cron):
    moment = datetime(2027, 11, 7, tzinfo=UTC) + timedelta(minutes=minutes)
    assert Timing(cron=cron, timezone=NEW_YORK.key).next_after(moment) > moment


def test_an_interval_keeps_its_beat_and_skips_what_was_missed():
    previous = datetime(2027, 1, 1, tzinfo=UTC)
    assert Timing(interval_seconds=600).next_after(previous + timedelta(minutes=95), previous) == previous + timedelta(
        minutes=100
    )
