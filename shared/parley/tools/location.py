"""Where the user is. It reaches one turn's instructions, and is never stored in the clear."""

import re
from datetime import timedelta
from typing import Any, TypeVar, cast

from msgspec import json
from pydantic import AwareDatetime, Field

from parley.core import clock
from parley.core.schemas import Input

T = TypeVar("T")

_FRESH_FOR = timedelta(minutes=15)
_CLOCK_SKEW = timedelta(minutes=2)
_NEAR_DEGREES = 0.05
_DECIMAL = re.compile(r"-?(?<![\d.])\d{1,3}\.(\d+)")
_PRECISE_DECIMALS = 3
HIDDEN = "[location]"


class Location(Input):
    """A WGS84 position that the user has agreed to share."""

    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    horizontal_accuracy_m: float = Field(ge=0)
    captured_at: AwareDatetime

    @property
    def fresh(self) -> bool:
        return -_CLOCK_SKEW <= clock.now() - self.captured_at <= _FRESH_FOR

    def instruction(self) -> str:
        return (
            f"The user shared their location for this message: latitude {self.latitude}, longitude {self.longitude},"
            f" to within {self.horizontal_accuracy_m:.0f} m. Use it if the request depends on where they are."
            " Do not write the coordinates in your reply unless they ask."
        )

    def hidden_in(self, value: T) -> T:
        """A tool's arguments or output without these coordinates, which the model may have passed on or rounded.

        A short number, such as a price, counts as a coordinate only where the other coordinate is there too.
        """
        numbers = [float(number[0]) for number in _DECIMAL.finditer(json.encode(value).decode())]
        paired = all(
            any(_is_near(number, degrees) for number in numbers) for degrees in (self.latitude, self.longitude)
        )

        def hide(number: re.Match[str]) -> str:
            near = any(_is_near(float(number[0]), degrees) for degrees in (self.latitude, self.longitude))
            return HIDDEN if near and (paired or len(number[1]) >= _PRECISE_DECIMALS) else number[0]

        def walk(part: Any) -> Any:
            if isinstance(part, dict):
                return {name: walk(each) for name, each in part.items()}
            if isinstance(part, list):
                return [walk(each) for each in part]
            if isinstance(part, float):
                return HIDDEN if _DECIMAL.sub(hide, str(part)) == HIDDEN else part
            return _DECIMAL.sub(hide, part) if isinstance(part, str) else part

        return cast(T, walk(value))


def _is_near(number: float, degrees: float) -> bool:
    return abs(abs(number) - abs(degrees)) <= _NEAR_DEGREES
