"""The installed `parley` command, in processes of its own."""

import os
import subprocess
import sys
from pathlib import Path

import httpx

from parley.local.contact import read_contact
from tests.support.client import User
from tests.support.loopback import eventually, free_port

PARLEY = str(Path(sys.executable).with_name("parley"))


class ServerProcess:
    def __init__(self, folder, provider):
        self.data, self.log, self._provider, self._process = folder / "data", folder / "server.log", provider, None
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            **os.environ,
            **{f"PARLEY_{vendor}_URL": provider.url for vendor in ("OPENAI", "XAI", "NVIDIA")},
            "PARLEY_DATA": str(self.data),
            "PARLEY_LEASE_SECONDS": "3",
            "PARLEY_TRUSTED_URLS": provider.url,
        }

    def start(self, *options, seconds=60, **env):
        with self.log.open("a") as log:
            command = [PARLEY, "serve", "--port", str(self.port), *options]
            self._process = subprocess.Popen(command, env=self.env | env, stdout=log, stderr=log)
        eventually(self._is_ready, seconds)
        return self

    def start_with_model(self):
        return self.start("--model-url", self._provider.url, "--model", "fake")

    def terminate(self):
        self._process.terminate()
        self._process.wait(30)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    @property
    def pid(self):
        return self._process.pid

    @property
    def owner(self):
        return User(self.url, read_contact(self.data).key, self._provider)

    def add_user(self, email):
        return User(self.url, self.parley("user", "add", email).stdout.strip(), self._provider)

    def parley(self, *arguments, stdin="", **env):
        return subprocess.run([PARLEY, *arguments], env=self.env | env, input=stdin, capture_output=True, text=True)

    def _is_ready(self):
        assert self._process.poll() is None, self.log.read_text()
        try:
            return httpx.get(f"{self.url}/healthz", trust_env=False, verify=False).is_success
        except httpx.TransportError:
            return False
