"""Counts a turn's round trips and DynamoDB units from its calls, by DynamoDB's published rules."""

import math
from collections import Counter

from parley.backends.aws.items import decode_key

_INDEX_ENTRY_UNITS = 1


def round_trips(calls):
    """The longest chain of calls of which each began after the one before had ended."""
    count, free_at = 0, -math.inf
    for call in sorted(calls, key=lambda call: call.ended):
        if call.began >= free_at:
            count, free_at = count + 1, call.ended
    return count


def size_of(item):
    return sum(len(name) + len(next(iter(value.values())).encode()) for name, value in item.items())


def write_units(calls, items_before):
    """A unit for each KB of an item, before or after, twice in a transaction. And one for each index entry."""
    stored, units = {decode_key(item): item for item in items_before}, Counter()
    for call in calls:
        if call.operation == "TransactWriteItems":
            actions, factor = [action for each in call.given["TransactItems"] for action in each.values()], 2
        else:
            actions, factor = [call.given] * (call.operation in ("PutItem", "DeleteItem")), 1
        for action in actions:
            key = decode_key(action.get("Item") or action["Key"])
            before, after = stored.get(key, {}), action.get("Item", {})
            stored[key] = after
            units["table"] += factor * max(1, math.ceil(max(size_of(before), size_of(after)) / 1024))
            if before.get("index_sk") != after.get("index_sk"):
                units["index"] += _INDEX_ENTRY_UNITS * (("index_sk" in before) + ("index_sk" in after))
    return units


def read_units(calls):
    """A unit for each 4 KB that a query reads, and for each item that is asked for by its key. All are consistent."""
    units = 0
    for call in calls:
        if call.operation == "BatchGetItem":
            units += sum(len(wanted["Keys"]) for wanted in call.given["RequestItems"].values())
        elif call.operation in ("GetItem", "Query"):
            units += max(1, math.ceil(sum(map(size_of, call.reply.get("Items", []))) / 4096))
    return units
