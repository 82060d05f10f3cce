"""Lambda's way of running code: a process for each concurrent invocation, frozen whenever it has none."""

import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property


@dataclass
class Context:
    deadline: float

    def get_remaining_time_in_millis(self):
        return (self.deadline - time.monotonic()) * 1000


class Instance:
    """Its loop runs only during an invocation, so work that is left for later never happens."""

    def __init__(self, host, entry_of):
        self.host, self.busy, self._entry_of = host, threading.Lock(), entry_of

    @cached_property
    def entry(self):
        return self._entry_of(self.host)


class Function:
    def __init__(self, properties, new_host, entry_of):
        self.timeout, self.instances = properties["Timeout"], []
        self._new_instance = lambda: Instance(new_host(), entry_of)

    @contextmanager
    def instance(self):
        """The oldest that is idle, or a new one."""
        chosen = next((each for each in self.instances if each.busy.acquire(blocking=False)), None)
        if chosen is None:
            (chosen := self._new_instance()).busy.acquire()
            self.instances.append(chosen)
        try:
            yield chosen
        finally:
            chosen.busy.release()

    def invoke(self, event):
        with self.instance() as instance:
            return instance.entry(event, Context(time.monotonic() + self.timeout))

    def interrupt(self):
        for instance in self.instances:
            engine = instance.host.services.engine
            instance.host.loop.call_soon_threadsafe(lambda e=engine: (e.drivers.stop(), e._feeds.close()))

    def close(self):
        for instance in self.instances:
            with instance.busy:
                instance.host.loop.run_until_complete(instance.host.services.outbound.close())
                instance.host.loop.close()
            instance.busy.acquire()
