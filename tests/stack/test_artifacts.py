"""What `sam build` made, run as Lambda would run it."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
import yaml

from tests.support.aws import built
from tests.support.aws.built import BUILD, RuntimeApi
from tests.support.aws.edge import TRACE_ID
from tests.support.aws.template import ROOT
from tests.support.client import Chat, User
from tests.support.loopback import Exchange, Trap, eventually
from tests.support.provider import Gate, say
from tests.support.sites import Site, browse, do, running_chromium

pytestmark = pytest.mark.only_on("aws")
ELF_MACHINES = {"CoreArm": 0xB7, "CoreX86": 0x3E}


def sample(name):
    return json.loads((ROOT / "events" / f"{name}.json").read_text())


@pytest.fixture
def log(tmp_path):
    with (tmp_path / "log").open("a") as file:
        file.text = (tmp_path / "log").read_text
        yield file


@pytest.fixture
def environment(cloud, provider, tmp_path):
    with built.moto_over_http() as port:
        own = {"PARLEY_TRUSTED_URLS": provider.url, "TMPDIR": str(tmp_path)}
        yield lambda function: built.environment_of(cloud.stack, function, port, **own)


@pytest.fixture
def start(cloud, environment, log):
    with ExitStack() as stack:

        def start_function(function, **variables):
            runtime = stack.enter_context(RuntimeApi())
            return stack.enter_context(runtime.running(cloud.stack, function, environment(function) | variables, log))

        yield start_function


def test_each_sample_event_is_answered(start, monkeypatch):
    monkeypatch.setattr(Exchange, "do_PUT", Exchange.do_POST, raising=False)
    with Trap() as cloudformation:
        answers = {}
        for path in (ROOT / "events").iterdir():
            event = sample(path.stem)
            event |= {"ResponseURL": f"{cloudformation.origin}/answer"} if "ResponseURL" in event else {}
            answers[path.stem] = start(f"{path.stem.title().replace('_', '')}Function").invoke(event)
    outcome, page = answers.pop("api")
    assert (outcome, page["statusCode"], json.loads(page["body"])["status"]) == ("response", 200, "ok")
    assert answers == {
        "browser": ("response", {"ticket": sample("browser")["ticket"], "next": "stop"}),
        "run_step": ("response", {"ticket": sample("run_step")["ticket"], "next": "stop"}),
        "schedule_due": ("response", {}),
        "sweeper": ("response", {}),
        "web_client_urls": ("response", None),
    }
    assert cloudformation.hits == ["/answer"]


def test_the_api_function_serves_the_same_page_as_the_source(start, deployment):
    event = sample("api")
    event["requestContext"]["http"]["path"] = "/"
    _, page = start("ApiFunction").invoke(event)
    assert (page["statusCode"], page["body"]) == (200, deployment.bearing(None).send("GET", "/").text)


def test_a_background_turn_runs_in_the_built_step_function_and_is_traced(deployment, user, provider, start, log):
    runtime = start("RunStepFunction")
    deployment.run_step = lambda event: runtime.invoke(event)[1]
    provider.will(say("planted reply"))
    assert user.events(user.chat().send_in_background("planted question")).text == "planted reply"
    segments = b""
    while b"DynamoDB" not in segments and b"dynamodb" not in segments:
        segments += runtime.xray.recv(65536)
    eventually(lambda: "TurnMs" in log.text())
    assert (TRACE_ID.encode() in segments, b"planted" in segments, "planted" in log.text()) == (True, False, False)


def test_a_task_runs_in_the_built_browser_function(deploy, provider, start):
    with Site({"/": "High water at noon"}) as site, running_chromium() as cdp_url:
        deployment = deploy(browser=cdp_url)
        runtime = start("BrowserFunction", PARLEY_BROWSER=cdp_url, PARLEY_TRUSTED_URLS=f"{provider.url},{site.origin}")
        deployment.functions["BrowserFunction"].invoke = lambda event: runtime.invoke(event)[1]
        provider.will(browse(start_url=site.origin), do("open"), say("Noon"))
        assert deployment.add_user().connect().grant({"use_browser": "allow"}).chat().send("Go").outcomes == ["Noon"]
    assert "High water at noon" in provider.requests[2].results[0]


def test_the_start_script_streams_a_turn_and_reports_it(cloud, user, provider, environment, log):
    chat_id = user.chat().id
    provider.will(say("planted ", gate := Gate(), "reply"))
    with built.stream_function(cloud.stack, environment("StreamFunction"), log) as url:
        direct = User(url, user.key, provider)
        assert direct.send("GET", "/healthz").status_code == 403
        direct.http.headers.update(built.stream_headers())
        with Chat(direct, chat_id).stream("planted question") as stream:
            stream.until("planted ")
            gate.open()
            assert stream.rest().ending == "run_completed"
    # The process was killed at the last byte, as a freeze would stop it.
    records = [json.loads(line) for line in log.text().splitlines()]
    metrics = {m["Name"] for r in records if "_aws" in r for m in r["_aws"]["CloudWatchMetrics"][0]["Metrics"]}
    assert metrics == {"FirstTokenMs", "TurnMs", "Failures", "InputTokens", "OutputTokens"}
    (ended,) = [record for record in records if record.get("message") == "run ended"]
    assert (ended["fields"]["run_id"], ended["xray_trace_id"]) == (stream.seen.run_id, TRACE_ID)
    assert (user.run(stream.seen.run_id)["trace_id"], "planted" in log.text()) == (TRACE_ID, False)


def test_every_module_and_lazy_library_can_be_imported():
    code = BUILD / "ApiFunction"
    modules = [".".join(path.relative_to(code).with_suffix("").parts) for path in code.glob("parley/**/*.py")]
    script = f"import {', '.join([*modules, 'mcp', 'jsonschema', 'selectolax.lexbor', 'jwt'])}"
    layers = {"PYTHONPATH": f"{built.LAYER}:{built.BROWSER_LAYER}"}
    subprocess.run([built.PYTHON, "-S", "-B", "-c", script], cwd=code, env=layers, check=True)


@pytest.mark.parametrize("layer", ELF_MACHINES)
def test_a_layer_is_for_its_architecture_precompiled_and_within_lambdas_limit(layer):
    parts = (layer, layer.replace("Core", "Browser"), "BrowserFunction")
    files = [path for part in parts for path in (BUILD / part).rglob("*") if path.is_file()]
    assert {path.read_bytes()[18] for path in files if path.suffix == ".so"} == {ELF_MACHINES[layer]}
    sources = [path for path in files if path.suffix == ".py"]
    compiled = [path.parent / "__pycache__" / f"{path.stem}.cpython-313.pyc" for path in sources]
    assert {path.read_bytes()[4] for path in compiled} == {1}, "checked by neither time nor hash"
    assert sum(path.stat().st_size for path in files) < 250 * 2**20, "the largest function: others lack its layer"


def test_the_start_script_can_be_executed():
    script = BUILD / "StreamFunction/run.sh"
    assert (script.stat().st_mode & 0o777, script.read_bytes()[:10], b"\r" in script.read_bytes()) == (
        0o755,
        b"#!/bin/sh\n",
        False,
    )


def test_the_built_template_has_no_anchors_which_cloudformation_refuses():
    events = list(yaml.parse((BUILD / "template.yaml").read_text()))
    assert [event for event in events if getattr(event, "anchor", None) or getattr(event, "value", "") == "<<"] == []


def test_sam_local_is_given_a_template_in_which_it_finds_the_function_and_its_route():
    """Short of Docker: `sam` is replaced by a script that reads the template with SAM's own code."""
    reader = """
import sys
from samcli.lib.providers.api_provider import ApiProvider
from samcli.lib.providers.sam_function_provider import SamFunctionProvider
from samcli.lib.providers.sam_stack_provider import SamLocalStackProvider
from samcli.commands.local.start_api.cli import cli
assert {option for option in sys.argv if option.startswith("--")} <= {o for p in cli.params for o in p.opts}
stacks, _ = SamLocalStackProvider.get_stacks(sys.argv[sys.argv.index("--template") + 1])
function, (route,) = SamFunctionProvider(stacks).get("ApiFunction"), ApiProvider(stacks).routes
variables = function.environment["Variables"]
print("found", route.path, function.handler, len(function.layers), "AWS_ENDPOINT_URL" in variables)
"""
    (sam_python,) = ROOT.glob(".tools/sam-*/bin/python")
    script = f"from tests.stack.sam_local import serve; serve({[str(sam_python), '-c', reader]!r}, '127.0.0.1')"
    environment = os.environ | {"SAM_CLI_TELEMETRY": "0", "__SAM_CLI_APP_DIR": str(sam_python.parents[1])}
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert "found $default api.handler 1 True" in result.stdout, result.stderr
