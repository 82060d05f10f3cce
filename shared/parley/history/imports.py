"""Imports a small file within its request, and a large one as a job."""

import asyncio
import hashlib
import io
import math
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import ClassVar

from pydantic import Field

from parley.attachments.direct import DirectUploads, PendingUpload, UploadGrant
from parley.attachments.models import upload_blob
from parley.backends.ports import Blobs
from parley.backends.store import Store, retrying
from parley.backends.sweeper import Sweeper
from parley.backends.table import ANY
from parley.chats.models import Chat, ChatRecord
from parley.chats.service import RequireAgent
from parley.core import limits
from parley.core.access import Caller
from parley.core.errors import InvalidRequest, TooLarge, WrongState
from parley.core.ids import new_id
from parley.history import jobs
from parley.history.arrivals import Arrivals
from parley.history.jobs import Job, JobRecord, Jobs
from parley.history.parts import PART_BYTES, PartsFile
from parley.history.report import Report, Tally
from parley.history.sections import AccountSection

_SAVE_SECONDS = 1


class Imported(Report):
    items: list[Chat] = Field(description="The file's chats, those that you already had included.")


class Import(Report, Job):
    name: str | None = None
    byte_size: int
    part_bytes: int = Field(default=PART_BYTES, description="The size of every part but the last.")


class ImportRecord(Import, Tally, JobRecord):
    kind: ClassVar[str] = "import"

    @property
    def upload_ids(self) -> list[str]:
        """One for each part."""
        numbers = range(math.ceil(self.byte_size / PART_BYTES))
        return [f"part_{hashlib.sha256(f'{self.id}/{number}'.encode()).hexdigest()[:24]}" for number in numbers]

    def upload_of(self, upload_id: str) -> PendingUpload:
        """Granting a part again replaces its grant."""
        return PendingUpload(id=upload_id, owner=self.owner, place=self.id, max_bytes=PART_BYTES, version=ANY)


class Imports(Jobs[ImportRecord]):
    def __init__(
        self,
        store: Store,
        blobs: Blobs,
        sweeper: Sweeper,
        arrivals: Arrivals,
        require_agent: RequireAgent,
        sections: list[AccountSection],
    ) -> None:
        super().__init__(ImportRecord, store, blobs, sweeper)
        self._arrivals, self._require_agent, self._sections = arrivals, require_agent, sections
        self._uploads = DirectUploads(store, blobs)
        self.hooks: list[Callable[[str, str], Awaitable[None]]] = []
        """Each takes the owner and the id of a chat that has just arrived. After a crash it may be called again."""

    async def at_once(self, caller: Caller, data: bytes, agent_id: str | None) -> Imported:
        from parley.history.reading import Reading

        await self._require_agent(caller.id, agent_id or "default")

        async def attempt() -> Imported:
            tally = Tally(owner=caller.id, agent_id=agent_id, with_settings=caller.has("admin"))
            chats: dict[str, ChatRecord] = {}
            async for chat in Reading(self._arrivals, tally, self._store.commit).steps(
                io.BytesIO(data), self._sections
            ):
                await self._announce(tally)
                chats |= {chat.id: chat} if chat else {}
            if tally.problems and not chats:
                raise InvalidRequest(_first_problem(tally))
            return Imported(items=list(chats.values()), **tally.model_dump(include=set(Report.model_fields)))

        return await retrying(attempt)

    async def begin(self, caller: Caller, name: str | None, byte_size: int, agent_id: str | None) -> ImportRecord:
        if byte_size > limits.IMPORT_BYTES:
            raise TooLarge(f"This file is larger than the limit of {limits.IMPORT_BYTES // 2**30} GiB.")
        await self._require_agent(caller.id, agent_id or "default")
        job = ImportRecord(
            id=new_id("import"),
            owner=caller.id,
            status="uploading",
            name=name,
            byte_size=byte_size,
            agent_id=agent_id,
            with_settings=caller.has("admin"),
        )
        return await self._add(job)

    async def grant(self, owner: str, import_id: str, number: int) -> UploadGrant:
        async def attempt() -> UploadGrant:
            job = await self.get(owner, import_id)
            if job.status != "uploading" or not 0 <= number < len(job.upload_ids):
                raise WrongState(f"This import takes no part {number}. It has started, or the file is not that long.")
            return await self._uploads.grant(job.upload_of(job.upload_ids[number]), job.unchanged())

        return await retrying(attempt)

    async def start(self, owner: str, import_id: str) -> ImportRecord:
        """Starting it again does nothing."""

        async def attempt() -> ImportRecord:
            job = await self.get(owner, import_id)
            if job.status != "uploading":
                return job
            job.status = "running"
            return await self._schedule(job)

        return await retrying(attempt)

    async def _step(self, job: ImportRecord) -> None:
        from parley.history.reading import Reading

        await self._announce(job)
        file = io.BufferedReader(PartsFile(self._blobs, list(map(upload_blob, job.upload_ids)), job.byte_size))
        began = saved = None
        async for _ in Reading(self._arrivals, job, partial(self._save, job)).steps(file, self._sections):
            await self._announce(job)
            now = time.monotonic()
            began, saved = began or now, saved or now  # Finding its place again is not counted, so each step gets on.
            if now - began >= jobs.STEP_SECONDS:
                return
            if now - saved >= _SAVE_SECONDS:
                await self._save(job)
                saved = now
        job.end(_first_problem(job) if job.problems and not (job.imported or job.already_present) else None)

    async def _take_step(self, job: ImportRecord) -> None:
        await super()._take_step(job)
        if job.status != "running":
            await self._discard_files(job)

    async def _discard_files(self, job: ImportRecord) -> None:
        await asyncio.gather(*(self._uploads.close(job.upload_of(each)) for each in job.upload_ids))

    async def _announce(self, tally: Tally) -> None:
        if tally.unannounced:
            for hook in self.hooks:
                await hook(tally.owner, tally.unannounced)
            tally.unannounced = None


def _first_problem(report: Report) -> str:
    return f"Nothing was imported. {report.problems[0].name}: {report.problems[0].reason}"
