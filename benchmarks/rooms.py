"""A channel with 50 senders and 200 waiting readers, and what a long history or a large channel adds to a request."""

import asyncio
import statistics
from collections import Counter
from pathlib import Path

from benchmarks.harness import Parley, now, run, running
from parley.accounts.api_keys import ApiKeys, NewApiKey
from parley.accounts.users import NewUser, Users
from parley.backends.local import open_local
from parley.backends.store import Store
from parley.rooms.limits import MEMBERS_PER_CHANNEL, ROOMS_PER_USER
from parley.rooms.records import Head

SENDERS, READERS, SENDS_EACH = 50, 200, 20
ROUNDS = 300


async def add_people(server, store, count):
    """Each is a copy of the server's handle, with their own key."""

    async def add(number):
        user, _ = await Users(store).add(NewUser(email=f"person{number}@example.com"))
        person = Parley(server.http, server.folder)
        person.port, person.id = server.port, user.id
        person.key = (await ApiKeys(store).issue(user.id, NewApiKey(name="bench", scope="admin"))).key
        await person.call("GET", "/api/me")
        return person

    return [await add(number) for number in range(count)]


async def channel(creator, *others):
    body = {"kind": "channel", "name": "bench", "member_ids": [each.id for each in others]}
    room = await creator.call("POST", "/api/rooms", body)
    assert room["member_count"] == 1 + len(others)
    return room["id"]


def say(person, room, text):
    return person.call("POST", f"/api/rooms/{room}/messages", {"client_message_id": text, "text": text})


async def crowd(server, people):
    room, total, sent_at, delays = await channel(*people), SENDERS * SENDS_EACH, {}, []

    async def send(person):
        for number in range(SENDS_EACH):
            sent_at[text := f"{person.id} {number}"] = now()
            first, repeat = await asyncio.gather(say(person, room, text), say(person, room, text))
            assert first == repeat, "a message was doubled"

    async def read(person):
        heard = []
        while len(heard) < total:
            page = await person.call("GET", f"/api/rooms/{room}/messages?after={len(heard)}&wait=15&limit=200")
            assert page["items"], "a message was lost"
            heard += [(message["seq"], message["text"]) for message in page["items"]]
            delays.extend(now() - sent_at[message["text"]] for message in page["items"])
        assert [seq for seq, _ in heard] == list(range(1, total + 1)), "a message was skipped"
        assert Counter(text for _, text in heard) == Counter(list(sent_at)), "a message was lost or doubled"

    started, cpu_before = now(), server.cpu_seconds()
    await asyncio.gather(*map(read, people[SENDERS:]), *map(send, people[:SENDERS]))
    print(f"{SENDERS} senders, each message sent twice, and {READERS} waiting readers: all {total:,} heard once by all")
    print(f"  {total / (now() - started):.0f} messages a second; median from send to reader ", end="")
    print(f"{statistics.median(delays) * 1000:.0f} ms")
    print(f"  {(server.cpu_seconds() - cpu_before) / total * 1000:.1f} ms of the server's CPU for each message")


async def channel_holding(store, person, count):
    """Written straight to the store, many to a commit."""
    head = await store.get(Head, Head.key_of(await channel(person)))
    for _ in range(count // 50):
        messages = [head.append(person.id, "An ordinary line of conversation.", []) for _ in range(50)]
        await store.commit(head, *messages)
    return head.id


async def compare(what, act, small, large):
    """Medians of requests that alternate, so that both meet the same machine."""
    times = {small: [], large: []}
    for number in range(ROUNDS):
        for subject, taken in times.items():
            started = now()
            await act(subject, number)
            taken.append((now() - started) * 1000)
    few, many = map(statistics.median, times.values())
    print(f"{what}: {few:.2f} and {many:.2f} ms, {many / few:.2f}x")


async def main():
    async with running(Parley) as server:
        backend = open_local(Path(server.folder, "data"))
        store = Store(backend.table, backend.blobs)
        people = await add_people(server, store, MEMBERS_PER_CHANNEL)
        first, last = people[0], people[-1]
        await crowd(server, people[: SENDERS + READERS])

        async def open_room(room, _):
            await first.call("GET", f"/api/rooms/{room}")
            assert len((await first.call("GET", f"/api/rooms/{room}/messages"))["items"]) == 50

        short, long = await channel_holding(store, first, 100), await channel_holding(store, first, 100_000)
        await compare("opening a room of 100 and of 100,000 messages", open_room, short, long)
        pair, full = await channel(*people[:2]), await channel(*people)
        await compare("a send to 2 and to 1,000 members", lambda room, n: say(first, room, str(n)), pair, full)
        for _ in range(ROOMS_PER_USER - 1):
            await channel(last)
        await compare("listing 1 room and 500", lambda person, _: person.call("GET", "/api/rooms"), people[-2], last)
        await backend.table.close()


if __name__ == "__main__":
    run(main)
