"""Plays seeded stories against the real app and store, on a simulated clock. The same seed plays the same way."""

import asyncio
import logging
import random
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from parley.backends.local import open_local
from parley.core.settings import Settings
from parley.core.telemetry import logger
from tests.support.simulation.checks import check
from tests.support.simulation.cluster import Process, task_of_life
from tests.support.simulation.loop import VirtualLoop
from tests.support.simulation.outside import AGENT_URL, MODEL_URL, connect
from tests.support.simulation.story import Story

_IN_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None
_EXPECTED = {"Unavailable", "StepBusy"}
"""Any other exception that Parley logs is a fault of its own."""


class Simulation:
    def __init__(self):
        self._loop, self.story, self.tally = VirtualLoop(), None, Counter()
        self._loop.set_task_factory(task_of_life)
        settings = Settings.load(
            trusted_urls=[MODEL_URL, AGENT_URL], lease_seconds=3, remote_repair_seconds=4, remote_timeout_seconds=9
        )
        self._processes = [Process(settings), Process(settings)]
        for process in self._processes:
            connect(process, lambda: self.story.outside)

    def play(self, backend_name, seed):
        """Raises `AssertionError` if an invariant breaks."""
        ids = SimpleNamespace(urandom=random.Random(f"ids {seed}").randbytes)
        store = self._local_store() if backend_name == "local" else _aws_store(seed)
        with store as backend, self._loop.keeping_time(), patch("parley.core.ids.os", ids), _log() as log:
            try:
                self._loop.run_until_complete(self._play(backend, random.Random(seed)))
            except Exception as error:
                error.add_note(f"In seed {seed}, on {backend_name}.")
                raise
        faults = [fields for fields in log if fields["error_type"] not in _EXPECTED]
        assert not faults, "{error_type} in\n{stack}".format_map(faults[0])
        self.tally += self.story.tally

    def close(self):
        self._loop.close()

    async def _play(self, backend, chance):
        self.story = Story(self._processes[: chance.randint(1, 2)], backend, chance)
        try:
            await self.story.play()
            await check(self.story)
        finally:
            for process in self.story.cluster.processes:
                process.kill()
            while others := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in others:
                    task.cancel()
                await asyncio.gather(*others, return_exceptions=True)

    @contextmanager
    def _local_store(self):
        with tempfile.TemporaryDirectory(dir=_IN_MEMORY) as folder:
            backend = open_local(Path(folder))
            try:
                yield backend
            finally:
                backend.table._flusher = None  # It was ended with every other task.
                self._loop.run_until_complete(backend.table.close())


@contextmanager
def _aws_store(seed):
    """The real adapters of the table, the bucket and the key. Every other seed has DynamoDB's bad weather too."""
    from tests.support.aws.cloud import the_cloud

    with the_cloud().fresh() as cloud:
        if seed % 2:
            cloud.weather.storm(seed)
        yield cloud.backend("ApiFunction")


@contextmanager
def _log():
    failures, handler = [], logging.Handler(logging.ERROR)
    handler.emit = lambda record: failures.append(record.fields)
    with patch.multiple(logger, handlers=[handler], propagate=False):
        yield failures
