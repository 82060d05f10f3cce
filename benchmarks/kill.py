"""Kills the real server with SIGKILL, again and again, under load, and then checks every message and run."""

import argparse
import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import asynccontextmanager, suppress
from itertools import count

import aiohttp
import uvloop

from benchmarks.harness import HERE, UPSTREAM, UPSTREAM_PORT, Parley

CLIENTS, TURNS_A_CHAT, WORDS = 16, 10, 8
LEASE_SECONDS = 3
STUCK_SECONDS = 120
"""A step's patience doubles with each of its five recoveries."""
SCRIPTS = ("pace=0", "pace=20", "pace=200", "pace=20 call=get_current_datetime")


class Victim(Parley):
    process = None

    async def start(self):
        command = self.command()
        self.env["PARLEY_LEASE_SECONDS"] = str(LEASE_SECONDS)
        with open(f"{self.folder}/log", "a") as log:  # noqa: ASYNC230, PTH123
            self.process = await asyncio.create_subprocess_exec(
                *command, cwd=self.folder, env=self.env, stdout=subprocess.DEVNULL, stderr=log
            )
        while True:
            assert self.process.returncode is None, "the server did not start"
            with suppress(aiohttp.ClientError):
                return await self.call("GET", "/healthz")
            await asyncio.sleep(0.05)

    async def kill(self):
        self.process.kill()
        await self.process.wait()


class Load:
    """Clients that send each message again until it is acknowledged, and sometimes once more after that."""

    def __init__(self, server, chance):
        self._server, self._chance, self._tags = server, chance, count()
        self.up, self.stopping, self.chats, self.tally = asyncio.Event(), False, {}, Counter()
        self.in_flight = 0

    async def client(self):
        while not self.stopping:
            chat = (await self._insist(self._server.call, "POST", "/api/chats", {}))["id"]
            sent = self.chats[chat] = []
            while len(sent) < TURNS_A_CHAT and not self.stopping:
                text = f"tag=t{next(self._tags)} words={WORDS} {self._chance.choice(SCRIPTS)}"
                runs = set()
                sent.append((text, runs))
                await self._insist(self._send, chat, text, runs)
                if self._chance.random() < 0.2:
                    await self._insist(self._send, chat, text, runs)

    async def _insist(self, attempt, *arguments):
        while True:
            await self.up.wait()
            self.in_flight += 1
            try:
                if result := await attempt(*arguments):
                    return result
            except aiohttp.ClientError:
                self.tally["requests cut off"] += 1
            finally:
                self.in_flight -= 1
            await asyncio.sleep(0.1)

    async def _send(self, chat, text, runs):
        """Adds each acknowledgement to `runs`. A message that has one is not sent again because of a kill."""
        streamed = self._chance.random() < 0.6
        body = {"text": text, "client_turn_id": text.split()[0], "on_disconnect": "continue"}
        async with self._server.request("POST", f"/api/chats/{chat}/messages{'/stream' * streamed}", json=body) as got:
            if got.status == 409 and (await got.json())["error"]["code"] == "run_in_progress":
                return False
            assert got.ok, await got.text()
            if not streamed:
                runs.add((await got.json())["run_id"])
                return True
            try:
                async for line in got.content:
                    if line.startswith(b"data: ") and line.endswith(b"\n"):
                        runs.add(json.loads(line[6:])["run_id"])
            except aiohttp.ClientError:
                self.tally["streams cut off"] += 1
        return bool(runs)


async def check(server, load):
    async def items(path):
        return (await server.call("GET", f"{path}?limit=100"))["items"]

    deadline = time.monotonic() + STUCK_SECONDS
    for chat, sent in load.chats.items():
        # Listing runs settles none, so this waits on the sweeper alone.
        while (runs := await items(f"/api/chats/{chat}/runs")) and not runs[0]["ended_at"]:
            assert time.monotonic() < deadline, f"a run is stuck: {runs}"
            await asyncio.sleep(0.2)
        messages = await items(f"/api/chats/{chat}/messages")
        assert [(m["text"], {m["run_id"]}) for m in messages if m["role"] == "user"] == sent, f"{chat}: lost or doubled"
        for (text, _), run in zip(sent, reversed(runs), strict=True):
            whole = "".join(f"{text.split()[0][4:]}x{n:03} " for n in range(WORDS))
            replies = [m["text"] for m in messages if (m["role"], m["run_id"]) == ("assistant", run["id"])]
            if run["status"] == "succeeded":
                assert replies == [whole], f"{run['id']}: {replies}"
            else:
                assert (run["error"]["code"], whole.startswith("".join(replies))) == ("interrupted", True), run
            load.tally.update(["messages acknowledged", f"runs {run['status']}"])


@asynccontextmanager
async def victim():
    command = [sys.executable, HERE / "upstream.py", str(UPSTREAM_PORT)]
    upstream = await asyncio.create_subprocess_exec(*command, stderr=subprocess.DEVNULL)  # It logs each cut stream.
    with tempfile.TemporaryDirectory() as folder:
        async with aiohttp.ClientSession() as http:
            server = Victim(http, folder)
            try:
                await server.start()
                while not await _answers(http, f"{UPSTREAM}/site/0"):  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
                await server.prepare()
                yield server
            finally:
                upstream.kill()
                await server.kill()
                await upstream.wait()


async def _answers(http, url):
    with suppress(aiohttp.ClientError):
        async with http.get(url):
            return True
    return False


async def main(kills, seed):
    chance = random.Random(seed)
    async with victim() as server, asyncio.TaskGroup() as group:
        load = Load(server, chance)
        clients = [group.create_task(load.client()) for _ in range(CLIENTS)]
        for number in range(1, kills + 1):
            load.up.set()
            await asyncio.sleep(chance.uniform(0.3, 1.5))
            load.up.clear()
            load.tally["kills with a request in flight"] += bool(load.in_flight)
            await server.kill()
            await server.start()
            print(f"\r{number} kills", end="", file=sys.stderr, flush=True)
        load.stopping = True
        load.up.set()
        await asyncio.wait_for(asyncio.gather(*clients), STUCK_SECONDS)
        await check(server, load)
    print(f"\n{kills} kills:", ", ".join(f"{number} {what}" for what, number in sorted(load.tally.items())))
    print("No message was lost or doubled, and no run stayed stuck.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    uvloop.run(main(**vars(parser.parse_args())))
