"""Serves the API and runs the worker, in one process."""

import asyncio
import gc
import logging
import socket
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import uvicorn

from parley.app.api import create_app
from parley.app.services import Services
from parley.backends.local import LocalBackend, open_local
from parley.backends.store_format import check_format
from parley.core.errors import SetupError
from parley.core.settings import Settings
from parley.core.telemetry import logger
from parley.local.owner import leave_contact, set_up_owner, sign_in_link
from parley.local.starter.launch import starter_model
from parley.local.worker import Worker

_GREETING = """
Parley is running. Its data is in {data}

  Sign in:  {link}
  Or chat:  {chat_command}
"""


@dataclass(frozen=True)
class ServeOptions:
    data: Path
    host: str = "127.0.0.1"
    port: int = 8000
    model_url: str | None = None
    models: list[str] = field(default_factory=list)
    starter_model: bool = False
    chat_command: str = "parley chat"


class LocalServer(uvicorn.Server):
    def __init__(self, services: Services, backend: LocalBackend, on_ready: Callable[[], None] = lambda: None) -> None:
        config = uvicorn.Config(
            create_app(services),
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)
        self._services, self._worker, self._on_ready = services, Worker(services, backend), on_ready
        self._backend = backend

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._worker.start()
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Runs are put in order first: uvicorn waits for open streams, and those wait for their runs."""
        for server in self.servers:
            server.close()
        await self._worker.stop()
        await self._services.engine.stop()
        await super().shutdown(sockets)
        await self._services.outbound.close()
        await self._backend.table.close()


def serve(options: ServeOptions) -> None:
    _log_to_stderr()
    settings = Settings.load()
    if options.model_url:
        settings = Settings.load(trusted_urls=[*settings.trusted_urls, options.model_url])
    loop_factory = uvicorn.Config("", log_config=None).get_loop_factory()
    with _listen(options.host, options.port) as listener, asyncio.Runner(loop_factory=loop_factory) as runner:
        runner.run(_serve(options, settings, listener))


async def _serve(options: ServeOptions, settings: Settings, listener: socket.socket) -> None:
    backend, url = open_local(options.data), _url_of(listener)
    services = Services(settings, backend)
    await check_format(services.store)
    owner = await set_up_owner(services, options.model_url, options.models)
    await leave_contact(services, options.data, owner, url)
    link = await sign_in_link(services, owner, url)
    greeting = _GREETING.format(data=options.data, link=link, chat_command=options.chat_command)
    server = LocalServer(services, backend, lambda: print(greeting, flush=True))
    async with starter_model(services) if options.starter_model else nullcontext():
        gc.freeze()  # What exists now lives as long as the process, so the collector need not revisit it.
        await server.serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    """The port is taken first, so that a second server fails before it touches the first one's data."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise SetupError(f"Cannot listen on {host}, port {port}: {error}. Choose another with --port.") from error


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _FieldsFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        fields = getattr(record, "fields", {})
        return " ".join([super().formatMessage(record), *(f"{k}={v}" for k, v in fields.items() if v is not None)])


def _log_to_stderr() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_FieldsFormatter("%(asctime)s %(levelname)s %(message)s"))
    logger.addHandler(handler)
    logger.setLevel(logging.WARNING)
