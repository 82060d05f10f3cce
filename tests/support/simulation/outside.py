"""The model, the tools and the remote agent of a simulation. They answer in memory, and note what they were asked."""

import asyncio
import json
from collections import Counter
from contextlib import asynccontextmanager
from contextvars import ContextVar
from itertools import count

import aiohttp

from parley.tools.tool import Tool, ToolOutput, arguments, text
from tests.support.provider import DONE, Request, chunk

MODEL_URL, AGENT_URL = "http://127.0.0.1:1/v1", "http://127.0.0.1:1/agent"
"""Never connected to."""
_TOOLS = {"look": {"read_only": True}, "note": {}, "pay": {"default_grant": "ask"}}
_run = ContextVar("run")


def connect(process, outside_of):
    """`outside_of()` gives the seed's `Outside`."""
    services, model_round = process.services, process.services.engine.steps["model"]

    async def noting_the_run(turn):
        _run.set(turn.run)
        await model_round(turn)

    services.engine.steps["model"] = noting_the_run
    services.outbound.request = lambda *given, **options: outside_of().request(*given, **options)
    for name, traits in _TOOLS.items():
        parameters = arguments({"key": text("Which")})
        services.toolbox.add(Tool(name, name, parameters, lambda _, given: outside_of().use(given["key"]), **traits))


class _Response:
    content_type = "text/event-stream"

    def __init__(self, status, pieces=None, body=b""):
        self.status, self.headers, self.content, self._pieces, self._body = status, {}, self, pieces, body

    async def readany(self):
        return await anext(self._pieces, b"")

    async def read(self, _):
        body, self._body = self._body, b""
        return body


class Outside:
    """Every word that the model or the agent says is new, so a doubled or a lost one shows."""

    def __init__(self, chance, call_back):
        self._chance, self._call_back, self._numbers = chance, call_back, count(1)
        self.uses = Counter()
        """By a tool call's key."""
        self.asks = []
        """The run, the round, the generation that asked, and the words of the answer."""
        self.remote_answers = {}

    async def use(self, key):
        self.uses[key] += 1
        await asyncio.sleep(self._chance.choice((0, 0.05, 0.05, 1.5)))
        return ToolOutput(f"value of {key}")

    @asynccontextmanager
    async def request(self, method, url, *, body=None, **_):
        if self._chance.random() < 0.03:
            raise aiohttp.ClientConnectionError
        if url.startswith(MODEL_URL):
            yield _Response(200, self._answer(Request(json.loads(body)), _run.get()))
        elif url.endswith("/ask"):
            self._take(json.loads(body))
            yield await asyncio.sleep(self._chance.random() / 5, _Response(202))
        else:
            turns = [{"message_id": key, "status": "answered", "answer": a} for key, a in self.remote_answers.items()]
            yield _Response(200, body=json.dumps({"messages": turns * self._chance.randrange(2)}).encode())

    def _take(self, asked):
        answer = self.remote_answers.setdefault(asked["message_id"], f"remote{next(self._numbers)}")
        body = {name: asked[name] for name in ("capability", "message_id")} | {"status": "answered", "text": answer}
        for _ in range(self._chance.choice((0, 1, 1, 1, 2))):
            self._call_back(self._chance.choice((0, 0.1, 1, 4.1)), body)

    async def _answer(self, request, run):
        chance, number = self._chance, next(self._numbers)
        words = [f"w{number}.{n}" for n in range(chance.randint(1, 3))]
        self.asks.append((run.id, len(request.results), run.generation, words))
        for word in words:
            yield chunk({"content": f"{word} "})
            await asyncio.sleep(chance.choice((0.01, 0.01, 0.3, 1.3)))
        if chance.random() < 0.04:
            raise aiohttp.ClientPayloadError
        offered = [name for name in (*_TOOLS, "delegate_agent_task") if name in request.tools]
        calling = offered and chance.random() < (0.15 if request.results else 0.5)
        names = chance.sample(offered, chance.choice((1, 1, 2))) if calling else []
        calls = [_call(index, name, f"{name}{number}") for index, name in enumerate(names)]
        ending = chunk({"tool_calls": calls}, "tool_calls") if calls else chunk({}, "stop")
        yield ending + chunk(None, usage={"prompt_tokens": 10, "completion_tokens": 1}) + DONE


def _call(index, name, key):
    given = {"key" if name in _TOOLS else "task_prompt": key}
    return {"index": index, "id": key, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
