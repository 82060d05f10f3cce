"""Where the user is. It reaches one turn's instructions, and is never stored in the clear."""

import re
from datetime import timedelta
from typing import Any

from pydantic import AwareDatetime, Field

from parley.core import clock
from parley.core.schemas import Input

_FRESH_FOR = timedelta(minutes=15)
_CLOCK_SKEW = timedelta(minutes=2)
_NEAR_DEGREES = 0.05
_DECIMAL = re.compile(r"-?\b\d{1,3}\.\d+")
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

    def hidden_in(self, value: Any) -> Any:
        """A tool's arguments or output without these coordinates, which the model may have passed on or rounded."""
        if isinstance(value, dict):
            return {name: self.hidden_in(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self.hidden_in(each) for each in value]
        if isinstance(value, str):
            return _DECIMAL.sub(lambda number: HIDDEN if self._is_near(float(number[0])) else number[0], value)
        return HIDDEN if isinstance(value, float) and self._is_near(value) else value

    def _is_near(self, number: float) -> bool:
        return any(abs(abs(number) - abs(degrees)) <= _NEAR_DEGREES for degrees in (self.latitude, self.longitude))
