"""What is particular to the local backend, and the store above it."""

import asyncio
import sqlite3
import stat

import pytest

from parley.agents.models import AgentRecord
from parley.backends.due import Due
from parley.backends.local import DATABASE, open_local
from parley.backends.store import DISCARD_BLOB, Store
from parley.backends.store_format import FORMAT, StoreFormat, check_format
from parley.backends.sweeper import Sweeper
from parley.backends.table import ABSENT, Conflict, Item, Key, Put
from parley.core import clock
from parley.core.errors import SetupError, Unavailable

pytestmark = pytest.mark.anyio


@pytest.fixture
async def backend(tmp_path):
    opened = open_local(tmp_path / "data")
    yield opened
    await opened.table.close()


@pytest.fixture
def store(backend):
    return Store(backend.table, backend.blobs)


def put(name, **fields):
    return [Put(Item(Key("p", name), "1", **fields), ABSENT)]


async def test_the_data_is_private_to_its_user(backend, tmp_path):
    await backend.table.commit(put("a"))
    paths = [tmp_path / "data", *(tmp_path / "data").iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


async def test_another_process_holding_the_lock_delays_writes_and_nothing_else(backend, tmp_path):
    rival = sqlite3.connect(tmp_path / "data" / DATABASE, isolation_level=None)
    rival.execute("BEGIN IMMEDIATE")
    commit = asyncio.create_task(backend.table.commit(put("a")))
    await asyncio.sleep(0.05)
    assert (commit.done(), await backend.table.get(Key("p", "a"))) == (False, None)
    rival.close()
    await commit
    assert await backend.table.get(Key("p", "a"))


async def test_a_full_disk_is_named_and_loses_nothing(backend):
    await backend.table.commit(put("a"))
    backend.table._writer.execute("PRAGMA max_page_count = 1")
    with pytest.raises(Unavailable, match="disk is full"):
        await backend.table.commit(put("b", body=b"x" * 300_000))
    assert [item is not None for item in await backend.table.get_many([Key("p", "a"), Key("p", "b")])] == [True, False]


async def test_expired_items_are_removed(backend):
    await backend.table.commit(put("old", expires_at=1) + put("new", expires_at=4_000_000_000))
    await backend.table.remove_expired()
    assert [item.key.sort for item in await backend.table.query("p", "a", "z", limit=9)] == ["new"]


async def test_a_blobs_name_cannot_leave_the_folder(backend, tmp_path):
    await backend.blobs.put("../../escaped", b"x")
    assert all("blobs" in path.parts for path in tmp_path.rglob("*escaped"))


async def test_a_newer_store_is_refused(store):
    await store.commit(StoreFormat(number=FORMAT + 1))
    with pytest.raises(SetupError, match="Upgrade"):
        await check_format(store)


async def test_a_large_record_leaves_no_blob_behind_when_it_is_replaced_or_refused(backend, store, tmp_path, pass_time):
    agent = AgentRecord(id="a", owner="me", name="a", instructions="😀" * 200_000)
    twin = agent.model_copy()
    await store.commit(agent)
    with pytest.raises(Conflict):
        await store.commit(twin)
    assert await store.get(AgentRecord, agent.table_key()) == agent
    agent.instructions = "short"
    await store.commit(agent)
    pass_time(600)
    await Sweeper(backend, store, {DISCARD_BLOB: store.discard_blob}).sweep()
    assert [path for path in (tmp_path / "data" / "blobs").rglob("*") if path.is_file()] == []


async def test_the_sweeper_does_what_is_due_and_keeps_what_failed(backend, store, pass_time):
    handled = []

    async def handle(due):
        handled.append(due.target)
        if handled.count("flaky") == 1 and due.target == "flaky":
            raise RuntimeError

    sweeper, many = Sweeper(backend, store, {"chore": handle}), [str(n) for n in range(600)]
    for target, seconds in [*((target, 0) for target in many), ("flaky", 0), ("later", 50)]:
        await store.commit(Due(kind="chore", owner="me", target=target, at=clock.after(seconds)))
    await sweeper.sweep()
    assert sorted(handled) == sorted([*many, "flaky"])
    pass_time(60)
    await sweeper.sweep()
    await sweeper.sweep()
    assert sorted(handled[601:]) == ["flaky", "later"]


async def test_a_timer_fires_once_unless_it_is_cleared(backend):
    for name, seconds in (("cleared", 0), ("moved", 0), ("moved", 0.03), ("last", 0.06)):
        await backend.timers.set(name, clock.after(seconds))
    await backend.timers.clear("cleared")
    assert [await backend.timers.fired.get() for _ in range(2)] == ["moved", "last"]
