"""Searches an owner's messages by reading them. With no index, a turn pays nothing and a delete leaves nothing."""

import asyncio
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import AsyncIterator, Hashable
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from cachetools import TTLCache
from msgspec import Meta, Struct, json, structs
from pydantic import Field

from parley.backends.records import Record
from parley.backends.store import Store
from parley.backends.table import Key
from parley.chats.models import ChatRecord, MessageRecord, Role
from parley.chats.service import Chats
from parley.core.errors import InvalidRequest, NotFound
from parley.core.schemas import Schema
from parley.knowledge.matching import Query, fold

PAGE_SECONDS = 3.0
_STRETCH_MESSAGES = 100
_WIDEST_WAVE = 16
_CHATS_AT_A_TIME = 100
_CACHE_BYTES, _CACHE_SECONDS, _ENTRY_BYTES = 64 * 2**20, 600, 500
_SEPARATOR = b"\xff"
"""It never occurs in UTF-8."""

_Shelf = Literal["listed", "archived"]
_SHELVES: tuple[_Shelf, ...] = ("listed", "archived")


class Highlight(Schema):
    """Where a term stands in an excerpt, in code points."""

    start: int
    end: int


class Hit(Schema):
    chat_id: str
    chat_title: str
    message_id: str
    role: Role
    created_at: datetime
    excerpt: str
    highlights: list[Highlight]


class Coverage(Schema):
    chats: int = Field(description="How many this page looked into.")
    messages: int = Field(description="How many this page examined.")
    complete: bool = Field(description="Whether nothing is left to examine.")


class SearchResults(Schema):
    items: list[Hit]
    coverage: Coverage
    next_cursor: str | None = None


class _Bookmark(Struct, array_like=True):
    """The next message to examine, and where its chat stood in the list."""

    chat_id: str
    number: Annotated[int, Meta(ge=1)]
    order: str = ""
    shelf: _Shelf = "listed"
    listing: str | None = None

    def encoded(self) -> str:
        return urlsafe_b64encode(json.encode(self)).decode()

    @classmethod
    def decoded(cls, cursor: str) -> "_Bookmark":
        try:
            return json.decode(urlsafe_b64decode(cursor), type=cls)
        except ValueError:
            raise InvalidRequest("cursor: pass the `next_cursor` of the page before, unchanged.") from None


class _Stretch(NamedTuple):
    """Neighbouring messages of one chat."""

    chat: ChatRecord
    first: int
    last: int
    bookmark: _Bookmark

    @property
    def name(self) -> Hashable:
        """It holds the chat's version, since a sync with a remote agent may rewrite a reply."""
        return self.chat.owner, self.chat.id, self.chat.version, self.first, self.last

    def cursor_at(self, number: int) -> str:
        return structs.replace(self.bookmark, number=number).encoded()


class _Text(Record):
    """All that a scan needs of a message. Leaving the rest undecoded makes it much quicker."""

    text: str

    def table_key(self) -> Key:
        raise TypeError("it is only read")


