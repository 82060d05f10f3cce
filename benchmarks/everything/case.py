"""What a row of the table is, and the inputs that the rows share."""

import random
from collections.abc import Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp

from benchmarks.harness import Parley

ALPHABETS = ["etaoinshrdlucmfwypvbgk"] * 7 + ["aeoçãéõsrtm", "абвгдеклмнопрст", "的一是不了人我在有他🙂"]
WORDS = ["".join(random.choices(random.choice(ALPHABETS), k=random.randint(2, 9))) for _ in range(5000)]
CASES = []


@dataclass
class Case:
    interface: str
    action: str
    sizes: tuple[int, int]
    unit: str
    prepare: Callable


def case(interface, action, small, large, unit):
    """For a generator that takes the server and a size, and yields what to time. Each size has a new user."""
    return lambda prepare: (
        CASES.append(Case(interface, action, (small, large), unit, asynccontextmanager(prepare))) or prepare
    )


def prose(characters):
    return " ".join(random.choices(WORDS, k=characters // 5))[:characters]


def transcript(messages, characters=400):
    return [{"role": ("user", "assistant")[n % 2], "content": prose(characters)} for n in range(messages)]


class Bench(Parley):
    async def prepare(self):
        await super().prepare()
        await self.connect_openai()
        await self.call("PATCH", "/api/agents/default", {"provider": "openai_compatible"})

    async def read(self, method, path, body=None, **more):
        async with self.request(method, path, json=body, **more) as response:
            return await response.read()

    async def upload(self, path, name, data, **fields):
        form = aiohttp.FormData(fields)
        form.add_field("file", data, filename=name)
        async with self.request("POST", path, data=form) as response:
            return await response.json()

    async def chat_with(self, messages, characters=400):
        return (await self.call("POST", "/api/chats/import", {"messages": transcript(messages, characters)}))["items"][
            0
        ]["id"]
