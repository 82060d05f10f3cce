"""`make sam-local`: the template's resources in moto, and `sam local start-api` against them.

The api function runs in SAM's container. Steps, timers and the sweeper run in this process, which has moto.
"""

import json
import logging
import os
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

from tests.support.aws.built import BUILD, LAYER, ON_ARM, moto_over_http
from tests.support.aws.cloud import Cloud
from tests.support.aws.deployment import AwsDeployment
from tests.support.aws.template import ORIGIN_SECRET, REGION

_HOST = "host.docker.internal"
_GREETING = """
Try:  curl http://127.0.0.1:3000/api/me -H 'x-parley-origin: {secret}' -H 'authorization: Bearer {key}'
Streams, which `sam local` cannot serve, are at {url}
"""


def local_template(stack, endpoint):
    """The built api function alone, with its references resolved, since `sam local` resolves few."""
    function = stack["ApiFunction"]
    variables = {name: value for name, value in stack.environment("ApiFunction").items() if "OIDC" not in name}
    trusted = {"PARLEY_TRUSTED_URLS": os.environ.get("PARLEY_TRUSTED_URLS", "")}
    properties = {
        **{name: function[name] for name in ("Handler", "Runtime", "Timeout", "MemorySize")},
        "CodeUri": str(BUILD / "ApiFunction"),
        "Architectures": ["arm64" if ON_ARM else "x86_64"],
        "Layers": [{"Ref": "Core"}],
        "Environment": {"Variables": variables | trusted | {"AWS_ENDPOINT_URL": endpoint}},
        "Events": {"Everything": {"Type": "HttpApi"}},
    }
    return {
        "Transform": "AWS::Serverless-2016-10-31",
        "Resources": {
            "Core": {"Type": "AWS::Serverless::LayerVersion", "Properties": {"ContentUri": str(LAYER.parent)}},
            "ApiFunction": {"Type": "AWS::Serverless::Function", "Properties": properties},
        },
    }


def _address_for_containers():
    """Docker Desktop passes them on to loopback. On Linux they reach the host only at the bridge's gateway."""
    inspect = ["docker", "network", "inspect", "bridge", "--format", "{{(index .IPAM.Config 0).Gateway}}"]
    try:
        gateway = subprocess.run(inspect, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        sys.exit("`sam local` needs Docker, and none is running. `make run` needs none.")
    return gateway if sys.platform == "linux" else "127.0.0.1"


def serve(sam, address):
    os.environ |= {"AWS_DEFAULT_REGION": REGION, "AWS_EC2_METADATA_DISABLED": "true"}
    os.environ.pop("AWS_PROFILE", None)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    trusted = os.environ.get("PARLEY_TRUSTED_URLS", "").split(",")
    with Cloud().fresh() as cloud, moto_over_http(address) as port:
        workers = AwsDeployment(cloud, SimpleNamespace(url=f"http://{_HOST}"), trusted_urls=filter(None, trusted))
        cloud.default_runner = workers.run_step
        template = BUILD.parent / "local.json"
        template.write_text(json.dumps(local_template(cloud.stack, f"http://{_HOST}:{port}")))
        key = workers.add_user("owner@localhost", operator=True).key
        print(_GREETING.format(secret=ORIGIN_SECRET, key=key, url=workers.url), flush=True)
        options = ["--template", template, "--add-host", f"{_HOST}:host-gateway", "--warm-containers", "lazy"]
        with suppress(KeyboardInterrupt):
            subprocess.run([*sam, "local", "start-api", *options], check=False)
        workers.stop()


if __name__ == "__main__":
    serve(sys.argv[1:], _address_for_containers())