class Search:
    def __init__(self, store: Store, chats: Chats) -> None:
        self._store, self._chats = store, chats
        # Refining a query, as typing does, reads only the chats that have changed.
        self._folded: TTLCache[Hashable, bytes] = TTLCache(
            _CACHE_BYTES, _CACHE_SECONDS, getsizeof=lambda folded: len(folded) + _ENTRY_BYTES
        )

    async def page(
        self, owner: str, text: str, limit: int, cursor: str | None, chat_id: str | None = None
    ) -> SearchResults:
        """Chats in the order of their list, archived ones last, and the newest message first in each."""
        query, deadline = Query(text), time.monotonic() + PAGE_SECONDS
        found: list[tuple[ChatRecord, int]] = []
        examined: dict[str, int] = {}

        async def scan() -> str | None:
            async for wave in _waves(self._stretches(owner, _Bookmark.decoded(cursor) if cursor else None, chat_id)):
                if examined and time.monotonic() > deadline:
                    return wave[0].cursor_at(wave[0].last)
                for stretch, folded in zip(wave, await self._read(wave), strict=True):
                    numbers, room = _matches(query, stretch, folded), limit - len(found)
                    found.extend((stretch.chat, number) for number in numbers[:room])
                    left = numbers[room] if len(numbers) > room else stretch.first - 1
                    examined[stretch.chat.id] = examined.get(stretch.chat.id, 0) + stretch.last - left
                    if len(numbers) > room:
                        return stretch.cursor_at(left)
            return None

        next_cursor = await scan()
        counts = [count for count in examined.values() if count]
        coverage = Coverage(chats=len(counts), messages=sum(counts), complete=next_cursor is None)
        return SearchResults(items=await self._hits(query, found), coverage=coverage, next_cursor=next_cursor)

    async def _stretches(self, owner: str, start: _Bookmark | None, only: str | None) -> AsyncIterator[_Stretch]:
        async for chat, bookmark in self._one_chat(owner, only, start) if only else self._all_chats(owner, start):
            last = min(bookmark.number, chat.message_count)
            for first in reversed(range(1, last + 1, _STRETCH_MESSAGES)):
                yield _Stretch(chat, first, min(first + _STRETCH_MESSAGES - 1, last), bookmark)

    async def _one_chat(
        self, owner: str, chat_id: str, start: _Bookmark | None
    ) -> AsyncIterator[tuple[ChatRecord, _Bookmark]]:
        chat = await self._chats.get(owner, chat_id)
        yield chat, start or _Bookmark(chat.id, chat.message_count)

    async def _all_chats(self, owner: str, start: _Bookmark | None) -> AsyncIterator[tuple[ChatRecord, _Bookmark]]:
        if start:
            with suppress(NotFound):  # It is read by its id, since a new message may have moved it up the list.
                yield await self._chats.get(owner, start.chat_id), start
        for shelf in _SHELVES[_SHELVES.index(start.shelf) if start else 0 :]:
            resumed = start if start and start.shelf == shelf else None
            listing = resumed.listing if resumed else None
            while True:
                page = await self._store.index_page(
                    ChatRecord, ChatRecord.list_of(owner, shelf), _CHATS_AT_A_TIME, listing, descending=True
                )
                for chat in page.items:
                    order = chat.index_key().sort
                    if not resumed or order < resumed.order:
                        yield chat, _Bookmark(chat.id, chat.message_count, order, shelf, listing)
                if (listing := page.next_cursor) is None:
                    break

    async def _read(self, wave: list[_Stretch]) -> list[bytes]:
        """Each stretch's messages, folded and joined."""
        known = {each.name: self._folded.get(each.name) for each in wave}
        missing = {each.name: each for each in wave if known[each.name] is None}
        await asyncio.sleep(0)  # A long search takes turns with other requests.
        known.update(zip(missing, await asyncio.gather(*map(self._fetch, missing.values())), strict=True))
        return [known[each.name] or b"" for each in wave]

    async def _fetch(self, stretch: _Stretch) -> bytes:
        chat, first, last, _ = stretch
        low, high = (MessageRecord.key_of(chat.owner, chat.id, number) for number in (first, last))
        messages = await self._store.between(_Text, low, high, limit=_STRETCH_MESSAGES)
        if len(messages) <= last - first:  # The chat is being deleted.
            return b""
        folded = _SEPARATOR.join([fold(message.text).encode() for message in messages])
        with suppress(ValueError):  # It is larger than the whole cache.
            self._folded[stretch.name] = folded
        return folded

    async def _hits(self, query: Query, found: list[tuple[ChatRecord, int]]) -> list[Hit]:
        keys = [(MessageRecord, MessageRecord.key_of(chat.owner, chat.id, number)) for chat, number in found]
        messages = await self._store.get_many(*keys)
        return [_hit(query, chat, message) for (chat, _), message in zip(found, messages, strict=True) if message]


async def _waves(stretches: AsyncIterator[_Stretch]) -> AsyncIterator[list[_Stretch]]:
    """Ever wider, so that a common word reads little and a rare one waits for few round trips."""
    wave, width = list[_Stretch](), 1
    async for stretch in stretches:
        wave.append(stretch)
        if len(wave) == width:
            yield wave
            wave, width = [], min(2 * width, _WIDEST_WAVE)
    if wave:
        yield wave


def _matches(query: Query, stretch: _Stretch, folded: bytes) -> list[int]:
    """The numbers of the messages that match, newest first."""
    if not query.may_match(folded):
        return []
    return [number for number, text in enumerate(folded.split(_SEPARATOR), stretch.first) if query.matches(text)][::-1]


def _hit(query: Query, chat: ChatRecord, message: MessageRecord) -> Hit:
    excerpt = query.excerpt(message.text)
    return Hit(
        chat_id=chat.id,
        chat_title=chat.title,
        message_id=message.id,
        role=message.role,
        created_at=message.created_at,
        excerpt=excerpt.text,
        highlights=[Highlight(start=start, end=end) for start, end in excerpt.highlights],
    )
