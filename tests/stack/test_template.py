"""What the translated template must say, where no emulator would notice if it did not."""

import json
import re
import shutil
import subprocess
from graphlib import TopologicalSorter

import pytest

from parley.aws import api, origin, stream
from parley.backends.aws import Resources
from parley.backends.aws.table import INDEX
from parley.core.limits import STEP_SECONDS
from parley.core.settings import Settings
from tests.docs.write_openapi import current_openapi
from tests.support.aws.edge import origin_of
from tests.support.aws.iam import allows
from tests.support.aws.template import ROOT, Stack, translated

OUTSIDE_ISSUER = {"OidcIssuer": "https://issuer.example", "OidcAudience": "web,app", "OidcAllow": "example.com"}
CACHING_DISABLED, ALL_VIEWER_EXCEPT_HOST = (
    "4135ea2d-6df8-44a3-9df3-4b5a84be39ad",
    "b689b0a8-53d0-40ab-baf2-68738e2966ac",
)


@pytest.fixture(scope="module")
def stack():
    return Stack()


def behaviors(stack):
    config = stack["Distribution"]["DistributionConfig"]
    return [config["DefaultCacheBehavior"], *config["CacheBehaviors"]]


def settings_of(stack, function, monkeypatch):
    for name, value in stack.environment(function).items():
        monkeypatch.setenv(name, value)
    return Settings.load()


def test_every_held_route_reaches_the_stream_function(stack):
    paths = current_openapi()["paths"]
    held = [path for path, methods in paths.items() if any(each.get("x-parley-held") for each in methods.values())]
    reached = {path: origin_of(stack, re.sub(r"{\w+}", "x", path))["Id"] for path in held}
    assert (len(held) >= 3, reached) == (True, dict.fromkeys(held, "stream"))
    assert origin_of(stack, "/api/chats/x/messages")["Id"] == origin_of(stack, "/")["Id"] == "api"


def test_the_api_is_never_cached_or_compressed_and_gets_every_method_and_header(stack):
    for behavior in behaviors(stack):
        if behavior.get("PathPattern", "/api").startswith("/assets"):
            continue
        assert (behavior["CachePolicyId"], behavior["OriginRequestPolicyId"]) == (
            CACHING_DISABLED,
            ALL_VIEWER_EXCEPT_HOST,
        )
        assert (len(behavior["AllowedMethods"]), behavior.get("Compress", False)) == (7, False)
        events = [association["EventType"] for association in behavior["FunctionAssociations"]]
        assert events == ["viewer-request", *["viewer-response"] * (behavior["TargetOriginId"] == "stream")]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_edge_function_forwards_the_host_and_restores_an_empty_reply(stack):
    def run(**event):
        script = f"{stack['EdgeFunction']['FunctionCode']}; console.log(JSON.stringify(handler({json.dumps(event)})))"
        return json.loads(subprocess.run(["node", "-e", script], capture_output=True, check=True).stdout)

    headers = {"host": {"value": "chat.example.com"}, origin.HOST_HEADER: {"value": "forged.example"}}
    request, plain = {"method": "GET", "uri": "/api/me", "headers": headers}, {"statusCode": 200, "headers": {}}
    assert run(request=request)["headers"][origin.HOST_HEADER] == headers["host"]
    assert run(request=request | {"method": "HEAD"}) == {"statusCode": 405}
    assert run(request=request, response=plain) == plain
    emptied = run(request=request, response=plain | {"headers": {stream.STATUS_HEADER: {"value": "204"}}})
    assert (emptied["statusCode"], emptied["headers"], emptied["body"]["data"]) == (204, {}, "")


@pytest.mark.parametrize(("architecture", "layers"), [("arm64", ("corearm", "Arm64")), ("x86_64", ("corex86", "X86"))])
def test_the_stream_function_streams_on_either_architecture(architecture, layers):
    stack = Stack(Architecture=architecture)
    function, url = stack["StreamFunction"], stack["StreamFunctionUrl"]
    variables = function["Environment"]["Variables"]
    assert (url["InvokeMode"], variables["AWS_LWA_INVOKE_MODE"]) == ("RESPONSE_STREAM", "response_stream")
    assert (function["Handler"], variables["AWS_LAMBDA_EXEC_WRAPPER"]) == ("run.sh", "/opt/bootstrap")
    assert function["Architectures"] == [architecture]
    assert [name in layer for name, layer in zip(layers, function["Layers"], strict=True)] == [True, True]


def test_the_function_url_has_both_of_its_grants_on_the_alias(stack):
    grants = [each for name, each in stack.of_type("AWS::Lambda::Permission").items() if name.startswith("Stream")]
    assert sorted((grant["Action"], grant.get("InvokedViaFunctionUrl")) for grant in grants) == [
        ("lambda:InvokeFunction", True),
        ("lambda:InvokeFunctionUrl", None),
    ]
    assert {grant["FunctionName"] for grant in grants} == {stack["StreamFunctionUrl"]["TargetFunctionArn"]}
    assert grants[0]["FunctionName"] == stack["StreamFunctionAliaslive"]["Name"]


def test_the_app_alone_answers_cors_and_checks_tokens(stack):
    gateway = json.dumps(stack["Gateway"]).lower()
    assert ("cors" in gateway, "authorizer" in gateway, "Cors" in stack["StreamFunctionUrl"]) == (False, False, False)
    assert [stage["StageName"] for stage in stack.of_type("AWS::ApiGatewayV2::Stage").values()] == ["$default"]
    assert list(stack["Gateway"]["Body"]["paths"]) == ["$default"]


