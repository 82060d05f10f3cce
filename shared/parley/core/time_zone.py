"""IANA time zones, as input."""

from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, StringConstraints


@cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def _known(name: str) -> str:
    if name.lower() not in _names():
        raise ValueError(f"{name!r} is not an IANA time zone, such as Europe/Lisbon")
    return _names()[name.lower()]


TimeZone = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64), AfterValidator(_known)]
