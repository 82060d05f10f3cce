"""Rooms."""

import asyncio
import random
import secrets

from benchmarks.everything.case import case, prose


async def channel(server):
    room = await server.call("POST", "/api/rooms", {"kind": "channel", "name": "a", "member_ids": []})
    return f"/api/rooms/{room['id']}"


def say(server, room, text):
    return server.read("POST", f"{room}/messages", {"client_message_id": secrets.token_hex(8), "text": text})


@case("REST", "Send to a room", 100, 20_000, "characters")
async def send(server, characters):
    room, text = await channel(server), prose(characters)
    yield lambda: say(server, room, text)


@case("REST", "Open a room", 10, 2000, "messages")
async def open_room(server, messages):
    room = await channel(server)
    for _ in range(messages // 10):
        await asyncio.gather(*(say(server, room, prose(100)) for _ in range(10)))
    yield lambda: server.read("GET", f"{room}/messages")


@case("REST", "List rooms", 3, 450, "rooms")
async def list_rooms(server, count):
    for _ in range(count):
        await say(server, await channel(server), prose(100))
    yield lambda: server.read("GET", "/api/rooms")


@case("REST", "Upload a room's file", 10, 6000, "KB")
async def upload(server, size):
    room, data = await channel(server), random.randbytes(size * 1000)
    yield lambda: server.upload(f"{room}/files", "report.pdf", data)
