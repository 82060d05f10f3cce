"""Lets members into their rooms, and shows each the rooms that they have."""

import asyncio
from typing import Any

from parley.backends.records import Record
from parley.backends.store import Store, retrying
from parley.backends.table import LAST, Key
from parley.core import clock
from parley.core.errors import InvalidRequest, NotFound
from parley.core.schemas import Page
from parley.rooms.models import Room
from parley.rooms.people import People, Person
from parley.rooms.records import Head, Seat


class Rooms:
    def __init__(self, store: Store, people: People) -> None:
        self._store, self._people = store, people

    async def enter(self, user_id: str, room_id: str, *also: tuple[type[Record], Key]) -> tuple[Head, Seat, list[Any]]:
        """The one way in. To anyone but a member, the room does not exist. `also` is read in the same round trip."""
        head, seat, *others = await self._store.get_many(
            (Head, Head.key_of(room_id)), (Seat, Seat.key_of(user_id, room_id)), *also
        )
        if head is None or seat is None:
            raise NotFound("room", room_id)
        return head, seat, others

    async def get(self, user_id: str, room_id: str) -> Room:
        head, seat, _ = await self.enter(user_id, room_id)
        return (await self._views([(head, seat)]))[0]

    async def seats(self, user_id: str) -> list[Seat]:
        return await self._store.all_between(Seat, Seat.key_of(user_id, ""), Seat.key_of(user_id, LAST))

    async def page(self, user_id: str, limit: int, cursor: str | None) -> Page[Room]:
        """Reads the head of every room that the user has, so that a send need write to no other member."""
        if cursor and not cursor.partition("-")[0].isdigit():
            raise InvalidRequest("cursor: pass the `next_cursor` of the page before, unchanged.")
        seats = await self.seats(user_id)
        heads = await self._store.get_many(*((Head, Head.key_of(seat.room_id)) for seat in seats))
        by_place = {
            f"{clock.sortable(head.updated_at)}-{head.id}": (head, seat)
            for head, seat in zip(heads, seats, strict=True)
            if head
        }
        places = sorted((place for place in by_place if place <= (cursor or LAST)), reverse=True)
        views = await self._views([by_place[place] for place in places[:limit]])
        return Page(items=views, next_cursor=next(iter(places[limit:]), None))

    async def members(self, user_id: str, room_id: str, limit: int, cursor: str | None) -> Page[Person]:
        await self.enter(user_id, room_id)
        page = await self._store.index_page(Seat, Seat.list_of(room_id), limit, cursor)
        users = await self._people.find(seat.user_id for seat in page.items)
        people = [self._people.view(seat.user_id, users.get(seat.user_id)) for seat in page.items]
        return Page(items=people, next_cursor=page.next_cursor)

    async def mark_read(self, user_id: str, room_id: str, seq: int) -> None:
        async def attempt() -> None:
            head, seat, _ = await self.enter(user_id, room_id)
            if seat.read_seq < (seen := min(seq, head.last_seq)):
                seat.read_seq = seen
                await self._store.commit(seat)

        await retrying(attempt)

    async def _views(self, rooms: list[tuple[Head, Seat]]) -> list[Room]:
        users, _ = await asyncio.gather(
            self._people.find(each for head, _ in rooms for each in head.pair),
            self._people.name_senders([head.last_message for head, _ in rooms if head.last_message]),
        )

        def view(head: Head, seat: Seat) -> Room:
            peer = next((self._people.view(each, users.get(each)) for each in head.pair if each != seat.user_id), None)
            return Room(
                **dict(head) | {"name": peer.name if peer else head.name},
                peer=peer,
                unread=max(head.last_seq - seat.read_seq, 0),
                updated_at=head.updated_at,
            )

        return [view(head, seat) for head, seat in rooms]
