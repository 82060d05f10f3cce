"""With ten times the messages, listing and opening should stay flat, and import and export grow tenfold at most."""

import asyncio
import io
import json
import random
import statistics
from pathlib import Path

import aiohttp

from benchmarks.harness import Parley, now, run, running

SIZES = (10_000, 100_000)
MESSAGES_A_CHAT = 50
LARGE_FILE_BYTES = 200e6
WORDS = [f"word{number}" for number in range(5000)]


def conversation(number, length, words, chance):
    """As ChatGPT exports it."""
    mapping = {}
    for place in range(length):
        message = {
            "author": {"role": ("user", "assistant")[place % 2], "name": None, "metadata": {}},
            "create_time": 1.7e9 + number * 1e3 + place,
            "content": {"content_type": "text", "parts": [" ".join(chance.choices(WORDS, k=words))]},
            "metadata": {"model_slug": "a-model"},
            "recipient": "all",
        }
        mapping[str(place)] = {"message": message, "parent": str(place - 1) if place else None}
    return {"id": str(number), "title": f"Chat {number}", "mapping": mapping, "current_node": str(length - 1)}


def export_of(server, lengths, words):
    path, chance = Path(server.folder, "conversations.json"), random.Random(1)
    with path.open("w") as file:
        for number, length in enumerate(lengths):
            file.write(("," if number else "[") + json.dumps(conversation(number, length, words, chance)))
        file.write("]")
    return path


async def finished(server, path):
    while (job := await server.call("GET", path))["status"] == "running":  # noqa: ASYNC110 (another process)
        await asyncio.sleep(0.05)
    assert job["status"] == "succeeded", job
    return job


async def import_file(server, source):
    job = await server.call("POST", "/api/imports", {"byte_size": source.stat().st_size})
    path = f"/api/imports/{job['id']}"
    with source.open("rb") as file:
        for number, part in enumerate(iter(lambda: file.read(job["part_bytes"]), b"")):
            form = aiohttp.FormData()
            form.add_field("file", io.BytesIO(part), filename="part")
            async with server.request("POST", (await server.call("POST", f"{path}/parts/{number}"))["url"], data=form):
                pass
    await server.call("POST", f"{path}/start")
    return await finished(server, path)


async def export_account(server):
    path = f"/api/exports/{(await server.call('POST', '/api/exports'))['id']}"
    job = await finished(server, path)
    async with server.request("GET", f"{path}/content") as response:
        assert len(await response.read()) == job["byte_size"]
    return job


async def seconds(work):
    started = now()
    return await work, now() - started


async def median_ms(server, path):
    return statistics.median([(await seconds(server.call("GET", path)))[1] for _ in range(100)]) * 1000


async def measure(size):
    """A tenth of the messages are in one long chat, which is the one that is opened."""
    lengths = [MESSAGES_A_CHAT] * (size * 9 // 10 // MESSAGES_A_CHAT) + [size // 10]
    async with running(Parley) as server:
        imported, import_seconds = await seconds(import_file(server, export_of(server, lengths, 40)))
        exported, export_seconds = await seconds(export_account(server))
        assert imported["imported"] == exported["chat_count"] == len(lengths)
        longest = (await server.call("GET", "/api/chats"))["items"][0]
        assert longest["message_count"] == size // 10
        return {
            "list chats, ms": await median_ms(server, "/api/chats"),
            "open a chat, ms": await median_ms(server, f"/api/chats/{longest['id']}/messages"),
            "import, s": import_seconds,
            "export, s": export_seconds,
        }


async def memory_for(file_bytes):
    async with running(Parley) as server:
        source = export_of(server, [MESSAGES_A_CHAT] * int(file_bytes / 200_000), 430)
        before = peak = server.process.memory_info().rss
        work = asyncio.ensure_future(seconds(import_file(server, source)))
        while not work.done():
            peak = max(peak, server.process.memory_info().rss)
            await asyncio.sleep(0.02)
        size, growth = source.stat().st_size / 1e6, (peak - before) / 1e6
        print(f"A {size:.0f} MB file: {work.result()[1]:.1f} s, and {growth:.0f} MB more memory at the peak")


async def main():
    small, large = [await measure(size) for size in SIZES]
    print(f"{'messages':<18}{SIZES[0]:>10,}{SIZES[1]:>10,}{'ratio':>8}")
    for name in small:
        print(f"{name:<18}{small[name]:>10.2f}{large[name]:>10.2f}{large[name] / small[name]:>8.1f}")
    for file_bytes in (LARGE_FILE_BYTES / 4, LARGE_FILE_BYTES):
        await memory_for(file_bytes)


if __name__ == "__main__":
    run(main)
