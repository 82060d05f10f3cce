"""Parley's processes on one store, each behind ports that are slow, fail, stall and die as the seed says."""

import asyncio
import gc
import json
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from functools import partial

from cachetools import Cache

from parley.app.api import create_app
from parley.app.services import Services
from parley.backends.ports import Backend
from parley.core import clock
from parley.core.errors import Unavailable
from parley.local.worker import Worker
from tests.support.client import Events, Stream

_life = ContextVar("life", default=None)


@dataclass
class Life:
    """A process, from its start to its crash."""

    process: "Process"
    tasks: dict = field(default_factory=dict)
    dead: bool = False
    stalled_until: float = 0

    def spawn(self, work):
        context = Context()
        context.run(_life.set, self)
        return context.run(asyncio.create_task, work)


def task_of_life(loop, work, **options):
    """The loop's task factory. A crash must find every task of its process."""
    task = asyncio.Task(work, loop=loop, **options)
    if life := _life.get():
        life.tasks[task] = None
    return task


class Process:
    """The app is slow to build, so a restart keeps it. Its tasks end and its caches are emptied."""

    def __init__(self, settings):
        self.cluster = self.life = None
        others = {id(each) for each in gc.get_objects() if issubclass(type(each), Cache)}
        ports = [_Port(self, name) for name in ("table", "blobs", "keys", "workflows", "timers")]
        self.services = Services(settings, Backend(*ports))
        self.app, self.worker = create_app(self.services), Worker(self.services, self.services.backend)
        self._caches = [each for each in gc.get_objects() if issubclass(type(each), Cache) and id(each) not in others]

    def start(self, cluster):
        self.cluster, self.life = cluster, Life(self)
        for cache in self._caches:
            cache.expire(float("inf")) if hasattr(cache, "expire") else cache.clear()

    def kill(self):
        self.life.dead = True
        for task in self.life.tasks:
            task.cancel()


class _Port:
    def __init__(self, process, name):
        self._process, self._name = process, name

    def __getattr__(self, method):
        if (self._name, method) == ("blobs", "get"):
            return self._get_blob
        return partial(self._process.cluster.call, self._name, method)

    async def _get_blob(self, name):
        yield await self._process.cluster.call("blobs", "get", name)


@dataclass
class Answer:
    """As much of one as arrived. The status is 0 if none did."""

    status_code: int = 0
    parts: list = field(default_factory=list)
    """Each with the time when it came."""

    def json(self):
        return json.loads(b"".join(self.iter_bytes()))

    def iter_bytes(self):
        return (data for _, data in self.parts)

    def events(self):
        return Stream(self).rest() if self.status_code == 200 else Events()


