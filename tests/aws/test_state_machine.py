"""The real definition, executed by moto, with the real handler as its task."""

import asyncio
import json
import threading
from types import SimpleNamespace
from typing import get_args

import pytest

from parley.aws import workers
from parley.aws.host import Host
from parley.backends.ports import Ticket
from parley.core.errors import Unavailable
from parley.local.worker import RETRY_SECONDS, Worker
from parley.turns.drivers import StepBusy
from parley.turns.steps import Next
from tests.support.aws.functions import Context
from tests.support.invariants import check_invariants
from tests.support.loopback import eventually
from tests.support.provider import Gate, say

pytestmark = pytest.mark.only_on("aws")
TICKET = Ticket("user_1", "run_1", 1)
NEXT_VALUES = [value for literal in get_args(Next) for value in get_args(literal)]


@pytest.fixture(autouse=True)
def quick_retries(cloud):
    cloud.retry_speed = 1000


def outcome(cloud, name):
    """The execution's status once it has ended, and the tasks that it went through."""
    status = eventually(lambda: (status := cloud.executions()[name]["status"]) != "RUNNING" and status)
    entered = (event for event in cloud.history(name) if event["type"] == "TaskStateEntered")
    return status, [event["stateEnteredEventDetails"]["name"] for event in entered]


def fail_steps(deployment, times):
    """As Lambda itself does, when it is throttled or its process dies."""
    failures, run_step = iter(range(times)), deployment.run_step

    def failing(event):
        if event["step"] != "give_up" and next(failures, None) is not None:
            raise RuntimeError
        return run_step(event)

    deployment.run_step = failing


def test_a_background_turn_goes_through_it_and_leaves_only_ids_in_its_history(cloud, user, provider):
    provider.will(say("planted reply"))
    run_id = user.chat().send_in_background("planted question")
    assert user.events(run_id).text == "planted reply"
    name = user.run(run_id)["execution"]
    assert outcome(cloud, name) == ("SUCCEEDED", ["ModelRound", "Finish"])
    assert (run_id in str(cloud.history(name)), "planted" in str(cloud.history(name))) == (True, False)


def test_a_plain_streamed_turn_never_starts_it(cloud, user):
    assert (user.chat().send("Hi").ending, cloud.executions()) == ("run_completed", {})


def test_a_step_that_fails_is_retried(cloud, deployment, user, provider):
    fail_steps(deployment, 2)
    run_id = user.chat().send_in_background("Go")
    assert (user.events(run_id).ending, outcome(cloud, f"{run_id}-1")[0]) == ("run_completed", "SUCCEEDED")
    assert (len(cloud.retry_waits), len(provider.requests)) == (2, 1)


def test_a_step_delivered_twice_runs_once(cloud, deployment, user, provider):
    run_step, chat = deployment.run_step, user.chat()
    deployment.run_step = lambda event: [run_step(event), run_step(event)][1]
    run_id = chat.send_in_background("Go")
    assert outcome(cloud, f"{run_id}-1")[0] == "SUCCEEDED"
    assert (chat.texts(), len(provider.requests)) == (["Go", "ok"], 1)


def test_starting_an_execution_again_does_nothing_while_it_runs_or_after(cloud, deployment, user, provider):
    provider.will(say(gate := Gate(), "ok"))
    ticket, workflows = Ticket(user.id, user.chat().send_in_background("Go"), 1), cloud.backend("ApiFunction").workflows
    deployment.call(workflows.start(ticket))
    gate.open()
    outcome(cloud, ticket.name)
    deployment.call(workflows.start(ticket))
    assert (list(cloud.executions()), len(provider.requests)) == ([ticket.name], 1)


def test_a_cancel_stops_the_step_and_ends_the_execution(cloud, user, provider):
    provider.will(say("One. ", gate := Gate()))
    run_id = user.chat().send_in_background("Go")
    assert gate.reached.wait(10)
    user.ok("POST", f"/api/runs/{run_id}/cancel")
    assert (user.events(run_id).ending, gate.abandoned.wait(5)) == ("run_cancelled", True)
    assert outcome(cloud, f"{run_id}-1") == ("SUCCEEDED", ["ModelRound"])


