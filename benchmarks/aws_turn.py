"""Counts what one streamed turn asks of AWS, on moto, and works out costs and quotas from the counts."""

import math
import os
import time

from tests.support.aws import meter
from tests.support.aws.cloud import Cloud
from tests.support.aws.deployment import AwsDeployment
from tests.support.issuer import Issuer
from tests.support.provider import ScriptedProvider, say

SECONDS, REPLY_BYTES, PIECES, EARLIER_TURNS = 5, 1024, 32, 10
QUESTION = "Plan three days in Lisbon for two people who like food and walking, and do not like museums or queues."
MINUTES_A_MONTH = 30 * 24 * 60
SWEEP_SECONDS = 0.2
"""Assumed. An empty sweep is sixteen small queries."""
POLL_SECONDS = 0.02
"""Assumed."""
CHAT_LIST_SECONDS = 5

# US dollars, us-east-1, arm64, with no free tier.
WRITE_UNIT, READ_UNIT = 0.625e-6, 0.125e-6
INVOCATION, GB_SECOND = 0.2e-6, 0.0000133334
EDGE_REQUEST, EDGE_FUNCTION, EDGE_GB = 1e-6, 0.1e-6, 0.085
GATEWAY_REQUEST = 1e-6
LOG_GB, TRACE, SAMPLED = 0.5, 5e-6, 0.05
KMS_KEY, SECRET, ALARM = 1, 0.4, 0.1
LOG_BYTES_A_TURN, LOG_BYTES_A_SWEEP, STREAM_BYTES = 2000, 500, 30_000
"""Assumed. A stream wraps each token in about 120 bytes."""

# Default quotas.
CONCURRENCY, TABLE_WRITES_A_SECOND, DUE_WRITES_A_SECOND, EDGE_REQUESTS_A_SECOND = 1000, 40_000, 16 * 1000, 250_000


def round_trips(cloud, provider, chat):
    calls = []
    chat.send("Warm up")
    cloud.calls.clear()
    cloud.latency = 0.1  # So that calls which are sent together are seen to overlap.
    provider.will(lambda _: calls.extend(cloud.calls) or say("ok"))
    chat.send(QUESTION, client_turn_id=os.urandom(16).hex())
    cloud.latency = 0
    return meter.round_trips(calls)


def units(cloud, provider, chat):
    provider.will(*[say("x" * REPLY_BYTES)] * EARLIER_TURNS)
    for _ in range(EARLIER_TURNS):
        chat.send(QUESTION)
    before = cloud.items()
    cloud.calls.clear()
    pace = SECONDS / (PIECES + 3)  # The provider also sends a first chunk and two last ones.
    provider.will(say(*["x" * (REPLY_BYTES // PIECES)] * PIECES, pace=pace))
    began = time.monotonic()
    assert len(chat.send(QUESTION, client_turn_id=os.urandom(16).hex()).text) == REPLY_BYTES
    took = time.monotonic() - began
    return meter.write_units(cloud.calls, before), meter.read_units(cloud.calls), took


def report_costs(stack, writes, reads):
    def gigabytes(function):
        return stack[function]["MemorySize"] / 1024

    turn = {
        "Lambda": INVOCATION + SECONDS * gigabytes("StreamFunction") * GB_SECOND,
        "DynamoDB": writes * WRITE_UNIT + reads * READ_UNIT,
        "CloudFront": EDGE_REQUEST + 2 * EDGE_FUNCTION + STREAM_BYTES / 2**30 * EDGE_GB,
        "Logs and traces": LOG_BYTES_A_TURN / 2**30 * LOG_GB + SAMPLED * TRACE,
    }
    sweep = INVOCATION + SWEEP_SECONDS * gigabytes("SweeperFunction") * GB_SECOND + 16 * 0.5 * READ_UNIT
    idle = {
        "Sweeps": MINUTES_A_MONTH * (sweep + TRACE + LOG_BYTES_A_SWEEP / 2**30 * LOG_GB),
        "Key and secret": KMS_KEY + SECRET,
        "Alarms": ALARM * len(stack.of_type("AWS::CloudWatch::Alarm")),
    }
    for title, costs in (("A million turns", {k: v * 1e6 for k, v in turn.items()}), ("An idle month", idle)):
        print(f"{title}: ${sum(costs.values()):.2f} ({', '.join(f'{k} ${v:.2f}' for k, v in costs.items())})")


def report_open_tab(cloud, user):
    def poll(path, **query):
        cloud.calls.clear()
        user.ok("GET", path, **query)
        compute = INVOCATION + POLL_SECONDS * cloud.stack["ApiFunction"]["MemorySize"] / 1024 * GB_SECOND
        edge = EDGE_REQUEST + EDGE_FUNCTION + GATEWAY_REQUEST
        watching = LOG_BYTES_A_SWEEP / 2**30 * LOG_GB + TRACE  # X-Ray samples the first request of each second.
        return compute + edge + watching + meter.read_units(cloud.calls) * READ_UNIT

    for _ in range(10):
        user.chat()
    pause = user.ok("GET", "/api/changes")["poll_after_seconds"]
    hour = 3600 / pause * poll("/api/changes") + 3600 / CHAT_LIST_SECONDS * poll("/api/chats", limit=10)
    print(f"An open tab: ${hour:.4f} an hour, ${hour * 8 * 22:.2f} a working month, ${hour * 24 * 30:.2f} a whole one")


def report_quotas(table_units):
    for per_minute in (100, 10_000, 1_000_000):
        rate = per_minute / 60
        needs = {
            "concurrent Lambdas": (rate * SECONDS, CONCURRENCY),
            "table write units a second": (rate * table_units, TABLE_WRITES_A_SECOND),
            "due index writes a second": (rate * 2, DUE_WRITES_A_SECOND),
            "CloudFront requests a second": (rate, EDGE_REQUESTS_A_SECOND),
        }
        shares = (f"{math.ceil(need):,} {name} ({need / quota:.0%})" for name, (need, quota) in needs.items())
        print(f"{per_minute:,} turns a minute: {', '.join(shares)}")


def main():
    os.environ |= {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    with Cloud().fresh() as cloud, ScriptedProvider() as provider, Issuer() as issuer:
        deployment = AwsDeployment(
            cloud, provider, sweeping=False, openai_url=provider.url, **issuer.settings("anyone")
        )
        user = deployment.add_user("person@example.com").connect("openai")
        signed_in = deployment.bearing(issuer.token("person@example.com"))
        for way, who in (("an API key", user), ("an ID token", signed_in)):
            print(f"Round trips before the provider request, with {way}: {round_trips(cloud, provider, who.chat())}")
        writes, reads, took = units(cloud, provider, user.chat())
        report_open_tab(cloud, user)
        deployment.stop()
    print(f"A {took:.1f} s turn: {writes.total()} write units ({dict(writes)}), {reads} read units")
    report_costs(cloud.stack, writes.total(), reads)
    report_quotas(writes["table"])


if __name__ == "__main__":
    main()
