"""The commands that an operator runs after deploying."""

import json

import httpx
import pytest
from typer.testing import CliRunner

from parley.cli.main import app
from parley.core.errors import SetupError
from tests.support.loopback import Loopback
from tests.support.provider import Gate, say

pytestmark = pytest.mark.only_on("aws")


def parley(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def verdicts(result):
    return [" ".join(line.split()[:2]) for line in result.stdout.splitlines()]


@pytest.fixture
def outputs(cloud):
    """Of a stack named `parley`, which moto knows by its outputs alone."""
    outputs, cloudformation = cloud.with_user_pool().outputs, cloud.admin("cloudformation")
    template = {"Resources": {}, "Outputs": {name: {"Value": value} for name, value in outputs.items()}}
    cloudformation.create_stack(StackName="parley", TemplateBody=json.dumps(template))
    yield outputs
    cloudformation.delete_stack(StackName="parley")


def test_user_add_makes_the_user_and_invites_them_until_they_have_a_password(cloud, deployment, outputs):
    cognito, who = cloud.admin("cognito-idp"), {"UserPoolId": outputs["UserPoolId"], "Username": "pat@example.com"}
    first, again = (parley("user", "add", "Pat@Example.com", "--operator", "--stack", "parley") for _ in range(2))
    me = deployment.bearing(first.stdout.strip()).ok("GET", "/api/me")
    assert (me["email"], me["operator"]) == ("pat@example.com", True)
    assert {"Name": "email_verified", "Value": "true"} in cognito.admin_get_user(**who)["UserAttributes"]
    assert all("sent a first password" in each.stderr and outputs["Url"] in each.stderr for each in (first, again))
    cognito.admin_set_user_password(**who, Password="Long-enough-1", Permanent=True)
    assert "already has a password" in parley("user", "add", "pat@example.com", "--stack", "parley").stderr


def test_runs_show_finds_any_users_run(user, outputs):
    assert "succeeded" in parley("runs", "show", user.chat().send("Hi").run_id, "--stack", "parley").stdout


def test_an_unknown_stack_is_explained(cloud):
    with pytest.raises(SetupError, match=r"Cannot read the stack nothing\. Check --region"):
        parley("user", "add", "pat@example.com", "--stack", "nothing")


@pytest.mark.only_on("local", "aws")
def test_the_doctor_passes_a_sound_deployment_and_leaves_no_chat(deploy, provider):
    deployment = deploy()
    user, replies = deployment.add_user().connect(), {"60.": say(*"123456", pace=0.2), "2000.": say(Gate())}
    provider.will(*[lambda request: replies.get(request.conversation[-1].split()[-1], say("ok"))] * 3)
    result = parley("doctor", deployment.url, "--key", user.key)
    assert (verdicts(result), result.exit_code) == (
        ["ok auth", "ok stream", "ok cancel", "ok background", "ok upload"],
        0,
    )
    assert user.list("/api/chats") == []


def test_the_doctor_names_a_wrong_key_and_a_missing_provider(deployment, newcomer):
    assert verdicts(parley("doctor", deployment.url, "--key", "wrong")) == ["FAILED auth"]
    result = parley("doctor", deployment.url, "--key", newcomer.key)
    assert (verdicts(result)[1], "provider" in result.stdout, result.exit_code) == ("FAILED stream", True, 1)


class BufferingProxy(Loopback):
    def __init__(self, url):
        self._url = url

    def handle(self, exchange):
        url, headers = self._url + exchange.path, dict(exchange.headers)
        reply = httpx.request(
            exchange.command, url, headers=headers, content=exchange.body, trust_env=False, timeout=30
        )
        exchange.answer(reply.status_code, reply.content)


def test_the_doctor_notices_a_buffered_stream(deployment, user, provider):
    provider.will(say(*"123456", pace=0.2))
    with BufferingProxy(deployment.url) as proxy:
        result = parley("doctor", proxy.origin, "--key", user.key)
    assert (verdicts(result)[:2], "buffering" in result.stdout) == (["ok auth", "FAILED stream"], True)
