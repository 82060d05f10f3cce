"""The table port on DynamoDB."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import Any

from parley.backends.aws.clients import AwsFailure, Clients
from parley.backends.aws.items import decode_item, decode_key, encode_key, encode_write
from parley.backends.table import MAX_SORT_BYTES, Conflict, Delete, Item, Key, Put, Write, check_limits, is_storable
from parley.core.errors import Unavailable
from parley.core.ids import jitter, new_token
from parley.core.schemas import Json

INDEX = "ordered"
_BATCH_KEYS = 100
_WAITS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
_CONDITION_FAILED = "ConditionalCheckFailed"
_PASSING = {
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "ThrottlingException",
    "TransactionConflictException",
    "TransactionInProgressException",
    # As a cancelled transaction words them:
    "ProvisionedThroughputExceeded",
    "ThrottlingError",
    "TransactionConflict",
}


class DynamoTable:
    def __init__(self, clients: Clients, name: str) -> None:
        self._clients, self._name = clients, name

    async def get(self, key: Key) -> Item | None:
        if not is_storable(key):
            return None
        reply = await self._call("get_item", TableName=self._name, Key=encode_key(key), ConsistentRead=True)
        return decode_item(reply["Item"]) if "Item" in reply else None

    async def get_many(self, keys: Sequence[Key]) -> list[Item | None]:
        wanted = [encode_key(key) for key in dict.fromkeys(keys) if is_storable(key)]
        batches = (self._get_batch(wanted[n : n + _BATCH_KEYS]) for n in range(0, len(wanted), _BATCH_KEYS))
        found = {item.key: item for batch in await asyncio.gather(*batches) for item in batch}
        return [found.get(key) for key in keys]

    async def query(self, partition: str, low: str, high: str, *, limit: int, descending: bool = False) -> list[Item]:
        found = self._range("", partition, low, high, limit, ScanIndexForward=not descending, ConsistentRead=True)
        return [decode_item(stored) async for stored in found]

    async def query_index(
        self, partition: str, low: str, high: str, *, limit: int, descending: bool = False
    ) -> list[tuple[str, Key]]:
        found = self._range("index_", partition, low, high, limit, ScanIndexForward=not descending, IndexName=INDEX)
        return [(stored["index_sk"]["S"], decode_key(stored)) async for stored in found]

    async def commit(self, writes: Sequence[Write]) -> None:
        check_limits(writes)
        match writes:
            case [Put() | Delete() as write]:
                await self._write_alone(write)
            case _:  # Also a lone `Add`: only a transaction's token keeps a retry from counting twice.
                await self._transact(writes)

    async def _write_alone(self, write: Put | Delete) -> None:
        """Half the price of a transaction."""
        kind, action = encode_write(write)
        action |= {"TableName": self._name, "ReturnValuesOnConditionCheckFailure": "ALL_OLD"}
        attempts: list[AwsFailure] = []
        try:
            await self._call(f"{kind.lower()}_item", attempts, **action)
        except AwsFailure as failure:
            if failure.reason != f"{_CONDITION_FAILED}Exception":
                raise
            if not any(attempt.may_have_landed for attempt in attempts):
                raise Conflict([write.key]) from None
            # A reply was lost, so what stands in the way may be this very write.
            stored = failure.reply.get("Item", {}).get("version", {}).get("S")
            if stored != (write.item.version if isinstance(write, Put) else None):
                raise Unavailable("The store did not say whether a change was saved. Try again.") from None

    async def _transact(self, writes: Sequence[Write]) -> None:
        actions = [{kind: {"TableName": self._name, **action}} for kind, action in map(encode_write, writes)]
        try:
            await self._call("transact_write_items", TransactItems=actions, ClientRequestToken=new_token(16))
        except AwsFailure as failure:
            reasons = _reasons(failure)
            if set(reasons) - {"None"} != {_CONDITION_FAILED}:
                raise
            raise Conflict([w.key for w, why in zip(writes, reasons, strict=True) if why != "None"]) from None

    async def _get_batch(self, keys: list[Json]) -> list[Item]:
        items: list[Item] = []
        wanted, waits = {self._name: {"Keys": keys, "ConsistentRead": True}}, iter(_WAITS)
        while True:
            reply = await self._call("batch_get_item", RequestItems=wanted)
            found = reply["Responses"].get(self._name, [])
            items += map(decode_item, found)
            if not (wanted := reply.get("UnprocessedKeys", {})):
                return items
            if not found:
                if (wait := next(waits, None)) is None:
                    raise Unavailable("The store is too busy. Try again.")
                await asyncio.sleep(wait * jitter())

    async def _range(
        self, prefix: str, partition: str, low: str, high: str, limit: int, **options: Any
    ) -> AsyncIterator[Json]:
        """DynamoDB refuses bounds that are crossed or longer than a key, and may end a page anywhere."""
        if low > high or not is_storable(Key(partition, "any")):
            return
        first, last = _clipped(low) or "\0", _clipped(high)
        options |= {
            "TableName": self._name,
            "KeyConditionExpression": f"{prefix}pk = :partition AND {prefix}sk BETWEEN :low AND :high",
            "ExpressionAttributeValues": {":partition": {"S": partition}, ":low": {"S": first}, ":high": {"S": last}},
        }
        while limit > 0:
            page = await self._call("query", Limit=limit, **options)
            for stored in page["Items"]:
                if stored[f"{prefix}sk"]["S"] >= low:
                    limit -= 1
                    yield stored
            if "LastEvaluatedKey" not in page:
                return
            options["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    async def _call(self, operation: str, attempts: list[AwsFailure] | None = None, **parameters: Any) -> Json:
        """Retries what may pass, which the SDK would not do for conflicts. Each such failure is put in `attempts`."""
        for wait in _WAITS:
            try:
                return await self._clients.call("dynamodb", operation, **parameters)
            except AwsFailure as failure:
                # An item that lost to a rival transaction was never tested, and a `Conflict` must name them all.
                if not failure.may_have_landed and _PASSING.isdisjoint([failure.reason, *_reasons(failure)]):
                    raise
                if attempts is not None:
                    attempts.append(failure)
            await asyncio.sleep(wait * jitter())
        return await self._clients.call("dynamodb", operation, **parameters)


def _reasons(failure: AwsFailure) -> list[str]:
    return [reason["Code"] for reason in failure.reply.get("CancellationReasons", [])]


def _clipped(bound: str) -> str:
    return bound.encode()[:MAX_SORT_BYTES].decode(errors="ignore")
