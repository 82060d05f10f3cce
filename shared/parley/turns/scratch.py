"""What a run must carry between steps and must never keep: the location, reasoning, and place results.

It sits in an encrypted blob and not in the table, whose backups would hold on to it.
"""

from contextlib import suppress
from datetime import datetime

from cachetools import TTLCache
from pydantic import Field

from parley.accounts.vault import Sealed, Vault
from parley.backends.due import Due
from parley.backends.ports import BlobMissing, Blobs
from parley.core import clock
from parley.core.errors import ParleyError
from parley.core.events import PlaceCard
from parley.core.ids import new_token
from parley.core.schemas import Json, Schema
from parley.providers.exchange import ToolCall
from parley.runs.models import RunRecord
from parley.tools.location import Location

DISCARD_SCRATCH = "discard_scratch"
_CARDS_SECONDS = 60
_CACHED_CHARACTERS = 2**23
_PURPOSE = "transient"


class ScratchLost(ParleyError):
    """What the run carried between its steps has expired."""

    code = "interrupted"


class Round(Schema):
    """A model's reply that called tools."""

    replay: list[Json]
    calls: list[ToolCall]
    spends_discovery: bool
    spends_execution: bool


class Scratch(Schema):
    location: Location | None = None
    rounds: list[Round] = Field(default_factory=list)
    private_results: dict[str, str] = Field(default_factory=dict)
    """By call id, where the model reads more than the log may hold."""
    view: dict[str, str] = Field(default_factory=dict)
    """The latest of the tools' views, under the id of the call that gave it."""
    place_searches: list[list[PlaceCard]] = Field(default_factory=list)


class _Cards(Schema):
    cards: list[PlaceCard]
    until: datetime


class Scratchpads:
    def __init__(self, blobs: Blobs, vault: Vault) -> None:
        self._blobs, self._vault = blobs, vault
        # The next step often runs in this process, and a name's content never changes.
        self._just_saved: TTLCache[str, str] = TTLCache(_CACHED_CHARACTERS, ttl=10, getsizeof=len)

    async def save(self, run: RunRecord, scratch: Scratch) -> None:
        """It counts once the run is committed. The name is new each time, so a stale driver overwrites nothing."""
        name, content = new_token(8), scratch.model_dump_json()
        await self._put(run.owner, _step_blob(run, name), content)
        with suppress(ValueError):  # Too large to cache.
            self._just_saved[name] = content
        run.scratch, run.found_places = name, bool(scratch.place_searches)

    async def load(self, run: RunRecord) -> Scratch:
        if run.scratch is None:
            return Scratch()
        try:
            content = self._just_saved.get(run.scratch) or await self._get(run.owner, _step_blob(run, run.scratch))
            return Scratch.model_validate_json(content)
        except BlobMissing:
            raise ScratchLost("This run waited too long, and its working notes have expired. Retry.") from None

    async def drop(self, run: RunRecord) -> None:
        """Delete what `save` wrote, for a run that was then not accepted. Its id may have gone to another."""
        if run.scratch:
            await self._blobs.delete(_step_blob(run, run.scratch))

    async def leave_cards(self, run: RunRecord, cards: list[PlaceCard]) -> None:
        """For the stream, which may be in another process."""
        left = _Cards(cards=cards, until=clock.after(_CARDS_SECONDS))
        await self._put(run.owner, f"{_folder(run.owner, run.id)}/cards", left.model_dump_json())

    async def cards(self, owner: str, run_id: str) -> list[PlaceCard]:
        try:
            left = _Cards.model_validate_json(await self._get(owner, f"{_folder(owner, run_id)}/cards"))
        except BlobMissing:
            return []
        return left.cards if clock.now() < left.until else []

    def discard_due(self, run: RunRecord) -> Due:
        """Removes the cards, and whatever a crash or a stale driver left."""
        return Due(kind=DISCARD_SCRATCH, owner=run.owner, target=run.id, at=clock.after(_CARDS_SECONDS))

    async def discard_steps(self, run: RunRecord) -> None:
        await self._blobs.delete_folder(f"{_folder(run.owner, run.id)}/steps")

    async def discard_all(self, due: Due) -> None:
        await self._blobs.delete_folder(_folder(due.owner, due.target))

    async def _put(self, owner: str, name: str, content: str) -> None:
        sealed = await self._vault.seal(content.encode(), owner=owner, purpose=_PURPOSE)
        await self._blobs.put(name, sealed.model_dump_json().encode())

    async def _get(self, owner: str, name: str) -> bytes:
        sealed = Sealed.model_validate_json(b"".join([part async for part in self._blobs.get(name)]))
        return await self._vault.open(sealed, owner=owner, purpose=_PURPOSE)


def _folder(owner: str, run_id: str) -> str:
    return f"transient/{owner}/{run_id}"


def _step_blob(run: RunRecord, name: str) -> str:
    return f"{_folder(run.owner, run.id)}/steps/{name}"
