"""The built stream function, from process start to first token, beside the imports that a usual stack would pay for."""

import logging
import os
import statistics
import subprocess
import time

from tests.support.aws import built
from tests.support.aws.cloud import Cloud
from tests.support.aws.deployment import AwsDeployment
from tests.support.aws.template import ROOT
from tests.support.client import Chat, User
from tests.support.provider import ScriptedProvider

PAIRS = 15
USUAL_LIBRARIES = ROOT / ".tools/usual-libraries"
USUAL_START = """
import boto3, fastapi, jsonschema, openai, pillow_heif
from aws_lambda_powertools import Logger, Metrics, Tracer
fastapi.FastAPI(), boto3.client("dynamodb"), openai.OpenAI(api_key="none", base_url="http://127.0.0.1/v1")
Logger(), Metrics(), Tracer()
print(flush=True)
"""


def usual_start(environment):
    environment = environment | {"PYTHONPATH": f"{built.LAYER}:{USUAL_LIBRARIES}"}
    began = time.perf_counter()
    with subprocess.Popen([built.PYTHON, "-S", "-c", USUAL_START], env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        return time.perf_counter() - began


def first_token(stack, environment, user):
    chat_id, direct = user.chat().id, User("", user.key, None)
    direct.http.headers.update(built.stream_headers())
    began = time.perf_counter()
    with built.stream_function(stack, environment, subprocess.DEVNULL) as direct.http.base_url:
        ready = time.perf_counter() - began
        with Chat(direct, chat_id).stream("Hello") as stream:
            stream.until("ok")
            took = time.perf_counter() - began
            stream.rest()
    return took, ready


def main():
    os.environ |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with Cloud().fresh() as cloud, ScriptedProvider() as provider, built.moto_over_http() as port:
        deployment = AwsDeployment(cloud, provider, sweeping=False, openai_url=provider.url)
        user = deployment.add_user().connect("openai")
        environment = built.environment_of(cloud.stack, "StreamFunction", port, PARLEY_OPENAI_URL=provider.url)
        pairs = [(*first_token(cloud.stack, environment, user), usual_start(environment)) for _ in range(PAIRS + 1)][1:]
        deployment.stop()
    token, ready, usual = (statistics.median(column) * 1000 for column in zip(*pairs, strict=True))
    ratios = sorted(token / usual for token, _, usual in pairs)
    print(f"Parley, start to first token  {token:.0f} ms (listening after {ready:.0f} ms)")
    print(f"The usual imports and clients {usual:.0f} ms")
    print(f"Ratio, median of {PAIRS} pairs      {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")


if __name__ == "__main__":
    main()
