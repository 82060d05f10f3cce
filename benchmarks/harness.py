"""Starts Parley or a peer, one worker each, against one scripted model, and times turns over real HTTP."""

import asyncio
import os
import re
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import psutil
import uvloop

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parent / ".tools"
PARLEY = Path(sys.executable).with_name("parley")
QUIET = {"DO_NOT_TRACK": "true", "OTEL_SDK_DISABLED": "true", "LANGSMITH_TRACING": "false", "AGNO_TELEMETRY": "false"}
now = time.perf_counter


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


UPSTREAM_PORT = free_port()
UPSTREAM = f"http://127.0.0.1:{UPSTREAM_PORT}"


class Server:
    def __init__(self, http, folder):
        self.http, self.folder, self.port, self.key = http, folder, free_port(), "none"
        self.env = {**QUIET, "PATH": os.environ["PATH"], "HOME": folder, "UPSTREAM": f"{UPSTREAM}/v1"}

    def request(self, method, path, **body):
        headers = {"authorization": f"Bearer {self.key}"}
        return self.http.request(method, f"http://127.0.0.1:{self.port}{path}", headers=headers, **body)

    async def prepare(self):
        pass

    async def new_chat(self):
        return secrets.token_hex(16)

    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])


class Peer(Server):
    def environment(self):
        name = type(self).__name__.lower()
        environment, uv = TOOLS / f"peer-{name}", next(TOOLS.glob("uv-*/bin/uv"))
        if not (environment / "bin/uvicorn").exists():
            subprocess.run([uv, "venv", "-q", "--clear", "--python", sys.executable, environment], check=True)
            pins = ["--no-deps", "--compile-bytecode", "-r", HERE / f"peers/{name}.txt"]
            subprocess.run([uv, "pip", "install", "-q", "--python", environment, *pins], check=True)
        return environment

    def command(self):
        options = ["--app-dir", HERE / "peers", "--port", str(self.port), "--log-level", "warning"]
        return [self.environment() / "bin/uvicorn", f"{type(self).__name__.lower()}_app:app", *options]


class LangGraph(Peer):
    def send(self, chat, text):
        return self.request("POST", f"/chat/{chat}", json={"text": text})


class Agno(Peer):
    def send(self, chat, text):
        return self.request("POST", "/agents/chat/runs", data={"message": text, "session_id": chat, "stream": "true"})


class Stateless(Server):
    path, model = "/v1/chat/completions", "fake"

    async def new_chat(self):
        return None

    def send(self, chat, text):
        said = {"input" if self.path.endswith("responses") else "messages": [{"role": "user", "content": text}]}
        return self.request("POST", self.path, json={"model": self.model, "stream": True, **said})


class LiteLLM(Stateless, Peer):
    def command(self):
        self.key = "sk-bench"
        self.env |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOG": "ERROR"}
        options = ["--config", HERE / "peers/litellm.yaml", "--host", "127.0.0.1", "--port", str(self.port)]
        return [self.environment() / "bin/litellm", *options, "--telemetry", "False"]


class Parley(Server):
    def command(self):
        self.env |= {"PARLEY_TRUSTED_URLS": UPSTREAM, "PARLEY_TURNS_PER_MINUTE": "10000000", "PARLEY_DATA": "data"}
        self.env["PARLEY_OPENAI_URL"] = f"{UPSTREAM}/v1"
        return [PARLEY, "serve", "--port", str(self.port)]

    async def prepare(self):
        """Signs in as a new user, who has the scripted model."""
        add = [PARLEY, "user", "add", f"{secrets.token_hex(4)}@example.com"]
        self.key = (
            await asyncio.to_thread(subprocess.check_output, add, cwd=self.folder, env=self.env, text=True)
        ).strip()
        await self.call("PUT", "/api/providers/openai_compatible", {"base_url": f"{UPSTREAM}/v1", "models": ["fake"]})

    async def connect_openai(self):
        await self.call("PUT", "/api/providers/openai", {"api_key": "none"})

    async def call(self, method, path, body=None):
        async with self.request(method, path, json=body) as response:
            return await response.json()

    async def new_chat(self):
        return (await self.call("POST", "/api/chats", {}))["id"]

    def send(self, chat, text):
        message = {"text": text, "client_turn_id": secrets.token_hex(8)}
        return self.request("POST", f"/api/chats/{chat}/messages/stream", json=message)


class Gateway(Stateless, Parley):
    async def prepare(self):
        await super().prepare()
        await self.connect_openai()


@asynccontextmanager
async def running(kind):
    with tempfile.TemporaryDirectory() as folder:
        async with aiohttp.ClientSession(raise_for_status=True, connector=aiohttp.TCPConnector(limit=0)) as http:
            server = kind(http, folder)
            command, started = server.command(), now()
            server.process = psutil.Popen(command, cwd=folder, env=server.env, stdout=subprocess.DEVNULL)
            try:
                while not await _answers(server):
                    assert server.process.poll() is None, f"{kind.__name__} did not start"
                    await asyncio.sleep(0.01)
                server.start_seconds = now() - started
                await server.prepare()
                yield server
            finally:
                server.process.kill()
                server.process.wait()


async def _answers(server):
    with suppress(aiohttp.ClientConnectionError):
        async with server.request("GET", "/healthz", raise_for_status=False):
            return True
    return False


async def turn(server, chat, words=200, pace=0, script="", before=""):
    """Seconds to the first word and to the end. Every word must arrive."""
    tag, received, first, started = secrets.token_hex(2), bytearray(), None, now()
    async with server.send(chat, f"{before} tag={tag} words={words} pace={pace} {script}") as response:
        async for data in response.content.iter_any():
            received += data
            if first is None and f"{tag}x000".encode() in received:
                first = now() - started
    assert len(set(re.findall(tag.encode() + rb"x\d{3}", received))) == words, bytes(received[-400:])
    assert b"tool_call_failed" not in received, bytes(received)
    return first, now() - started


async def load(server, clients, seconds, **shape):
    """Each client starts a chat and takes one turn in it, over and over."""

    async def client():
        while now() - started < seconds:
            firsts.append((await turn(server, await server.new_chat(), **shape))[0])

    firsts, cpu_before, started = [], server.cpu_seconds(), now()
    await asyncio.gather(*(client() for _ in range(clients)))
    return {
        "turns a second": len(firsts) / (now() - started),
        "CPU ms": (server.cpu_seconds() - cpu_before) / len(firsts) * 1000,
        "first token ms": statistics.median(firsts) * 1000,
    }


def run(benchmark):
    upstream = subprocess.Popen([sys.executable, HERE / "upstream.py", str(UPSTREAM_PORT)])
    try:
        uvloop.run(benchmark())
    finally:
        upstream.kill()