def test_parley_gives_up_before_whatever_stands_in_front_of_it(stack):
    def patience(path):
        return origin_of(stack, path)["CustomOriginConfig"]["OriginReadTimeout"]

    assert api.FIRST_BYTE_SECONDS < stack["ApiFunction"]["Timeout"] < 30 < patience("/")
    assert stream.FIRST_BYTE_SECONDS < patience("/api/runs/x/events") <= 120
    task_seconds = json.loads(stack.definition)["States"]["ModelRound"]["TimeoutSeconds"]
    assert STEP_SECONDS < stack["StreamFunction"]["Timeout"] == stack["RunStepFunction"]["Timeout"] < task_seconds


def test_each_function_has_its_own_narrow_role_and_reserves_no_concurrency(stack):
    functions = stack.of_type("AWS::Lambda::Function")
    assert len({function["Role"] for function in functions.values()}) == len(functions)
    for name, function in functions.items():
        assert (function["Runtime"], function["TracingConfig"]["Mode"]) == ("python3.13", "Active")
        assert (function["LoggingConfig"]["LogGroup"], function.get("ReservedConcurrentExecutions")) == (
            "parley-logs",
            None,
        )
        assert len(json.dumps(function["Environment"])) < 3000
        for statement in stack.statements(f"{name}Role"):
            assert ("*" in str(statement["Action"]), statement["Resource"] == "*") == (False, False)


@pytest.mark.parametrize("function", ["Api", "Stream", "RunStep", "ScheduleDue", "Sweeper"])
def test_any_function_can_settle_a_lapsed_run(stack, function):
    """Which of them meets it is chance, so the feature tests need not have made these calls from each."""
    resources, statements = (
        Resources.named_in(stack.environment("ApiFunction")),
        stack.statements(f"{function}FunctionRole"),
    )
    assert allows(statements, "states:StartExecution", resources.state_machine)
    assert all(allows(statements, action, resources.key) for action in ("kms:Encrypt", "kms:Decrypt"))


def test_data_is_private_backed_up_and_outlives_the_stack(stack):
    for name in ("Table", "Bucket", "VaultKey", "UserPool"):
        resource = stack.resources[name]
        assert (resource["DeletionPolicy"], resource["UpdateReplacePolicy"]) == ("RetainExceptOnCreate", "Retain")
    table, bucket = stack["Table"], stack["Bucket"]
    assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
    assert (table["TimeToLiveSpecification"]["AttributeName"], table["GlobalSecondaryIndexes"][0]["IndexName"]) == (
        "expires_at",
        INDEX,
    )
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    (rule,) = bucket["LifecycleConfiguration"]["Rules"]
    assert (rule["Prefix"], rule["ExpirationInDays"], "VersioningConfiguration" in bucket) == ("transient/", 2, False)


def test_by_default_only_the_invited_sign_in_and_the_web_client_comes_first(stack, monkeypatch):
    assert stack["UserPool"]["AdminCreateUserConfig"]["AllowAdminCreateUserOnly"] is True
    for function in ("ApiFunction", "StreamFunction"):
        settings = settings_of(stack, function, monkeypatch)
        assert (settings.oidc_audience, settings.oidc_allow) == (
            ["parley-webclient", "parley-mobileclient"],
            ["anyone"],
        )


def test_an_outside_issuer_and_a_domain_replace_the_stacks_own(monkeypatch):
    stack = Stack(**OUTSIDE_ISSUER, DomainName="chat.example.com", CertificateArn="arn:certificate")
    settings = settings_of(stack, "ApiFunction", monkeypatch)
    assert (settings.oidc_issuer, settings.oidc_allow) == ("https://issuer.example", ["example.com"])
    assert [name for name, resource in stack.resources.items() if "Cognito" in resource["Type"]] == []
    assert (stack.outputs["Url"], stack["Distribution"]["DistributionConfig"]["Aliases"]) == (
        "https://chat.example.com",
        ["chat.example.com"],
    )


@pytest.mark.parametrize(
    "change",
    [
        {"SnapStart": "PublishedVersions"},
        {"AllowedOrigins": "https://a.example"},
        {"Architecture": "x86_64"},
        {"Browser": "agentcore"},
        OUTSIDE_ISSUER,
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_parameter_publishes_new_versions_or_it_would_change_nothing(stack, change):
    before, after = (each.of_type("AWS::Lambda::Version").keys() for each in (stack, Stack(**change)))
    assert (len(before), before & after) == (2, set())


def test_no_resources_wait_for_each_other():
    resources = translated()["Resources"]
    pattern = re.compile(r'"Ref": "(\w+)"|"Fn::GetAtt": \[?"(\w+)|\$\{(\w+)')
    needs = {
        name: {"".join(m) for m in pattern.findall(json.dumps(each))} & resources.keys()
        for name, each in resources.items()
    }
    order = list(TopologicalSorter(needs).static_order())
    assert (
        order.index("WebClient")
        < order.index("ApiFunction")
        < order.index("Distribution")
        < order.index("WebClientUrls")
    )


def test_the_manual_has_every_parameter_and_names_only_tests_that_exist(stack):
    manual = "".join(path.read_text("utf-8") for path in (ROOT / "docs").glob("aws*.md"))
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    assert [name for name in stack.template["Parameters"] if f"`{name}`" not in manual] == []
    assert [name for name in re.findall(r"`(test_\w+)`", manual) if f"def {name}" not in tests] == []
