"""A whole Parley as the template's functions, on moto, behind a stand-in for CloudFront."""

import json
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from botocore.exceptions import ClientError

from parley.app.services import Services
from parley.aws import workers
from parley.aws.api import api_handler
from parley.aws.host import Host
from parley.aws.stream import stream_app
from parley.core import clock
from tests.support.aws import iam
from tests.support.aws.bucket_form import BucketForm
from tests.support.aws.edge import Edge
from tests.support.aws.functions import Function
from tests.support.aws.template import ORIGIN_SECRET
from tests.support.deployment import Deployment

_ENTRIES = {
    "ApiFunction": partial(api_handler, secret=ORIGIN_SECRET),
    "StreamFunction": partial(stream_app, secret=ORIGIN_SECRET),
    "RunStepFunction": partial(workers.handler_of, workers.run_step),
    "BrowserFunction": partial(workers.handler_of, workers.run_step),
    "ScheduleDueFunction": partial(workers.handler_of, workers.schedule_due),
    "SweeperFunction": partial(workers.handler_of, workers.sweep),
}


class AwsDeployment(Deployment):
    """`services` and `call` are those of the api function's first instance. The sweeper's minute lasts a second."""

    def __init__(self, cloud, provider, *, wrap_table=None, resolver=None, sweeping=True, **settings):
        super().__init__(provider, **settings)
        self.cloud, self._wrap_table, self._resolver, self._sweeping = cloud, wrap_table, resolver, sweeping
        self._bucket_form = BucketForm(cloud).__enter__()
        self.functions = {
            name: Function(cloud.stack[name], partial(self._new_host, name), entry) for name, entry in _ENTRIES.items()
        }
        with self.functions["ApiFunction"].instance() as self._first:
            self.services = self._first.host.services
        self._edge = Edge(cloud.stack, self.functions["ApiFunction"], self.functions["StreamFunction"]).__enter__()
        self.url = self._edge.origin
        self._stopped = threading.Event()
        self._clock = threading.Thread(target=self._keep_time, daemon=True)
        self._clock.start()

    def stop(self):
        if self._stopped.is_set():
            return
        self._stopped.set()
        self._edge.__exit__()
        self._bucket_form.__exit__()
        for function in self.functions.values():
            function.interrupt()
        self._clock.join()
        for function in self.functions.values():
            function.close()
        assert self._edge.faults == []

    def call(self, coroutine):
        with self._first.busy:
            return self._first.host.loop.run_until_complete(coroutine)

    def sweep(self):
        self.functions["SweeperFunction"].invoke({})

    def stored(self):
        items = {f"{i['pk']['S']} {i['sk']['S']}": i.get("body", {}).get("S", "") for i in self.cloud.items()}
        return items | {f"blobs/{name}": data.decode("latin-1") for name, data in self.cloud.blobs().items()}

    def run_step(self, event):
        function = self.functions["BrowserFunction" if event["step"] == "browser" else "RunStepFunction"]
        return {"next": "stop"} if self._stopped.is_set() else function.invoke(event)

    def fire_timers(self):
        """moto's scheduler never fires."""
        for schedule in self.cloud.schedules():
            if datetime.fromisoformat(schedule["ScheduleExpression"][3:-1] + "Z") <= clock.now():
                target = schedule["Target"]
                assert iam.allows(self.cloud.stack.statements("TimerRole"), "lambda:InvokeFunction", target["Arn"])
                self.cloud.admin("scheduler").delete_schedule(GroupName=schedule["GroupName"], Name=schedule["Name"])
                self.functions["ScheduleDueFunction"].invoke(json.loads(target["Input"]))

    def _new_host(self, function):
        backend = self.cloud.backend(function)
        self._bucket_form.in_front_of(backend.blobs)
        table = self._wrap_table(backend.table) if self._wrap_table else backend.table
        backend = replace(backend, table=table, workflows=_OwnExecutions(backend.workflows, self))
        return Host(Services(self.settings, backend, resolver=self._resolver))

    def _keep_time(self):
        while self._sweeping and not self._stopped.wait(1):
            with suppress(workers.WorkFailed, ClientError):
                self.fire_timers()
                self.sweep()


class _OwnExecutions:
    """Has a deployment's executions run on its own functions, as a local worker's do, so a test can stall one side."""

    def __init__(self, workflows, deployment):
        self._workflows, self._deployment = workflows, deployment

    async def start(self, ticket):
        self._deployment.cloud.runners.setdefault(ticket.name, lambda event: self._deployment.run_step(event))
        await self._workflows.start(ticket)
