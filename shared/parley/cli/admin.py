"""Commands that work on the store itself, so they need no token and no running server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from pydantic import ValidationError

from parley.accounts.api_keys import ApiKeys, NewApiKey
from parley.accounts.users import NewUser, Users
from parley.backends.local import DATABASE, open_local
from parley.backends.store import Store
from parley.backends.store_format import check_format
from parley.core.errors import InvalidRequest, NotFound, SetupError, WrongState
from parley.runs.models import Run
from parley.runs.store import Runs

OpenStore = AbstractAsyncContextManager[Store]


@asynccontextmanager
async def local_store(data: Path, *, create: bool = False) -> AsyncIterator[Store]:
    if not (create or await asyncio.to_thread((data / DATABASE).exists)):
        raise SetupError(f"{data} holds no Parley data. Name the server's folder with --data.")
    backend = open_local(data)
    try:
        store = Store(backend.table, backend.blobs)
        await check_format(store)
        yield store
    finally:
        await backend.table.close()


def add_user(opening: OpenStore, email: str, name: str | None, operator: bool) -> str:
    try:
        new = NewUser(email=email, name=name, operator=operator)
    except ValidationError as invalid:
        field = invalid.errors()[0]["loc"][0]
        problem = f"{email!r} is not an email address." if field == "email" else "Give a name of 1 to 200 characters."
        raise InvalidRequest(problem) from None

    async def add() -> str:
        async with opening as store:
            user, _ = await Users(store).add(new)
            if user.disabled:
                raise WrongState(f"{user.email} is disabled, so no key would work. An operator can enable them.")
            return (await ApiKeys(store).issue(user.id, NewApiKey(name="Command line", scope="admin"))).key

    return asyncio.run(add())


def find_run(opening: OpenStore, run_id: str) -> Run:
    """Any user's run. It holds ids and counts, and none of their text."""

    async def find() -> Run:
        async with opening as store:
            for user in await Users(store).everyone():
                if run := await Runs(store).find(user.id, run_id):
                    return run
        raise NotFound("run", run_id)

    return asyncio.run(find())
