"""Timers, the index's lag, roles, and the stack's own custom resource."""

import json
import re
from datetime import UTC, datetime, timedelta, timezone

import pytest

from parley.aws.web_client_urls import web_client_urls_handler
from parley.core.errors import Unavailable
from tests.support.aws import meter
from tests.support.invariants import check_invariants
from tests.support.loopback import Exchange, Loopback
from tests.support.provider import say

pytestmark = pytest.mark.only_on("aws")


def test_a_timer_is_one_self_deleting_schedule_in_utc_that_is_never_early(cloud, deployment):
    timers, name = cloud.backend("RunStepFunction").timers, "expire#user_1#é: " + "x" * 200
    deployment.call(timers.set(name, datetime(2099, 1, 1, tzinfo=UTC)))
    deployment.call(timers.set(name, datetime(2099, 6, 1, 9, 30, 0, 500_000, timezone(timedelta(hours=2)))))
    (schedule,) = cloud.schedules()
    assert (schedule["ScheduleExpression"], schedule["ActionAfterCompletion"]) == ("at(2099-06-01T07:30:01)", "DELETE")
    assert re.fullmatch(r"[\w.-]{1,64}", schedule["Name"], re.ASCII)
    assert json.loads(schedule["Target"]["Input"]) == {"name": name}
    assert schedule["Target"]["Arn"].endswith(":" + cloud.stack["ScheduleDueFunction"]["FunctionName"])
    for _ in range(2):
        deployment.call(timers.clear(name))
    assert cloud.schedules() == []


def test_timers_alone_finish_a_long_purge_even_if_each_fires_twice(cloud, deployment, user, pass_time, monkeypatch):
    monkeypatch.setattr("parley.turns.deletion._ITEMS_AT_A_TIME", 2)
    chat = user.chat()
    chat.send("planted")
    user.ok("DELETE", chat.path)
    assert cloud.schedules()
    while schedules := cloud.schedules():
        pass_time(2)
        deployment.fire_timers()
        deployment.functions["ScheduleDueFunction"].invoke(json.loads(schedules[0]["Target"]["Input"]))
    assert not deployment.holds(chat.id.removeprefix("chat_"))


def test_a_lagging_index_shows_nothing_stale_and_repeats_no_work(cloud, deployment, user, provider, pass_time):
    gone, kept = user.chat(), user.chat()
    provider.will(lambda _: cloud.weather.lag(cloud.items()) or say("ok"))
    kept.send("Go")
    user.ok("DELETE", gone.path)
    user.ok("PATCH", kept.path, {"title": "New"})
    pass_time(60)
    deployment.sweep()
    assert [chat["title"] for chat in user.list("/api/chats")] == ["New"]
    assert (kept.texts(), cloud.executions()) == (["Go", "ok"], {})


@pytest.mark.parametrize("seed", range(2))
def test_turns_are_whole_and_counted_once_in_a_storm(cloud, deployment, user, seed):
    chat, questions = user.chat(), [f"question {n}" for n in range(4)]
    cloud.weather.storm(seed)
    for streamed, background in zip(questions[::2], questions[1::2], strict=True):
        assert chat.send(streamed).ending == user.events(chat.send_in_background(background)).ending == "run_completed"
    check_invariants(deployment, chat, questions)
    assert user.ok("GET", "/api/usage")["total"]["runs"] == len(questions)


def test_a_call_outside_a_functions_role_fails_the_test_that_makes_it(cloud, deployment):
    with pytest.raises(Unavailable, match="AccessDenied"):
        deployment.call(cloud.clients("StreamFunction").call("kms", "describe_key", KeyId="any"))
    assert cloud.refused.pop()[:2] == ("StreamFunction", "kms:DescribeKey")


class CloudFormation(Loopback):
    def handle(self, exchange):
        self.told = json.loads(exchange.body)
        exchange.answer(200)


def test_the_web_client_learns_the_stacks_address_and_keeps_its_other_settings(cloud, monkeypatch):
    monkeypatch.setattr(Exchange, "do_PUT", Exchange.do_POST, raising=False)
    cognito, stack = cloud.admin("cognito-idp"), cloud.with_user_pool()
    made = cognito.create_user_pool_client(**stack["WebClient"])["UserPoolClient"]
    handler = web_client_urls_handler(cloud.clients("WebClientUrlsFunction"))

    def deploy_with(client_id):
        with CloudFormation() as cloudformation:
            event = dict.fromkeys(["StackId", "RequestId", "LogicalResourceId"], "id")
            properties = stack["WebClientUrls"] | {"ClientId": client_id}
            answer_to = f"{cloudformation.origin}/answer"
            handler(event | {"RequestType": "Create", "ResponseURL": answer_to, "ResourceProperties": properties}, None)
        return cloudformation.told["Status"]

    assert (deploy_with(made["ClientId"]), deploy_with("unknown")) == ("SUCCESS", "FAILED")
    found = cognito.describe_user_pool_client(UserPoolId=made["UserPoolId"], ClientId=made["ClientId"])[
        "UserPoolClient"
    ]
    urls = [stack.outputs["Url"] + "/"]
    assert found == made | {"CallbackURLs": urls, "LogoutURLs": urls}


def test_a_short_turn_stays_within_its_write_units(cloud, deploy):
    """Each second of writing adds one, so this holds a reply of five seconds and a kilobyte to 40."""
    chat = deploy(sweeping=False).add_user().connect("openai").chat()
    before = cloud.items()
    cloud.calls.clear()
    chat.send("Plan three days in Lisbon", client_turn_id="0" * 32)
    transactions = [call for call in cloud.calls if call.operation == "TransactWriteItems"]
    assert meter.write_units(transactions, before).total() <= 32
