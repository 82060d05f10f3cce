"""Imports a small file within its request, and a large one as a job."""

import hmac
import io
import re
import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import ClassVar

from pydantic import Field

from parley.backends.ports import Blobs
from parley.backends.store import Store, retrying
from parley.backends.sweeper import Sweeper
from parley.chats.models import Chat, ChatRecord
from parley.chats.service import RequireAgent
from parley.core import clock, limits
from parley.core.access import Caller
from parley.core.errors import InvalidRequest, NotFound, TooLarge, WrongState
from parley.core.ids import new_id, new_token
from parley.core.schemas import Schema
from parley.history import jobs
from parley.history.arrivals import Arrivals
from parley.history.jobs import Job, JobRecord, Jobs
from parley.history.parts import PART_BYTES, PartsFile
from parley.history.report import Report, Tally
from parley.history.sections import AccountSection

_GRANT_SECONDS = 3600
_SAVE_SECONDS = 1
_CAPABILITY = re.compile(r"(user_[0-9a-f]{24})-(import_[0-9a-f]{24})-([0-9a-f]{48})-([0-9]{1,6})")


class Imported(Report):
    items: list[Chat] = Field(description="The file's chats, those that you already had included.")


class Import(Report, Job):
    name: str | None = None
    byte_size: int
    part_bytes: int = Field(default=PART_BYTES, description="The size of every part but the last.")


class PartGrant(Schema):
    url: str = Field(description="POST a form here with no token: `fields`, and then `file`. It may be relative.")
    fields: dict[str, str]
    expires_at: datetime


class ImportRecord(Import, Tally, JobRecord):
    kind: ClassVar[str] = "import"
    secret: str

    def takes_part(self, number: int) -> bool:
        return self.status == "uploading" and 0 <= number * PART_BYTES < self.byte_size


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
            secret=new_token(24),
        )
        return await self._add(job)

    async def grant(self, owner: str, import_id: str, number: int) -> PartGrant:
        job = await self.get(owner, import_id)
        if not job.takes_part(number):
            raise WrongState(f"This import takes no part {number}. It has started, or the file is not that long.")
        form = await self._blobs.grant_upload(f"{job.folder}/{number}", PART_BYTES, _GRANT_SECONDS)
        url, fields = form or (f"/api/imports/uploads/{owner}-{job.id}-{job.secret}-{number}", {})
        return PartGrant(url=url, fields=fields, expires_at=min(clock.after(_GRANT_SECONDS), job.expires_at))

    async def blob_for(self, capability: str) -> str:
        """Where a part goes on a backend whose blobs take no uploads themselves."""
        if parts := _CAPABILITY.fullmatch(capability):
            job, number = await self._store.get(ImportRecord, ImportRecord.key_of(parts[1], parts[2])), int(parts[4])
            if job and hmac.compare_digest(job.secret, parts[3]) and job.takes_part(number):
                return f"{job.folder}/{number}"
        raise NotFound("open upload", "at this address")

    async def receive(self, blob: str, data: bytes) -> None:
        await self._blobs.put(blob, data)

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
        file = io.BufferedReader(PartsFile(self._blobs, job.folder, job.byte_size))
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
            await self._blobs.delete_folder(job.folder)

    async def _announce(self, tally: Tally) -> None:
        if tally.unannounced:
            for hook in self.hooks:
                await hook(tally.owner, tally.unannounced)
            tally.unannounced = None


def _first_problem(report: Report) -> str:
    return f"Nothing was imported. {report.problems[0].name}: {report.problems[0].reason}"
