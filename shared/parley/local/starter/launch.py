"""Offers the starter model. It has a process of its own, so nothing that goes wrong there can stop Parley."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from parley.app.services import Services
from parley.core.ids import new_token
from parley.local.starter import CONTEXT_LENGTH, NAME
from parley.providers.catalog import ModelCard
from parley.providers.connections import STARTER, Connection

_WARNING = "It is too small to call tools, or to be trusted on facts."


@asynccontextmanager
async def starter_model(services: Services) -> AsyncIterator[None]:
    users = await services.users.everyone()
    if all([await services.providers.connections(user.id) for user in users if not user.disabled]):
        yield
        return
    command = [sys.executable, "-P", "-m", "parley.local.starter.server"]
    process = await asyncio.create_subprocess_exec(
        *command, stdin=asyncio.subprocess.PIPE, stdout=asyncio.subprocess.PIPE
    )
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        key = new_token(24)
        process.stdin.write(f"{key}\n".encode())
        if address := (await process.stdout.readline()).decode().strip():
            description = f"Runs on this machine, for trying Parley. {_WARNING}"
            card = ModelCard(id=NAME, description=description, context_length=CONTEXT_LENGTH, tool_calling=False)
            services.providers.ambient.starter = Connection.to_server(STARTER, f"{address}/v1", [card], "starter", key)
            print(f"Until you add a provider, the starter model answers: {NAME}. {_WARNING}", file=sys.stderr)
        else:
            print("Starting without the starter model. Add a provider to get replies.", file=sys.stderr)
        yield
    finally:
        process.stdin.close()
