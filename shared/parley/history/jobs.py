"""Long work in short steps. A due item drives each job, so it goes on after a crash or a function's time limit."""

from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import datetime
from typing import Any, ClassVar, Generic, Literal, TypeVar

from pydantic import Field

from parley.backends.due import Due
from parley.backends.ports import Blobs
from parley.backends.records import Record, user_partition
from parley.backends.store import Change, Store
from parley.backends.sweeper import Sweeper
from parley.backends.table import LAST, Conflict, Delete, Key
from parley.core import clock
from parley.core.errors import NotFound, ParleyError, Unavailable, WrongState
from parley.core.schemas import Page, Schema

STEP_SECONDS = 45
"""The functions that handle due items have 120."""
KEPT_SECONDS = 24 * 3600
_LEASE_SECONDS = 60
_RETURN_SECONDS = 5
_START_SECONDS = 0.01
_MOST_STALLS = 8
_MOST_UNFINISHED = 5


async def arm_apart(sweeper: Sweeper, due: Due) -> None:
    """Always by a timer. An item that is due would run inside this request, and on Lambda hold up its answer."""
    await sweeper.arm(due.model_copy(update={"at": max(due.at, clock.after(_START_SECONDS))}))


class Job(Schema):
    id: str
    status: Literal["uploading", "running", "succeeded", "failed"]
    progress: float = Field(default=0, description="From 0 to 1.")
    error: str | None = Field(default=None, description="Why it failed.")
    created_at: datetime = Field(default_factory=clock.now)
    expires_at: datetime = Field(default_factory=lambda: clock.after(KEPT_SECONDS))


class JobRecord(Job, Record):
    kind: ClassVar[str]
    owner: str
    held_until: datetime | None = None
    stalls: int = 0
    """Steps in a row that began and got nowhere."""

    @classmethod
    def key_of(cls, owner: str, job_id: str) -> Key:
        return Key(user_partition(owner), f"{cls.kind.upper()}#{job_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.id)

    def due(self) -> Due:
        at = clock.now() if self.status == "running" else self.expires_at
        return Due(kind=self.kind, owner=self.owner, target=self.id, at=at, punctual=True)

    def end(self, error: str | None = None) -> None:
        self.status, self.error, self.expires_at = "failed" if error else "succeeded", error, clock.after(KEPT_SECONDS)
        self.progress = self.progress if error else 1


J = TypeVar("J", bound=JobRecord)


class Jobs(ABC, Generic[J]):
    def __init__(self, record: type[J], store: Store, blobs: Blobs, sweeper: Sweeper) -> None:
        self._record, self._store, self._blobs, self._sweeper = record, store, blobs, sweeper

    @abstractmethod
    async def _step(self, job: J) -> None:
        """Work for about `STEP_SECONDS`, calling `_save` on the way, and `job.end` if nothing is left."""

    @abstractmethod
    async def _discard_files(self, job: J) -> None: ...

    async def get(self, owner: str, job_id: str) -> J:
        job = await self._find(owner, job_id)
        if job is None:
            raise NotFound(self._record.kind, job_id)
        return job

    async def page(self, owner: str, limit: int, cursor: str | None) -> Page[Any]:
        return await self._store.page(self._record, self._record.key_of(owner, ""), limit, cursor)

    async def delete(self, owner: str, job_id: str) -> None:
        job = await self.get(owner, job_id)
        await self._discard_files(job)  # First, so that a crash strands none.
        await self._store.commit(Delete(job.table_key()), Delete(job.due().table_key()))
        await self._sweeper.disarm(job.due())

    async def delete_all(self, owner: str) -> None:
        for job in await self._all(owner):
            with suppress(NotFound):
                await self.delete(owner, job.id)

    async def advance(self, due: Due) -> datetime | None:
        job = await self._find(due.owner, due.target)
        if job is None:
            return None
        if job.status != "running":
            if clock.now() < job.expires_at:
                return job.expires_at
            await self.delete(job.owner, job.id)
            return None
        if job.held_until and clock.now() < job.held_until:
            return clock.after(_RETURN_SECONDS)
        try:
            await self._take_step(job)
        except Conflict:  # Another worker has it, or it was deleted while this one was writing.
            if await self._find(job.owner, job.id):
                return clock.after(_RETURN_SECONDS)
            await self._discard_files(job)
            return None
        return clock.now() if job.status == "running" else job.expires_at

    async def _take_step(self, job: J) -> None:
        job.held_until, job.stalls = clock.after(_LEASE_SECONDS), job.stalls + 1
        await self._store.commit(job)
        try:
            if job.stalls > _MOST_STALLS:
                raise WrongState("It stopped again and again at the same place. Tell whoever runs Parley.")
            await self._step(job)
        except Unavailable:
            raise
        except ParleyError as error:
            job.end(error.message)
        job.held_until, job.stalls = None, 0
        await self._store.commit(job)

    async def _save(self, job: J, *also: Change) -> None:
        """Record progress. Raises `Conflict` in a worker that has lost the job."""
        job.held_until, job.stalls = clock.after(_LEASE_SECONDS), 0
        await self._store.commit(job, *also)

    async def _add(self, job: J) -> J:
        unfinished = sum(each.status in ("uploading", "running") for each in await self._all(job.owner))
        if unfinished >= _MOST_UNFINISHED:
            raise WrongState(f"You have {unfinished} unfinished {job.kind}s. Wait for one, or delete it.")
        return await self._schedule(job)

    async def _schedule(self, job: J) -> J:
        await self._store.commit(job, due := job.due())
        await arm_apart(self._sweeper, due)
        return job

    async def _find(self, owner: str, job_id: str) -> J | None:
        return await self._store.get(self._record, self._record.key_of(owner, job_id))

    async def _all(self, owner: str) -> list[J]:
        first, last = (self._record.key_of(owner, end) for end in ("", LAST))
        return await self._store.all_between(self._record, first, last)
