"""1,000 paced streams at once in one process, beside clients that have stopped reading. Its argument is minutes."""

import asyncio
import itertools
import json
import resource
import socket
import statistics
import sys

from benchmarks.harness import Gateway, Parley, now, run, running, turn

STREAMS, STALLED = 1000, 50
PACE_MS, WORDS = 250, 120
FLOOD_WORDS = 20_000


class Both(Gateway):
    """Of every four streams, three are durable turns and one goes through the gateway."""

    def send(self, chat, text):
        return Parley.send(self, chat, text) if chat else super().send(chat, text)

    async def connect_openai(self):
        pass


async def stall(server, durable):
    """Asks for a long reply, and never reads a byte of it."""
    text = f"tag=flood words={FLOOD_WORDS} pace=0"
    path = f"/api/chats/{await Parley.new_chat(server)}/messages/stream" if durable else "/v1/chat/completions"
    body = json.dumps(
        {"text": text}
        if durable
        else {"model": "fake", "messages": [{"role": "user", "content": text}], "stream": True}
    )
    head = f"POST {path} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {server.key}\r\ncontent-type: application/json"
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect(("127.0.0.1", server.port))
    connection.sendall(f"{head}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())
    return connection


async def beside_stalled_clients(server):
    async def typical_ms():
        return statistics.median([(await turn(server, await Parley.new_chat(server)))[1] for _ in range(50)]) * 1000

    alone, memory = await typical_ms(), server.process.memory_info().rss
    stalled = [await stall(server, number % 2) for number in range(STALLED)]
    await asyncio.sleep(20)
    growth = (server.process.memory_info().rss - memory) / STALLED / 2**20
    print(f"Beside {STALLED} clients that read nothing, a turn takes {await typical_ms():.1f} ms, against {alone:.1f}")
    print(f"Each of them holds {growth:.2f} MB at most")
    for connection in stalled:
        connection.close()


async def soak(server, minutes):
    async def client(number):
        await asyncio.sleep(number / STREAMS * PACE_MS * WORDS / 1000)  # So that turns begin and end all the time.
        while now() < ends_at:
            chat = await Parley.new_chat(server) if number % 4 else None
            firsts.append((await turn(server, chat, words=WORDS, pace=PACE_MS))[0])

    firsts, ends_at = [], now() + minutes * 60
    clients = asyncio.gather(*map(client, range(STREAMS)))
    print(f"{'minute':>6}{'memory MB':>11}{'CPU %':>7}{'turns':>7}{'first token ms':>16}{'worst':>7}")
    for minute in itertools.count(1):
        cpu, seen = server.cpu_seconds(), len(firsts)
        if (await asyncio.wait([clients], timeout=60))[0]:
            break
        lately, share = firsts[seen:], (server.cpu_seconds() - cpu) / 60
        memory, typical = server.process.memory_info().rss / 2**20, statistics.median(lately) * 1000
        print(
            f"{minute:6}{memory:11.0f}{share:7.0%}{len(lately):7}{typical:16.0f}{max(lately) * 1000:7.0f}", flush=True
        )
    await clients
    print(f"{len(firsts):,} turns, each with every word")


async def main():
    async with running(Both) as server:
        await beside_stalled_clients(server)
    async with running(Both) as server:
        await soak(server, float(sys.argv[1]) if sys.argv[1:] else 10)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    run(main)
