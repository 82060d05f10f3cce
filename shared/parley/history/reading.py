"""One pass over a file that is being imported, from where the last pass stopped."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO, Any, TypeVar

from msgspec import json
from pydantic import ValidationError

from parley.chats.models import ChatRecord
from parley.core.errors import InvalidRequest, ParleyError, TooLarge, Unavailable, UnusableImage
from parley.core.events import Attachment
from parley.history.arrivals import Arrivals
from parley.history.files import attachment_from
from parley.history.formats import as_json, name_of, read_chat
from parley.history.formats.arrival import ArrivingFile
from parley.history.report import Tally
from parley.history.sections import AccountSection
from parley.history.source import Document, Source

T = TypeVar("T")

_THREAD = ThreadPoolExecutor(1, thread_name_prefix="imports")
"""Not the loop's own pool: this thread waits for blobs, which are read there. With one, memory stays bounded too."""
_END = object()


class Reading:
    def __init__(self, arrivals: Arrivals, tally: Tally, commit: Callable[..., Awaitable[None]]) -> None:
        self._arrivals, self._tally, self._commit = arrivals, tally, commit

    async def steps(self, file: IO[bytes], sections: Sequence[AccountSection]) -> AsyncIterator[ChatRecord | None]:
        """Pauses wherever the tally could be resumed from, giving each chat of the file once it is in the account."""
        tally = self._tally
        self._source = await _in_thread(Source, file, sections)
        documents = self._source.documents
        total = sum(each.size for each in documents) or 1
        behind = sum(each.size for each in documents[: tally.documents_done])
        for document in documents[tally.documents_done :]:
            async for item in self._items(document):
                tally.progress = (behind + self._source.bytes_read) / total
                async for step in self._take(document, item):
                    yield step
            tally.documents_done, tally.items_done, behind = tally.documents_done + 1, 0, behind + document.size

    async def _items(self, document: Document) -> AsyncIterator[Any]:
        items = self._source.items(document, self._tally.items_done)
        try:
            while (item := await _in_thread(next, items, _END)) is not _END:
                yield item
        except (InvalidRequest, TooLarge) as error:
            read = self._tally.items_done
            self._tally.complain(document.name, error.message + f" Reading stopped after entry {read:,}." * bool(read))

    async def _take(self, document: Document, item: Any) -> AsyncIterator[ChatRecord | None]:
        tally = self._tally
        name = name_of(item) or f"{document.name}, entry {tally.items_done + 1:,}"
        try:
            if document.section is None:
                async for step in self._take_chat(item):
                    yield step
                return
            await self._restore(document.section, item)
        except Unavailable:
            raise
        except ParleyError as error:
            tally.complain(name, error.message)
        except ValidationError as error:
            fault = error.errors(include_input=False)[0]
            tally.complain(name, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.".removeprefix(": "))
        tally.items_done += 1
        yield None

    async def _restore(self, section: AccountSection, item: Any) -> None:
        if not self._tally.with_settings:
            raise InvalidRequest(f"It is among your {section.name} settings, which only an admin key may import.")
        if not isinstance(item, dict):
            raise InvalidRequest("It is not an object.")
        if section.restore:
            owner = self._tally.owner
            await section.restore(owner, json.decode(as_json(item)), partial(self._arrivals.find, owner))

    async def _take_chat(self, item: Any) -> AsyncIterator[ChatRecord | None]:
        tally, arrival = self._tally, await _in_thread(read_chat, item)
        receipt = await self._arrivals.look_up(tally.owner, arrival)
        if isinstance(receipt, ChatRecord):
            tally.already_present, tally.items_done = tally.already_present + 1, tally.items_done + 1
            yield receipt
            return
        chat = await self._arrivals.draft(receipt, arrival, tally.agent_id)
        async for changes in self._arrivals.writes(chat, receipt, arrival, self._fetch):
            if receipt.finished:
                tally.imported, tally.items_done, tally.unannounced = tally.imported + 1, tally.items_done + 1, chat.id
            await self._commit(*changes)
            yield chat if receipt.finished else None

    async def _fetch(self, file: ArrivingFile, attachment_id: str) -> tuple[Attachment, dict[str, bytes]] | None:
        try:
            return await _in_thread(attachment_from, self._source, file, attachment_id)
        except (InvalidRequest, TooLarge, UnusableImage):
            self._tally.missing_files += 1
            return None


async def _in_thread(work: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(_THREAD, work, *arguments)
