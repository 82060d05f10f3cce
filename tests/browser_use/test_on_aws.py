"""What is particular to Lambda. AgentCore's API is a stand-in here, whose session is a local Chromium."""

import pytest
from botocore.stub import Stubber

from parley.aws.browser import AgentCore
from parley.browser.sources import Endpoint
from tests.support.aws import iam
from tests.support.aws.template import Stack
from tests.support.provider import say
from tests.support.sites import BILL, browse, do

pytestmark = pytest.mark.only_on("aws")


def test_a_task_runs_in_the_browser_function_on_an_agentcore_session(
    deploy, cloud, provider, utility, cdp_url, monkeypatch
):
    source, named, handshakes = AgentCore(), {"browserIdentifier": "aws.browser.v1"}, []
    session = {**named, "sessionId": "01ABC"}
    stream = {"automationStream": {"streamEndpoint": cdp_url, "streamStatus": "ENABLED"}}
    api = Stubber(source.clients.of("bedrock-agentcore"))
    started = {**session, "createdAt": "2027-01-01", "streams": stream}
    api.add_response("start_browser_session", started, {**named, "sessionTimeoutSeconds": 840})
    api.add_response("stop_browser_session", {**session, "lastUpdatedAt": "2027-01-01"}, session)
    monkeypatch.setattr("parley.aws.browser.AgentCore", lambda: source)
    monkeypatch.setattr("parley.aws.browser.Endpoint", lambda *given: handshakes.append(given[1]) or Endpoint(*given))
    deployment = deploy(browser="agentcore", trusted_urls=[utility.origin])
    chat = deployment.add_user().connect().grant({"use_browser": "allow"}).chat()

    provider.will(do("get_current_datetime"))
    chat.send("The time?")
    assert deployment.functions["BrowserFunction"].instances == []
    profile = chat.user.ok("POST", "/api/browser/profiles", utility.profile())["id"]
    moves = [do("sign_in"), do("download", url=f"{utility.origin}/bills/3"), say("Seen")]
    provider.will(browse(profile=profile, mode="state_changes_allowed"), *moves)
    with api:
        events = chat.user.decide(chat.send("Go"), True)
    api.assert_no_pending_responses()
    (bill,) = chat.messages()[-1]["attachments"]
    assert (chat.content(bill["id"]).content, len(deployment.functions["BrowserFunction"].instances)) == (BILL, 1)
    assert "planted" not in str([provider.requests, events, deployment.stored(), cloud.executions()]).lower()
    assert len(cloud.executions()) == 3, "one for each turn and for the approval, and none for the task"
    assert "/us-east-1/bedrock-agentcore/aws4_request, SignedHeaders=host;x-amz-date" in handshakes[0]["Authorization"]
    for operation in ("StartBrowserSession", "StopBrowserSession", "ConnectBrowserAutomationStream"):
        roles = [cloud.stack.statements(f"{name}FunctionRole") for name in ("Browser", "RunStep")]
        assert [bool(iam.refusals(role, "bedrock-agentcore", operation, named)) for role in roles] == [False, True]


def test_a_stack_has_no_browser_until_its_parameter_says_so(deploy):
    stack = Stack()
    assert [name for name in stack.resources if "Browser" in name or "AgentCore" in name] == []
    user = deploy(browser=stack.environment("ApiFunction")["PARLEY_BROWSER"]).add_user()
    assert "parameter Browser" in user.ok("GET", "/api/browser")["reason"]

    stack = Stack(Browser="endpoint", BrowserEndpoint="wss://browser.example/?token=1", Architecture="x86_64")
    told = [name for name in stack.of_type("AWS::Lambda::Function") if "token=1" in str(stack.environment(name))]
    offering = deploy(browser=stack.environment("ApiFunction")["PARLEY_BROWSER"]).add_user()
    assert (told, offering.ok("GET", "/api/browser")["available"]) == (["BrowserFunction"], True)
    assert ["x86" in layer for layer in stack["BrowserFunction"]["Layers"]] == [True, True]
    assert stack["BrowserFunction"]["Timeout"] == stack["RunStepFunction"]["Timeout"]
    assert ("parley-browserfunction" in stack.definition, "UseAgentCore" in stack.resources) == (True, False)
