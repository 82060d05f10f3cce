from datetime import UTC, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from parley.core import clock
from parley.schedules.timing import NewTiming, Timing

ZONES = st.sampled_from(["UTC", "America/New_York", "Europe/Lisbon", "Asia/Kathmandu", "Australia/Lord_Howe"])
FIELD = st.sampled_from(
    ["*", "*", "*", "1", "0", "31", "2", "*/7", "*/0", "5-1", "1-5", "1,", "L", "5L", "1#5", "mon", "٣", "²"]
)


@given(
    minutes=st.sets(st.integers(0, 59), min_size=1, max_size=3),
    hours=st.sets(st.integers(4, 23), min_size=1, max_size=3),  # No clock changes in these.
    weekdays=st.sets(st.integers(0, 6), min_size=1),
    zone=ZONES,
    moment=st.datetimes(datetime(2027, 1, 1), datetime(2029, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
)
def test_the_next_occurrence_is_the_first_that_the_zones_clock_shows(minutes, hours, weekdays, zone, moment):
    cron = "{} {} * * {}".format(*(",".join(map(str, field)) for field in (minutes, hours, weekdays)))
    days = (moment.astimezone(ZoneInfo(zone)).date() + timedelta(days=n) for n in count())
    shown = (
        datetime(day.year, day.month, day.day, hour, minute, tzinfo=ZoneInfo(zone))
        for day in days
        if day.isoweekday() % 7 in weekdays
        for hour in sorted(hours)
        for minute in sorted(minutes)
    )
    assert Timing(cron=cron, timezone=zone).next_after(moment) == next(each for each in shown if each > moment)


@given(cron=st.lists(FIELD, min_size=4, max_size=6).map(" ".join) | st.text(), zone=ZONES)
def test_any_text_is_refused_or_comes_round(cron, zone):
    try:
        timing = NewTiming(cron=cron).settled(zone)
    except ValidationError:
        return
    assert timing.next_after(now := clock.now()) > now
