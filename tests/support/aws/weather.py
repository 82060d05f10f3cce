"""What DynamoDB does and moto never will: conflicts, throttles, lost replies, short pages and a lagging index."""

import random
from collections import Counter, deque

from botocore.exceptions import ClientError, ReadTimeoutError

_WRITES = ("PutItem", "DeleteItem", "TransactWriteItems")
_MOST_IN_A_ROW = 3


def refusal(code, status=400, **fields):
    return ClientError({"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}, **fields}, "Injected")


class Weather:
    """Calm until told otherwise. `script` holds functions of `call` that stand in for the next writes."""

    def __init__(self):
        self.seen, self.script = Counter(), deque()
        self._chance, self._in_a_row, self._stale_index, self._tokens = None, 0, None, {}

    def storm(self, seed):
        self._chance = random.Random(seed)

    def lag(self, items):
        """Answer from an index of these items, or with `None` from the true one."""
        self._stale_index = items and sorted((i for i in items if "index_pk" in i), key=lambda i: i["index_sk"]["S"])

    def pass_on(self, operation, given, send):
        if "IndexName" in given and self._stale_index is not None:
            return self._from_stale_index(given)
        if self.script and operation in _WRITES:
            return self.script.popleft()(lambda: self._once(operation, given, send))
        stormy = self._chance and self._in_a_row < _MOST_IN_A_ROW and self._chance.random() < 0.3
        self._in_a_row = self._in_a_row + 1 if stormy else 0
        if not stormy:
            return self._once(operation, given, send)
        kinds = (self._conflict, self._lost_reply) if operation in _WRITES else (self._short_page, self._short_page)
        fault = self._chance.choice((self._throttle, self._outage, *kinds))
        self.seen[fault.__name__] += 1
        return fault(operation, given, send)

    def _once(self, operation, given, send):
        """moto ignores a transaction's token."""
        if (token := given.get("ClientRequestToken")) is None:
            return send(operation, given)
        if token not in self._tokens:
            self._tokens[token] = send(operation, given)
        return self._tokens[token]

    def _cancellation(self, given, code):
        """As DynamoDB may, it also reports a failed condition elsewhere, which need not be the only one."""
        codes = [self._chance.choice(["None", "ConditionalCheckFailed"]) for _ in given["TransactItems"]]
        codes[self._chance.randrange(len(codes))] = code
        return refusal("TransactionCanceledException", CancellationReasons=[{"Code": each} for each in codes])

    def _throttle(self, operation, given, _):
        if operation == "TransactWriteItems":
            raise self._cancellation(given, "ThrottlingError")
        raise refusal(self._chance.choice(["ThrottlingException", "ProvisionedThroughputExceededException"]))

    def _conflict(self, operation, given, _):
        if operation == "TransactWriteItems":
            raise self._cancellation(given, "TransactionConflict")
        raise refusal("TransactionConflictException")

    def _outage(self, operation, given, send):
        if operation in _WRITES:
            return self._lost_reply(operation, given, send, refusal("InternalServerError", 500))
        raise refusal("InternalServerError", 500)

    def _lost_reply(self, operation, given, send, error=None):
        self._once(operation, given, send)
        raise error or ReadTimeoutError(endpoint_url="injected")

    def _short_page(self, operation, given, send):
        if operation == "Query" and "ExclusiveStartKey" in given:
            return {"Items": [], "LastEvaluatedKey": given["ExclusiveStartKey"]}
        if operation != "BatchGetItem":
            return send(operation, given | ({"Limit": 1} if operation == "Query" else {}))
        ((table, wanted),) = given["RequestItems"].items()
        first, *rest = wanted["Keys"]
        reply = send(operation, {"RequestItems": {table: wanted | {"Keys": [first]}}})
        return reply | {"UnprocessedKeys": {table: wanted | {"Keys": rest}} if rest else {}}

    def _from_stale_index(self, given):
        partition, low, high = (value["S"] for value in given["ExpressionAttributeValues"].values())
        found = [i for i in self._stale_index if i["index_pk"]["S"] == partition and low <= i["index_sk"]["S"] <= high]
        return {"Items": (found if given["ScanIndexForward"] else found[::-1])[: given["Limit"]]}
