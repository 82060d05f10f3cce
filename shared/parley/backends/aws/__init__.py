"""The backend on AWS: DynamoDB, S3, KMS, Step Functions and EventBridge Scheduler."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from parley.backends.aws.blobs import S3Blobs
from parley.backends.aws.clients import Clients
from parley.backends.aws.keys import KmsKeys
from parley.backends.aws.table import DynamoTable
from parley.backends.aws.timers import SchedulerTimers
from parley.backends.aws.workflows import StepFunctionsWorkflows
from parley.backends.ports import Backend


@dataclass(frozen=True)
class Resources:
    """What the template made. It tells the functions in `PARLEY_AWS_` variables."""

    table: str
    bucket: str
    key: str
    state_machine: str
    timer_group: str
    timer_target: str
    timer_role: str
    dead_letters: str

    @classmethod
    def named_in(cls, environment: Mapping[str, str]) -> Self:
        return cls(*(environment[f"PARLEY_AWS_{field.name.upper()}"] for field in fields(cls)))


def open_aws(resources: Resources, clients: Clients) -> Backend:
    return Backend(
        table=DynamoTable(clients, resources.table),
        blobs=S3Blobs(clients, resources.bucket),
        keys=KmsKeys(clients, resources.key),
        workflows=StepFunctionsWorkflows(clients, resources.state_machine),
        timers=SchedulerTimers(
            clients, resources.timer_group, resources.timer_target, resources.timer_role, resources.dead_letters
        ),
    )
