"""A whole Parley on a thread of the test's process, serving real HTTP on loopback."""

import asyncio
import os
import socket
import sqlite3
import threading
import uuid
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from parley.accounts.api_keys import NewApiKey
from parley.accounts.users import NewUser
from parley.app.services import Services
from parley.backends.local import DATABASE, open_local
from parley.core.settings import Settings
from parley.local.server import LocalServer
from tests.support.client import User


class Deployment:
    """What tests use on either backend. Each also has `url`, `services`, `call`, `sweep`, `stored` and `stop`."""

    def __init__(self, provider, *, trusted_urls=(), **settings):
        self._provider = provider
        defaults = {"trusted_urls": [provider.url, *trusted_urls], "turns_per_minute": 100_000}
        self.settings = Settings.load(**defaults | settings)

    def add_user(self, email=None, operator=False):
        new = NewUser(email=email or f"{uuid.uuid4().hex[:8]}@example.com", operator=operator)
        account, _ = self.call(self.services.users.add(new))
        issued = self.call(self.services.api_keys.issue(account.id, NewApiKey(name="test", scope="admin")))
        user = self.bearing(issued.key)
        user.id = account.id
        return user

    def bearing(self, token):
        return User(self.url, token, self._provider)

    def holds(self, text):
        return any(text in name or text in body for name, body in self.stored().items())


class LocalDeployment(Deployment):
    def __init__(self, data, provider, *, wrap_table=None, resolver=None, **settings):
        super().__init__(provider, **settings)
        self.data = data
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        backend = open_local(data)
        if wrap_table:
            backend = replace(backend, table=wrap_table(backend.table))
        self.services = Services(self.settings, backend, resolver=resolver)
        ready = threading.Event()
        self._server = LocalServer(self.services, backend, ready.set)
        self._loop = asyncio.new_event_loop()
        serving = self._server.serve([listener])
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=(serving,), daemon=True)
        self._thread.start()
        assert ready.wait(20)

    def stop(self):
        """As SIGTERM does."""
        self._server.should_exit = True
        self._thread.join()
        self._loop.close()

    def call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)

    def sweep(self):
        self.call(self.services.sweeper.sweep())

    def stored(self):
        """Every item and blob, as text by name."""
        with closing(sqlite3.connect(self.data / DATABASE)) as database:
            items = {f"{pk} {sk}": body.decode() for pk, sk, body in database.execute("SELECT pk, sk, body FROM items")}
        for folder, _, names in os.walk(self.data / "blobs"):
            for path in (Path(folder, name) for name in names):
                with suppress(FileNotFoundError):  # Parley may be deleting it.
                    items[str(path.relative_to(self.data))] = path.read_text("latin-1")
        return items
