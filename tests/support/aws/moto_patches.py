"""Where moto must be changed to stand in for AWS. These touch its private names, so its version is pinned."""

import copy
import io
import json
import threading
from collections import defaultdict
from functools import cache
from types import SimpleNamespace

import moto.dynamodb.models
from moto import mock_aws
from moto.dynamodb.models.table import Table
from moto.dynamodb.responses import DynamoHandler
from moto.stepfunctions.parser.asl.component.common.retry import retrier_decl
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils
from moto.stepfunctions.parser.asl.parse.asl_parser import AmazonStateLanguageParser


def start_moto(invoke, wait):
    """For the rest of the process. `invoke(function, event)` runs a task, and `wait(seconds)` precedes its retry."""
    mock_aws(config={"stepfunctions": {"execute_state_machine": True}}).start()
    lambda_eval_utils.boto_client_for = lambda **_: SimpleNamespace(invoke=lambda **call: _answer(invoke, call))
    retrier_decl.time = SimpleNamespace(sleep=wait)
    AmazonStateLanguageParser.parse = staticmethod(cache(AmazonStateLanguageParser.parse))
    moto.dynamodb.models.copy = SimpleNamespace(deepcopy=_snapshot, copy=copy.copy)

    one_at_a_time, call_action = threading.RLock(), DynamoHandler.call_action

    def atomically(handler):
        with one_at_a_time:
            return call_action(handler)

    DynamoHandler.call_action = atomically


def _answer(invoke, call):
    try:
        payload, failure = invoke(call["FunctionName"], json.loads(call["Payload"])), {}
    except Exception as error:
        payload = {"errorType": type(error).__name__, "errorMessage": str(error)}
        failure = {"FunctionError": "Unhandled"}
    return {"StatusCode": 200, "Payload": io.BytesIO(json.dumps(payload).encode()), **failure}


def _snapshot(value):
    """moto copies the whole table for each write of a transaction. Only counters are ever changed in place."""
    if not isinstance(value, Table):
        return copy.deepcopy(value)
    table = copy.copy(value)
    table.items = defaultdict(dict)
    for partition, items in value.items.items():
        table.items[partition] = {k: item if "body" in item.attrs else copy.deepcopy(item) for k, item in items.items()}
    return table
