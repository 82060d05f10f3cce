"""Reads runs and their logs."""

from parley.backends.store import Store
from parley.backends.table import ABSENT
from parley.core.errors import NotFound
from parley.core.events import Event
from parley.core.ids import Place
from parley.core.schemas import Page
from parley.runs.log import LAST_ROW, Row
from parley.runs.models import Run, RunRecord

_LAST_RUN = 10**10 - 1


class Runs:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def find(self, owner: str, run_id: str) -> RunRecord | None:
        return await self._store.get(RunRecord, RunRecord.key_of(owner, *Place.of(run_id, "run")))

    async def get(self, owner: str, run_id: str) -> RunRecord:
        run = await self.find(owner, run_id)
        if run is None:
            raise NotFound("run", run_id)
        return run

    async def page(self, owner: str, chat_id: str, limit: int, cursor: str | None) -> Page[Run]:
        return await self._store.page(RunRecord, RunRecord.key_of(owner, chat_id), limit, cursor, descending=True)

    async def latest(self, owner: str, chat_id: str, count: int) -> list[RunRecord]:
        """Newest first."""
        first, last = (RunRecord.key_of(owner, chat_id, number) for number in (0, _LAST_RUN))
        return await self._store.between(RunRecord, first, last, limit=count, descending=True)

    async def rows(self, owner: str, run_id: str, first: int = 0) -> list[Row]:
        return await self._store.all_between(Row, Row.key_of(owner, run_id, first), Row.key_of(owner, run_id, LAST_ROW))

    async def postscript(self, owner: str, run_id: str, event: Event) -> Row:
        """A row that adds an event to the log of a run that has ended."""
        last = await self.last_row(owner, run_id)
        if last is None:
            raise NotFound("run", run_id)
        return last.model_copy(
            update={"version": ABSENT, "number": last.number + 1, "start": last.end, "text": "", "events": [event]}
        )

    async def last_row(self, owner: str, run_id: str) -> Row | None:
        first, last = Row.key_of(owner, run_id, 0), Row.key_of(owner, run_id, LAST_ROW)
        return next(iter(await self._store.between(Row, first, last, limit=1, descending=True)), None)