class Cluster:
    """It is also the workflows and timers ports, which may deliver twice, late or never."""

    def __init__(self, processes, backend, chance, on_commit):
        self.processes, self._chance, self._on_commit = processes, chance, on_commit
        self._ports = {"table": backend.table, "blobs": backend.blobs, "keys": backend.keys}
        self._ports |= {"workflows": self, "timers": self}
        self._loop, self._timers, self._write_faults = asyncio.get_running_loop(), {}, []
        self._down_until = dict.fromkeys(self._ports, 0)
        self.calm, self.crashes = True, 0
        self.troubles = []
        """From when to when some process could not write."""
        for process in processes:
            process.start(self)

    def spawn(self, work_of):
        """Begin `work_of(process)` in any process that is up."""
        if up := [process for process in self.processes if not process.life.dead]:
            process = self._chance.choice(up)
            return process.life.spawn(work_of(process))
        return None

    def sweep(self):
        return self.spawn(lambda process: _in_background(process, process.services.sweeper.sweep))

    async def request(self, key, method, path, body=None, *, headers=(), leave_after=None):
        answer, unread = (
            Answer(),
            [{"type": "http.request", "body": b"" if body is None else json.dumps(body).encode()}],
        )
        path, _, query = path.partition("?")
        sent = [("authorization", f"Bearer {key}"), ("content-type", "application/json"), *headers]
        scope = {"type": "http", "method": method, "path": path, "query_string": query.encode()}
        scope["headers"] = [(name.encode(), value.encode()) for name, value in sent]

        async def receive():
            return unread.pop() if unread else await asyncio.sleep(leave_after or 120, {"type": "http.disconnect"})

        async def send(message):
            if not _life.get().dead:
                answer.status_code = message.get("status", answer.status_code)
                answer.parts.append((self._loop.time(), message.get("body", b"")))

        if serving := self.spawn(lambda process: process.app(scope, receive, send)):
            await asyncio.wait([serving])
        assert answer.status_code != 500, f"{method} {path} gave a 500"
        return answer

    def crash(self, process):
        if not process.life.dead:
            process.kill()
            self.crashes += 1
            self._trouble(0)
            self._loop.call_later(self._chance.uniform(0.01, 3), process.start, self, context=Context())

    def stall(self, process, seconds):
        process.life.stalled_until = max(process.life.stalled_until, self._trouble(seconds))

    def take_down(self, port, seconds):
        self._down_until[port] = self._trouble(seconds)

    def fail_a_write(self, after, fault, *, landed):
        """`fault` is "crash", "stall" or "error"."""
        self._write_faults += [None] * after + [(fault, landed)]

    def calm_down(self):
        self.calm = True
        self._write_faults.clear()

    async def call(self, port, method, *arguments, **options):
        life, committing = _life.get(), method == "commit"
        fault, landed = (self._write_faults.pop(0) if committing and self._write_faults else None) or (None, None)
        await self._travel(life, None if landed else fault)
        if self._loop.time() < self._down_until[port]:
            raise Unavailable("It is down.")
        outside = _life.set(None)  # What the store has been handed, it finishes, whatever becomes of the caller.
        try:
            call = partial(getattr(self._ports[port], method), *arguments, **options)
            work = asyncio.shield(_unwatched(self._commit(*arguments))) if committing else call()
            result = b"".join([part async for part in work]) if hasattr(work, "__aiter__") else await work
        finally:
            _life.reset(outside)
        if committing:
            await self._travel(life, fault if landed else None)
        return result

    async def start(self, ticket):
        for _ in range(1 if self.calm else self._chance.choice((0, 1, 1, 1, 1, 1, 1, 2, 2))):
            self.spawn(lambda process: _in_background(process, process.worker.execute, ticket))

    async def set(self, name, at):
        await self.clear(name)
        fire = partial(self.spawn, lambda process: _in_background(process, process.services.sweeper.fire, name))
        self._timers[name] = self._loop.call_later((at - clock.now()).total_seconds(), fire)

    async def clear(self, name):
        if timer := self._timers.pop(name, None):
            timer.cancel()

    async def _commit(self, writes):
        await self._ports["table"].commit(writes)
        self._on_commit(writes)

    async def _travel(self, life, fault):
        """A call's way to a port, or the way back."""
        if fault == "crash" and not life.dead:
            self.crash(life.process)
        elif fault == "stall":
            self.stall(life.process, self._chance.uniform(1, 8))
        elif fault == "error":
            self._trouble(0)
            raise Unavailable("The store failed on cue.")
        if not self.calm and (luck := self._chance.random()) < 0.25:
            await asyncio.sleep(self._trouble(luck * 200) - self._loop.time() if luck < 0.005 else luck / 10)
        while not life.dead and (left := life.stalled_until - self._loop.time()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left)
        if life.dead:
            raise asyncio.CancelledError

    def _trouble(self, seconds):
        now = self._loop.time()
        self.troubles.append((now, now + seconds))
        return now + seconds


async def _in_background(process, work, *arguments):
    process.services.engine.tasks.spawn(work(*arguments))


def _unwatched(work):
    """Its caller may be dead by the time that it fails."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    return task
