"""Making rooms, and changing who is in them. Each change is committed with the room's head."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from parley.accounts.users import UserRecord
from parley.backends.changes import note_change
from parley.backends.due import Due
from parley.backends.store import Change, Store, retrying
from parley.backends.sweeper import Sweeper
from parley.backends.table import Conflict
from parley.core import clock
from parley.core.errors import Forbidden, InvalidRequest, NotFound, WrongState
from parley.core.ids import new_id
from parley.rooms import limits
from parley.rooms.models import NewRoom
from parley.rooms.people import People, is_available, name_of
from parley.rooms.records import ADMIT_MEMBERS, PURGE_ROOM, Head, Roster, Seat, SeatCount, dm_id, room_partition
from parley.rooms.service import Rooms

Candidate = tuple[UserRecord, SeatCount]

_SEATS_PER_COMMIT = 24
"""A seat takes four of a commit's hundred writes."""
_PURGED_AT_A_TIME = 2000


class Membership:
    def __init__(self, store: Store, sweeper: Sweeper, rooms: Rooms, people: People) -> None:
        self._store, self._sweeper, self._rooms, self._people = store, sweeper, rooms, people

    async def create(self, user_id: str, new: NewRoom) -> tuple[str, bool]:
        """The room's id, and whether it is new."""
        everyone = [user_id, *(each for each in new.member_ids if each != user_id)]
        if new.kind == "dm":
            if len(everyone) != 2:
                raise InvalidRequest("member_ids: a DM is between you and exactly one other person.")
            return await retrying(lambda: self._open_dm(everyone))
        if new.name is None:
            raise InvalidRequest("name: a channel needs one.")
        if len(everyone) > limits.MEMBERS_PER_CHANNEL:
            raise InvalidRequest(f"member_ids: a channel has {limits.MEMBERS_PER_CHANNEL:,} members at most, with you.")
        return await self._open_channel(new.name, everyone), True

    async def rename(self, user_id: str, room_id: str, name: str) -> None:
        async def attempt() -> None:
            head, _, _ = await self._rooms.enter(user_id, room_id)
            _require_creator(head, user_id)
            head.name = name
            await self._store.commit(head)

        await retrying(attempt)

    async def add(self, user_id: str, room_id: str, member_id: str) -> None:
        async def attempt() -> None:
            head, _, (seat,) = await self._rooms.enter(user_id, room_id, (Seat, Seat.key_of(member_id, room_id)))
            _require_creator(head, user_id)
            if seat or member_id in head.joining:
                return
            if head.member_count + len(head.joining) >= limits.MEMBERS_PER_CHANNEL:
                raise WrongState(f"This channel has {limits.MEMBERS_PER_CHANNEL:,} members, which is the limit.")
            await self._store.commit(head, *_seat(head, await self._required([member_id])))

        await retrying(attempt)

    async def remove(self, user_id: str, room_id: str, member_id: str) -> None:
        async def attempt() -> None:
            head, _, _ = await self._rooms.enter(user_id, room_id)
            # A DM whose other person has deleted their account may be left.
            if member_id != user_id or (head.kind == "dm" and head.member_count > 1):
                _require_creator(head, user_id)
            if member_id in head.joining:
                head.joining.remove(member_id)
                await self._store.commit(head)
            else:
                await self._unseat(member_id, room_id)

        await retrying(attempt)

    async def remove_everywhere(self, user_id: str) -> None:
        async def leave(room_id: str) -> None:
            await retrying(lambda: self._unseat(user_id, room_id))

        for seat in await self._rooms.seats(user_id):
            await leave(seat.room_id)

    async def admit(self, due: Due) -> None:
        """Seats the rest of a large channel's first members. One who can no longer join is passed over."""

        async def admit_some() -> bool:
            head = await self._store.get(Head, Head.key_of(due.target))
            if head is None or not head.joining:
                return False
            some, head.joining = head.joining[:_SEATS_PER_COMMIT], head.joining[_SEATS_PER_COMMIT:]
            candidates = (await self._candidates(some)).values()
            await self._store.commit(head, *_seat(head, [each for each in candidates if _has_room(each)]))
            return True

        while await retrying(admit_some):
            pass

    async def purge(self, due: Due) -> datetime | None:
        return None if await self._store.purge(room_partition(due.target), _PURGED_AT_A_TIME) else clock.now()

    async def _open_dm(self, pair: list[str]) -> tuple[str, bool]:
        head = Head(id=dm_id(*pair), kind="dm", pair=pair, created_at=clock.now())
        if await self._store.get(Seat, Seat.key_of(pair[0], head.id)):
            return head.id, False
        await self._store.commit(head, *_seat(head, await self._required(pair)))
        return head.id, True

    async def _open_channel(self, name: str, everyone: list[str]) -> str:
        async def attempt() -> Head:
            head = Head(id=new_id("room"), kind="channel", name=name, creator_id=everyone[0], created_at=clock.now())
            head.joining = everyone[_SEATS_PER_COMMIT:]
            seats = _seat(head, (await self._required(everyone))[:_SEATS_PER_COMMIT])
            await self._store.commit(head, *seats, *[head.due(ADMIT_MEMBERS)] * bool(head.joining))
            return head

        head = await retrying(attempt)
        if head.joining:
            await self._sweeper.fire(head.due(ADMIT_MEMBERS).name)
        return head.id

    async def _candidates(self, user_ids: Sequence[str]) -> dict[str, Candidate]:
        users = [user for user in (await self._people.find(user_ids)).values() if is_available(user)]
        counts = await self._store.get_many(*((SeatCount, SeatCount.key_of(user.id)) for user in users))
        return {user.id: (user, count or SeatCount(user_id=user.id)) for user, count in zip(users, counts, strict=True)}

    async def _required(self, user_ids: Sequence[str]) -> list[Candidate]:
        candidates = await self._candidates(user_ids)
        for user_id in user_ids:
            if user_id not in candidates:
                raise NotFound("person", user_id)
            if not _has_room(candidates[user_id]):
                name = name_of(candidates[user_id][0])
                raise WrongState(f"{name} is in {limits.ROOMS_PER_USER} rooms, which is the limit, and must leave one.")
        return list(candidates.values())

    async def _unseat(self, user_id: str, room_id: str) -> None:
        """Their agents leave with them. The last one out takes the room along."""
        with suppress(NotFound):  # They are not in it.
            head, seat, (count, roster) = await self._rooms.enter(
                user_id, room_id, (SeatCount, SeatCount.key_of(user_id)), (Roster, Roster.key_of(room_id))
            )
            head.member_count, count.seats = head.member_count - 1, count.seats - 1
            changes: list[Change] = [seat.removal(), count, note_change(user_id)]
            if roster:
                changes += [roster, *(agent.dismissal() for agent in roster.agents if agent.owner_id == user_id)]
                roster.agents = [agent for agent in roster.agents if agent.owner_id != user_id]
            if head.member_count and head.creator_id == user_id:
                head.creator_id = await self._heir(head)
            changes += [head] if head.member_count else [head.removal(), head.due(PURGE_ROOM)]
            await self._store.commit(*changes)
            self._sweeper.act_on(changes)

    async def _heir(self, head: Head) -> str:
        """The member of longest standing."""
        page = await self._store.index_page(Seat, Seat.list_of(head.id), 2, None)
        others: list[str] = [seat.user_id for seat in page.items if seat.user_id != head.creator_id]
        if not others:
            raise Conflict(())  # The index has yet to catch up.
        return others[0]


def _require_creator(head: Head, user_id: str) -> None:
    if head.kind == "dm":
        raise Forbidden("A DM is always just its two people. Make a channel instead.")
    if head.creator_id != user_id:
        raise Forbidden("Only the channel's creator can do this.")


def _has_room(candidate: Candidate) -> bool:
    return candidate[1].seats < limits.ROOMS_PER_USER


def _seat(head: Head, candidates: Sequence[Candidate]) -> list[Change]:
    """A newcomer can read what came before, but none of it counts as unread."""
    changes: list[Change] = []
    for user, count in candidates:
        head.member_count, count.seats = head.member_count + 1, count.seats + 1
        seat = Seat(user_id=user.id, room_id=head.id, read_seq=head.last_seq, joined_at=clock.now())
        # The check keeps an account that is being deleted from gaining a seat that nothing would remove.
        changes += [seat, count, user.unchanged(), note_change(user.id)]
    return changes
