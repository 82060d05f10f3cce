"""An event loop whose clock jumps to the next timer, so waiting costs nothing and a seed always plays the same way."""

import asyncio
import selectors
from contextlib import contextmanager
from datetime import UTC, datetime
from unittest.mock import patch

_EPOCH = datetime(2030, 1, 1, tzinfo=UTC).timestamp()


class _Jump(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting, and nothing will wake one"
        self.now += timeout + 1e-6
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._clock = _Jump()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now

    def run_in_executor(self, _, function, *arguments):
        """At once, since a thread's timing would differ from one run to the next."""
        outcome = self.create_future()
        try:
            outcome.set_result(function(*arguments))
        except Exception as error:
            outcome.set_exception(error)
        return outcome

    @contextmanager
    def keeping_time(self):
        """Starts the clock again, and has Parley read it."""
        self._scheduled.clear()
        self._timer_cancelled_count, self._clock.now = 0, 0.0
        with (
            patch("parley.core.clock.now", lambda: datetime.fromtimestamp(_EPOCH + self._clock.now, UTC)),
            patch.multiple("time", time=lambda: _EPOCH + self._clock.now, monotonic=self.time),
        ):
            yield
