"""The contract that every backend's adapters keep."""

import asyncio

import pytest

from parley.backends.local import open_local
from parley.backends.ports import BlobMissing, KeyMismatch
from parley.backends.table import ABSENT, ANY, LAST, Add, Check, Conflict, Delete, Item, Key, Put

pytestmark = pytest.mark.anyio
A, B = Key("p", "a"), Key("p", "b")


@pytest.fixture(params=["local", "aws", "aws in a storm"])
async def backend(request, tmp_path):
    if request.param == "local":
        opened = open_local(tmp_path)
        yield opened
        await opened.table.close()
        return
    cloud = request.getfixturevalue("cloud")
    if request.param == "aws in a storm":
        cloud.weather.storm(request.node.name)
    yield cloud.backend("ApiFunction")


@pytest.fixture
def table(backend):
    return backend.table


def put(key, version="1", expect=ABSENT, **fields):
    return Put(Item(key, version, **{"body": b"{}"} | fields), expect)


async def test_an_item_comes_back_as_it_was_put(table):
    write = put(A, body="é😀".encode(), index=Key("i", "1"), expires_at=4_000_000_000)
    await table.commit([write])
    assert await table.get(A) == write.item
    assert await table.get_many([B, A, A]) == [None, write.item, write.item]
    assert await table.get_many([]) == []


@pytest.mark.parametrize(
    "stale", [put(A, "2"), put(A, "2", expect="0"), Check(A, "0"), Check(A, ABSENT), Delete(A, "0")]
)
async def test_one_failed_condition_stops_the_whole_commit(table, stale):
    await table.commit([put(A)])
    with pytest.raises(Conflict) as conflict:
        await table.commit([put(B), stale])
    assert (conflict.value.keys, await table.get(B), (await table.get(A)).version) == ({A}, None, "1")


async def test_writes_whose_conditions_hold_go_through(table):
    await table.commit([put(A), Check(B, ABSENT)])
    await table.commit([put(A, "2", expect="1"), put(B, expect=ANY)])
    await table.commit([Delete(A, "2"), Check(B, "1"), Delete(Key("p", "never there"))])
    assert [item.key for item in await table.query("p", " ", LAST, limit=9)] == [B]


async def test_of_racing_writers_one_wins(table):
    outcomes = await asyncio.gather(*(table.commit([put(A, str(n))]) for n in range(10)), return_exceptions=True)
    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["Conflict"] * 9 + ["NoneType"]
    assert (await table.get(A)).version == str(outcomes.index(None))


async def test_counters_add_up_to_their_cap(table):
    adds = (table.commit([Add(A, {"n": 2}, at_most=9)]) for _ in range(6))
    assert (await asyncio.gather(*adds, return_exceptions=True)).count(None) == 4
    await table.commit([Add(A, {"m": 1})])
    assert (await table.get(A)).counters == {"n": 8, "m": 1}


async def test_ranges_are_inclusive_and_in_byte_order(table):
    sorts = ["A", "a", "a#1", "é", "\uffff", "😀"]
    await table.commit([put(Key("p", sort), index=Key("i", sort)) for sort in sorts] + [put(Key("q", "b"))])
    assert [item.key.sort for item in await table.query("p", "a", "😀", limit=9)] == sorts[1:]
    assert [item.key.sort for item in await table.query("p", "A", "é", limit=2, descending=True)] == ["é", "a#1"]
    assert await table.query_index("i", "a", "a" + LAST, limit=9) == [("a", A), ("a#1", Key("p", "a#1"))]
    await table.commit([put(A, "2", expect="1")])
    assert await table.query_index("i", "a", "a", limit=9) == []


async def test_keys_and_bounds_that_no_item_could_have_are_not_errors(table):
    longest, too_long = Key("p", "b" * 1024), Key("p", "b" * 1025)
    await table.commit([put(A), put(longest)])
    assert (await table.get(too_long), await table.get_many([too_long, Key("", "a")])) == (None, [None, None])
    assert await table.query("p", "b", "a", limit=9) == await table.query("p", too_long.sort, LAST, limit=9) == []
    assert [item.key for item in await table.query("p", "", too_long.sort, limit=9)] == [A, longest]


async def test_more_keys_than_one_batch_holds_are_all_read(table):
    keys = [Key("p", str(n)) for n in range(120)]
    await table.commit([put(key) for key in keys[90:]])
    assert [item and item.key for item in await table.get_many(keys)] == [None] * 90 + keys[90:]


async def test_a_range_of_several_megabytes_is_read_to_the_end(table):
    keys = [Key("p", str(n)) for n in range(8)]
    for key in keys:
        await table.commit([put(key, body=b"x" * 300_000)])
    assert [item.key for item in await table.query("p", "0", "9", limit=9)] == keys


@pytest.mark.parametrize(
    "writes",
    [
        [put(A, body="😀".encode() * 103_000)],
        [put(Key("p", str(n))) for n in range(101)],
        [put(Key("p", str(n)), body=b"x" * 390_000) for n in range(11)],
        [put(A), Check(A, ABSENT)],
        [put(Key("p", "é" * 513))],
        [put(Key("p", ""))],
    ],
    ids=["item", "count", "commit", "same item twice", "long key", "empty key"],
)
async def test_dynamodbs_limits_hold_on_every_backend(table, writes):
    with pytest.raises(ValueError, match=r"commit|key"):
        await table.commit(writes)


async def test_blobs_are_read_back_and_deleted_by_name_or_folder(backend):
    blobs, data = backend.blobs, bytes(range(256)) * 9000

    async def read(name):
        try:
            return b"".join([part async for part in blobs.get(name)])
        except BlobMissing:
            return None

    names = ["a#1/x", "a#1/y", "a#10/x", "b/x"]
    for name in names:
        await blobs.put(name, data)
    for _ in range(2):
        await blobs.delete_folder("a#1")
        await blobs.delete("b/x")
    assert [await read(name) for name in names] == [None, None, data, None]


@pytest.mark.parametrize("other", [{"owner": "other", "purpose": "a"}, {"owner": "me", "purpose": "b"}])
async def test_a_data_key_opens_only_for_its_owner_and_purpose(backend, other):
    wrapped = await backend.keys.wrap(b"k" * 32, owner="me", purpose="a")
    assert (b"k" * 32 in wrapped, await backend.keys.unwrap(wrapped, owner="me", purpose="a")) == (False, b"k" * 32)
    with pytest.raises(KeyMismatch):
        await backend.keys.unwrap(wrapped, **other)