def test_the_catch_fails_the_run_and_frees_the_chat(cloud, deployment, user):
    fail_steps(deployment, 99)
    chat = user.chat()
    run_id = chat.send_in_background("Go")
    assert user.events(run_id).error["code"] == "interrupted"
    assert outcome(cloud, f"{run_id}-1") == ("FAILED", ["ModelRound", "GiveUp"])
    check_invariants(deployment, chat, ["Go"])


def test_the_sweeper_starts_a_run_whose_execution_never_began(cloud, deployment, user, pass_time, monkeypatch):
    async def refuse(*_):
        raise Unavailable("Step Functions is down.")

    chat = user.chat()
    with monkeypatch.context() as patch:
        patch.setattr("parley.backends.aws.workflows.StepFunctionsWorkflows.start", refuse)
        run_id = chat.send_in_background("Go")
    pass_time(16)
    deployment.sweep()
    assert outcome(cloud, f"{run_id}-2")[0] == "SUCCEEDED"
    assert (chat.texts(), list(cloud.executions())) == (["Go", "ok"], [f"{run_id}-2"])


def test_the_sweeper_resumes_a_run_whose_execution_was_stopped(cloud, deployment, user, provider, pass_time):
    """No catch runs then, and the function that was running is not stopped."""
    run_step, held, release, chat = deployment.run_step, threading.Event(), threading.Event(), user.chat()

    def stall_at_the_first_finish(event):
        if event["step"] == "finish" and not held.is_set():
            held.set()
            release.wait(30)
        return run_step(event)

    deployment.run_step = stall_at_the_first_finish
    run_id = chat.send_in_background("Go")
    assert held.wait(10)
    cloud.admin("stepfunctions").stop_execution(executionArn=cloud.executions()[f"{run_id}-1"]["executionArn"])
    pass_time(16)
    deployment.sweep()
    assert (chat.texts(), len(provider.requests)) == (["Go", "ok"], 1)
    release.set()
    check_invariants(deployment, chat, ["Go"])


class ScriptedEngine:
    """Answers each step from a script, and notes what it was asked."""

    def __init__(self, script):
        self.asked, self._script = [], iter(script)
        self.drivers = self.supervisor = self.tasks = self

    async def advance(self, ticket, step):
        self.asked.append((ticket, step))
        if isinstance(answer := next(self._script), Exception):
            raise answer
        return answer

    async def give_up(self, ticket):
        self.asked.append((ticket, "give_up"))

    async def drain(self, seconds):
        pass


SCRIPTS = {
    "every value after every other": [
        *(
            step
            for first in NEXT_VALUES
            for then in NEXT_VALUES
            if "stop" not in (first, then)
            for step in (first, then)
        ),
        "stop",
    ],
    "each step has retries of its own": [*[OSError("planted")] * 5, "tools", *[OSError()] * 5, "finish", "stop"],
    "the retries run out": ["tools", *[OSError("planted")] * 6],
    "a step stays busy": [StepBusy()] * 6,
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_the_local_worker_takes_the_same_path(cloud, deployment, script, monkeypatch):
    local, remote = ScriptedEngine(script), ScriptedEngine(script)
    monkeypatch.setattr("parley.local.worker.RETRY_SECONDS", [0] * len(RETRY_SECONDS))
    asyncio.run(Worker(SimpleNamespace(engine=local, sweeper=None), None).execute(TICKET))

    services = SimpleNamespace(**vars(deployment.services) | {"engine": remote})
    handler = workers.handler_of(workers.run_step, Host(services))
    cloud.default_runner = lambda event: handler(event, Context(float("inf")))
    deployment.call(cloud.backend("ApiFunction").workflows.start(TICKET))
    outcome(cloud, TICKET.name)
    assert remote.asked == local.asked
    assert "planted" not in str(cloud.history(TICKET.name)), "an exception's text stays out of the history"


def test_the_definition_knows_every_next_value_and_waits_as_the_worker_does(cloud):
    states = json.loads(cloud.stack.definition)["States"]
    assert sorted(choice["StringEquals"] for choice in states["WhatNext"]["Choices"]) == sorted(
        [*NEXT_VALUES, "browser"]
    )
    for retry in (retry for state in states.values() for retry in state.get("Retry", [])):
        waits = [retry["IntervalSeconds"] * retry["BackoffRate"] ** n for n in range(retry["MaxAttempts"])]
        assert waits == list(RETRY_SECONDS)
