"""A search's first page among 10,000 messages, and among ten times as many."""

import random
import statistics
from pathlib import Path
from urllib.parse import quote

from benchmarks.harness import Parley, now, run, running
from parley.backends.local import open_local
from parley.backends.store import Store
from parley.chats.models import ChatRecord
from parley.core import clock
from parley.core.ids import new_id

SIZES = (10_000, 100_000)
PER_CHAT = 50
WORDS_PER_MESSAGE = 60
RARE = "Café Zürich"
SPEAKERS = [("user", "text_input"), ("assistant", "text_output")]


async def fill(server, count):
    """About 400 characters a message, a quarter of them with accents. The rare phrase is in the oldest alone."""
    chance, owner = random.Random(1), (await server.call("GET", "/api/me"))["id"]
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(2, 9))) for _ in range(5000)]
    backend = open_local(Path(server.folder) / "data")
    store = Store(backend.table, backend.blobs)
    for first in range(0, count, PER_CHAT):
        times = dict.fromkeys(("created_at", "updated_at"), clock.now())
        chat, messages = ChatRecord(id=new_id("chat"), owner=owner, agent_id="default", channel="web_chat", **times), []
        for number in range(first, first + PER_CHAT):
            said = ["Everywhere", *chance.choices(words, k=WORDS_PER_MESSAGE)]
            said += ["déjà — vu"] * (number % 4 == 1) + [RARE] * (number == 0)
            messages.append(chat.append(*SPEAKERS[number % 2], " ".join(said), None))
        await store.commit(chat, *messages)
    await backend.table.close()


async def timed(server, words, hits):
    """Milliseconds to the first page, and to the page that completes the expected hits."""
    started, first, found, cursor = now(), None, 0, ""
    while found < hits:
        assert cursor is not None, "a message was missed"
        page = await server.call("GET", f"/api/search?q={quote(words)}&cursor={quote(cursor)}")
        first, found, cursor = first or now() - started, found + len(page["items"]), page["next_cursor"]
    assert found == hits
    return first * 1000, (now() - started) * 1000


async def measure(count):
    async with running(Parley) as server:
        await server.call("GET", "/api/search?q=nothing")
        await fill(server, count)
        common = await timed(server, "everywhere", 20)
        cold = await timed(server, "cafe zurich", 1)
        warm = [await timed(server, "cafe zurich"[:length], 1) for length in range(8, 12)]
    return {
        "a common word, first page": common[0],
        "the oldest message, first page": cold[0],
        "the oldest message, until found": cold[1],
        "the same, as the query is refined": statistics.median(each[1] for each in warm),
    }


async def main():
    small, large = [await measure(count) for count in SIZES]
    print(f"{'ms, by messages':36}{SIZES[0]:>9,}{SIZES[1]:>9,}    ratio")
    for name in small:
        print(f"{name:36}{small[name]:9.1f}{large[name]:9.1f}{large[name] / small[name]:9.1f}")


if __name__ == "__main__":
    run(main)
