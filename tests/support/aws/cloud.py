"""An AWS account in moto, holding the template's resources. Every call of a function's is checked against its role."""

import threading
import time
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple

import boto3
from moto.backends import get_backend
from moto.stepfunctions.parser.models import stepfunctions_parser_backends

from parley.backends.aws import Resources, open_aws
from parley.backends.aws.clients import Clients
from tests.support.aws import iam
from tests.support.aws.moto_patches import start_moto
from tests.support.aws.template import ACCOUNT, REGION, Stack
from tests.support.aws.weather import Weather, refusal

_TABLE_PROPERTIES = ("AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes", "BillingMode")


class Call(NamedTuple):
    operation: str
    given: dict
    reply: dict
    began: float
    ended: float


class Cloud:
    """There is one for each process, since moto's state is global. `fresh()` empties it for a test."""

    def __init__(self):
        start_moto(self._run_task, self._wait_to_retry)
        self.admin = cache(boto3.client)
        self._ids = {"VaultKey": self.admin("kms").create_key()["KeyMetadata"]["KeyId"]}
        self.stack = Stack(self._ids, Browser="agentcore")
        self.resources = Resources.named_in(self.stack.environment("ApiFunction"))
        self._statements = cache(self.stack.statements)
        self.clients = cache(lambda function: _WatchedClients(partial(self._call_as, function)))

    @contextmanager
    def fresh(self):
        self.calls, self.refused, self.weather, self.latency = [], [], Weather(), 0
        self.runners, self.default_runner, self.retry_waits, self.retry_speed = {}, None, [], 1
        self._closed = threading.Event()
        self._create_resources()
        try:
            yield self
        finally:
            self._closed.set()
            self.runners.clear()
        assert self.refused == [], "the template's role does not allow a call that its function made"

    def backend(self, function):
        return open_aws(Resources.named_in(self.stack.environment(function)), self.clients(function))

    def with_user_pool(self):
        """The stack, with a new pool in it. Few tests need one."""
        pool = self.admin("cognito-idp").create_user_pool(PoolName="parley", **self.stack["UserPool"])
        self._ids["UserPool"] = pool["UserPool"]["Id"]
        self._statements.cache_clear()
        return self.stack

    def items(self):
        pages = self.admin("dynamodb").get_paginator("scan").paginate(TableName=self.resources.table)
        return [item for page in pages for item in page["Items"]]

    def blobs(self):
        return {name: blob.value for name, blob in list(_moto("s3", "aws").buckets[self.resources.bucket].keys.items())}

    def schedules(self):
        listed = self.admin("scheduler").list_schedules(GroupName=self.resources.timer_group)["Schedules"]
        return [self.admin("scheduler").get_schedule(GroupName=s["GroupName"], Name=s["Name"]) for s in listed]

    def executions(self):
        listed = self.admin("stepfunctions").list_executions(stateMachineArn=self.resources.state_machine)
        return {execution["name"]: execution for execution in listed["executions"]}

    def history(self, name):
        arn = self.executions()[name]["executionArn"]
        return self.admin("stepfunctions").get_execution_history(executionArn=arn)["events"]

    def _create_resources(self):
        executing = stepfunctions_parser_backends[ACCOUNT][REGION]
        for backend in (_moto("dynamodb"), _moto("scheduler"), _moto("s3", "aws"), executing):
            backend.reset()
        stack, table = self.stack, self.stack["Table"]
        self.admin("dynamodb").create_table(
            TableName=stack.outputs["TableName"], **{p: table[p] for p in _TABLE_PROPERTIES}
        )
        self.admin("s3").create_bucket(Bucket=stack.outputs["BucketName"])
        self.admin("scheduler").create_schedule_group(Name=stack["Timers"]["Name"])
        machine = stack["RunMachine"]
        self.admin("stepfunctions").create_state_machine(
            name=machine["StateMachineName"], definition=stack.definition, roleArn=machine["RoleArn"]
        )

    def _call_as(self, function, service, send, operation, given):
        if refused := iam.refusals(self._statements(f"{function}Role"), service, operation, given):
            self.refused += [(function, *need) for need in refused]
            raise refusal("AccessDeniedException")
        began = time.monotonic()
        time.sleep(self.latency)
        reply = self.weather.pass_on(operation, given, send) if service == "dynamodb" else send(operation, given)
        self.calls.append(Call(operation, given, reply, began, time.monotonic()))
        return reply

    def _run_task(self, function_arn, event):
        """`runners` says who executes each ticket. An execution that has nobody ends, as if it had died."""
        assert iam.allows(self._statements("RunMachineRole"), "lambda:InvokeFunction", function_arn)
        runner = self.runners.get("{run_id}-{generation}".format_map(event["ticket"]), self.default_runner)
        return runner(event) if runner else {"next": "stop"}

    def _wait_to_retry(self, seconds):
        self.retry_waits.append(seconds)
        self._closed.wait(seconds / self.retry_speed)


class _WatchedClients(Clients):
    def __init__(self, watch):
        super().__init__()
        self._watch, self._watching = watch, threading.Lock()

    def of(self, service):
        client = super().of(service)
        with self._watching:
            if "_make_api_call" not in vars(client):
                client._make_api_call = partial(self._watch, service, client._make_api_call)
        return client


def _moto(service, place=REGION):
    return get_backend(service)[ACCOUNT][place]


the_cloud = cache(Cloud)
