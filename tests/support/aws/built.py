"""Runs what `sam build` made, on Lambda's Python, with nothing else on the path."""

import json
import os
import platform
import queue
import socket
import subprocess
import time
from contextlib import contextmanager

from moto.server import ThreadedMotoServer

from tests.support.aws.edge import TRACE_ID, lambda_context
from tests.support.aws.template import ORIGIN_SECRET, REGION, ROOT
from tests.support.loopback import Loopback

BUILD = ROOT / ".aws-sam/build"
PYTHON = ROOT / ".tools/lambda/bin/python"
ON_ARM = platform.machine() in ("aarch64", "arm64")
LAYER = BUILD / ("CoreArm" if ON_ARM else "CoreX86") / "python"
BROWSER_LAYER = BUILD / ("BrowserArm" if ON_ARM else "BrowserX86") / "python"
_RUNTIME = ROOT / ".tools/lambda-runtime"


@contextmanager
def moto_over_http(address="127.0.0.1"):
    """The port at which other processes reach this one's moto."""
    server = ThreadedMotoServer(address, 0, verbose=False)
    server.start()
    try:
        yield server.get_host_and_port()[1]
    finally:
        server.stop()


def environment_of(stack, function, moto_port, **extra):
    """The template's variables, and those that Lambda adds."""
    return {
        **stack.environment(function),
        "PATH": f"{PYTHON.parent}:{os.defpath}",
        "PYTHONPATH": str(LAYER),
        "PYTHONDONTWRITEBYTECODE": "1",
        "LAMBDA_TASK_ROOT": str(BUILD / function),
        "AWS_LAMBDA_FUNCTION_NAME": function,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{moto_port}",
        **extra,
    }


def stream_headers():
    """What CloudFront and the Web Adapter add to a request."""
    return {"x-parley-origin": ORIGIN_SECRET, **lambda_context(900)}


@contextmanager
def started(command, function, environment, log):
    with subprocess.Popen(command, cwd=BUILD / function, env=environment, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def stream_function(stack, environment, log=None):
    """Starts its handler as the Web Adapter does, and gives its address once it takes connections."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    script = BUILD / "StreamFunction" / stack["StreamFunction"]["Handler"]
    with started([script], "StreamFunction", environment | {"AWS_LWA_PORT": str(address[1])}, log) as process:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(address) == 0:
                    break
            time.sleep(0.005)
        yield f"http://127.0.0.1:{address[1]}"


class RuntimeApi(Loopback):
    """The side of Lambda that awslambdaric talks to. It also stands in for the X-Ray daemon."""

    def __init__(self):
        self._events, self._answers = queue.SimpleQueue(), queue.SimpleQueue()

    @contextmanager
    def running(self, stack, function, environment, log):
        with socket.socket(type=socket.SOCK_DGRAM) as self.xray:
            self.xray.bind(("127.0.0.1", 0))
            self.xray.settimeout(10)
            layers = [LAYER, BROWSER_LAYER] if function == "BrowserFunction" else [LAYER]
            environment = environment | {
                "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{self.port}",
                "AWS_XRAY_DAEMON_ADDRESS": f"127.0.0.1:{self.xray.getsockname()[1]}",
                "PYTHONPATH": ":".join(map(str, [*layers, _RUNTIME])),
            }
            with started([PYTHON, "-S", "-m", "awslambdaric", stack[function]["Handler"]], function, environment, log):
                yield self

    def invoke(self, event):
        """`response` or `error`, and its payload."""
        self._events.put(event)
        return self._answers.get(timeout=60)

    def handle(self, exchange):
        if exchange.command == "POST":
            self._answers.put((exchange.path.rpartition("/")[2], json.loads(exchange.body)))
            return exchange.answer(202)
        event = self._events.get()
        invocation = {
            "Aws-Request-Id": "request-1",
            "Deadline-Ms": int(time.time() * 1000) + 60_000,
            "Invoked-Function-Arn": "arn:aws:lambda:us-east-1:123456789012:function:parley",
            "Trace-Id": f"Root={TRACE_ID};Parent=53995c3f42cd8ad8;Sampled=1",
        }
        return exchange.answer(200, event, {f"Lambda-Runtime-{name}": value for name, value in invocation.items()})
