"""The same seeded operations give the same answers on SQLite and on DynamoDB, whatever DynamoDB's weather."""

import random
from dataclasses import replace

import pytest
from botocore.exceptions import ReadTimeoutError

from parley.backends.local import open_local
from parley.backends.table import ABSENT, ANY, LAST, Add, Check, Conflict, Delete, Item, Key, Put
from parley.core.errors import Unavailable
from tests.support.aws.weather import refusal

pytestmark = pytest.mark.anyio
SORTS = [" ", "A", "a", "a#1", "a#2", "é", "😀"]
KEYS = [Key(partition, sort) for partition in "pq" for sort in SORTS]
COUNTERS = [Key("counters", name) for name in "xy"]


@pytest.fixture
def dynamo(cloud):
    return cloud.backend("ApiFunction").table


@pytest.fixture
async def sqlite(tmp_path):
    table = open_local(tmp_path).table
    yield table
    await table.close()


async def some_write(chance, key, table):
    expiry = chance.choice([None, 4_000_000_000])
    if key in COUNTERS:
        amounts = {name: chance.randint(0, 9) for name in chance.sample(["calls", "cost"], chance.randint(1, 2))}
        return Add(key, amounts, chance.choice([None, 5, 60]), expiry)
    stored = await table.get(key)
    expect = chance.choice([stored and stored.version] * 5 + [ABSENT, ANY, "stale"])
    index = chance.choice([None, Key("index", f"{chance.choice(SORTS)}{key}")])
    item = Item(key, chance.randbytes(8).hex(), chance.choice([b"", b"{}", "é\0😀".encode()]), index, expiry)
    return chance.choice([Put(item, expect)] * 3 + [Delete(key, expect), Check(key, expect)])


async def some_operation(chance, table):
    keys = chance.sample(KEYS + COUNTERS, chance.choice([1, 1, 2, 5]))
    bounds = chance.choice(SORTS[:4]), chance.choice([*SORTS, LAST, LAST])
    page = {"limit": chance.randint(1, 9), "descending": chance.random() < 0.5}
    commit = ("commit", [[await some_write(chance, key, table) for key in keys]], {})
    reads = [("get", keys[:1], {}), ("get_many", [keys * 2], {}), ("query", ["p", *bounds], page)]
    return chance.choice([commit] * 4 + [*reads, ("query_index", ["index", *bounds], page)])


async def answer(table, name, arguments, options):
    def comparable(found):  # Each adapter makes up a counter's version.
        return replace(found, version="") if isinstance(found, Item) and found.counters else found

    try:
        found = await getattr(table, name)(*arguments, **options)
    except Conflict as conflict:
        return conflict.keys
    return [comparable(each) for each in found] if isinstance(found, list) else comparable(found)


@pytest.mark.parametrize("seed", range(3))
async def test_both_tables_answer_alike(cloud, dynamo, sqlite, seed):
    chance = random.Random(seed)
    cloud.weather.storm(seed)
    for _ in range(200):
        operation = await some_operation(chance, sqlite)
        assert await answer(dynamo, *operation) == await answer(sqlite, *operation), operation
    everything = ("get_many", [KEYS + COUNTERS], {})
    assert await answer(dynamo, *everything) == await answer(sqlite, *everything)
    assert len(cloud.weather.seen) == 5, "every kind of fault was met"


async def test_a_lost_reply_is_not_called_a_conflict_when_nobody_can_know(cloud, dynamo):
    def land_and_be_replaced(send):
        send()
        stored = cloud.items()[0] | {"version": {"S": "rival"}}
        cloud.admin("dynamodb").put_item(TableName=cloud.resources.table, Item=stored)
        raise ReadTimeoutError(endpoint_url="injected")

    cloud.weather.script.append(land_and_be_replaced)
    with pytest.raises(Unavailable, match="whether"):
        await dynamo.commit([Put(Item(KEYS[0], "mine"), ABSENT)])


async def test_a_throttle_that_does_not_pass_is_named(cloud, dynamo, monkeypatch):
    def throttle(_):
        raise refusal("ThrottlingException")

    monkeypatch.setattr("parley.backends.aws.table.jitter", lambda: 0)
    cloud.weather.script.extend([throttle] * 99)
    with pytest.raises(Unavailable, match="ThrottlingException"):
        await dynamo.commit([Delete(KEYS[0])])


async def test_one_write_is_not_sent_as_a_transaction(cloud, dynamo):
    await dynamo.commit([Put(Item(KEYS[0], "1"), ABSENT)])
    await dynamo.commit([Delete(KEYS[0], "1")])
    assert [call.operation for call in cloud.calls] == ["PutItem", "DeleteItem"]
