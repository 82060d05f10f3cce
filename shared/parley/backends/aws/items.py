"""Items and writes, in DynamoDB's terms."""

from parley.backends.table import ABSENT, ANY, Add, Check, Delete, Expected, Item, Key, Put, Write
from parley.core.ids import new_token
from parley.core.schemas import Json

_COUNTER = "n_"
"""Starts a counter's name. `ADD` cannot create a map, so each counter is an attribute of its own."""


def encode_key(key: Key) -> Json:
    return {"pk": {"S": key.partition}, "sk": {"S": key.sort}}


def decode_key(stored: Json) -> Key:
    return Key(stored["pk"]["S"], stored["sk"]["S"])


def encode_item(item: Item) -> Json:
    stored = encode_key(item.key) | {"version": {"S": item.version}, "body": {"S": item.body.decode()}}
    if item.index:
        stored |= {"index_pk": {"S": item.index.partition}, "index_sk": {"S": item.index.sort}}
    if item.expires_at is not None:
        stored["expires_at"] = {"N": str(item.expires_at)}
    return stored | {_COUNTER + name: {"N": str(count)} for name, count in item.counters.items()}


def decode_item(stored: Json) -> Item:
    return Item(
        key=decode_key(stored),
        version=stored["version"]["S"],
        body=stored["body"]["S"].encode() if "body" in stored else b"",
        index=Key(stored["index_pk"]["S"], stored["index_sk"]["S"]) if "index_pk" in stored else None,
        expires_at=int(stored["expires_at"]["N"]) if "expires_at" in stored else None,
        counters={name.removeprefix(_COUNTER): int(v["N"]) for name, v in stored.items() if name.startswith(_COUNTER)},
    )


def encode_write(write: Write) -> tuple[str, Json]:
    """The kind of action, as a transaction names it, and its parameters."""
    match write:
        case Put():
            return "Put", {"Item": encode_item(write.item), **_condition(write.expect)}
        case Delete():
            return "Delete", {"Key": encode_key(write.key), **_condition(write.expect)}
        case Check():
            always = {"ConditionExpression": "attribute_exists(pk) OR attribute_not_exists(pk)"}
            return "ConditionCheck", {"Key": encode_key(write.key), **(_condition(write.expect) or always)}
        case Add():
            return "Update", {"Key": encode_key(write.key), **_addition(write)}


def _condition(expect: Expected) -> Json:
    if expect == ANY:
        return {}
    if expect is ABSENT:
        return {"ConditionExpression": "attribute_not_exists(pk)"}
    return {"ConditionExpression": "version = :expected", "ExpressionAttributeValues": {":expected": {"S": expect}}}


def _addition(add: Add) -> Json:
    names, values, sums, caps = {}, {":version": {"S": new_token(8)}}, [], []
    for n, (name, amount) in enumerate(add.amounts.items()):
        names[f"#c{n}"], values[f":a{n}"] = _COUNTER + name, {"N": str(amount)}
        sums.append(f"#c{n} :a{n}")
        if add.at_most is not None:
            values[f":room{n}"] = {"N": str(add.at_most - amount)}
            fits_from_zero = f" OR attribute_not_exists(#c{n})" * (amount <= add.at_most)
            caps.append(f"(#c{n} <= :room{n}{fits_from_zero})")
    if add.expires_at is not None:
        values[":expires"] = {"N": str(add.expires_at)}
    expiry = " REMOVE expires_at" if add.expires_at is None else ", expires_at = :expires"
    return {
        "UpdateExpression": f"ADD {', '.join(sums)} SET version = :version{expiry}",
        "ExpressionAttributeNames": names,
        "ExpressionAttributeValues": values,
        **({"ConditionExpression": " AND ".join(caps)} if caps else {}),
    }
