"""What differs when Lambda, and not a server, answers a request."""

import asyncio
import time

import httpx
import pytest
from fastapi import Request, Response

from parley.app.api import create_app
from parley.aws.origin import Origin
from parley.backends.store_format import FORMAT, StoreFormat
from parley.core.errors import SetupError
from parley.core.limits import BODY_BYTES
from tests.support.aws import meter
from tests.support.aws.built import stream_headers
from tests.support.aws.edge import PAYLOAD_BYTES, TRACE_ID
from tests.support.aws.template import ORIGIN_SECRET
from tests.support.client import error_of, message_of
from tests.support.loopback import eventually
from tests.support.provider import Gate, say

pytestmark = pytest.mark.only_on("aws")


@pytest.fixture
def probes(monkeypatch):
    """Adds routes on the stream origin that do what none of Parley's own may be doing yet."""
    done = []

    def with_probes(services, **options):
        app = create_app(services, **options)

        @app.post("/api/tools-probe/later", status_code=204)
        async def leave_work_behind():
            async def work():
                await asyncio.sleep(0.2)
                done.append("work")

            services.engine.tasks.spawn(work())

        @app.get("/api/tools-probe/address")
        async def tell_address(request: Request):
            return Response(f"{request.base_url} {'x-parley-origin' in request.headers}")

        return app

    monkeypatch.setattr("parley.aws.stream.create_app", with_probes)
    return done


def straight_to_the_stream_function(deployment, method, path, headers):
    async def ask(app):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://origin") as client:
            return await client.request(method, path, headers=headers)

    with deployment.functions["StreamFunction"].instance() as instance:
        return instance.host.loop.run_until_complete(ask(instance.entry))


@pytest.mark.parametrize("secret", [{}, {"x-parley-origin": ""}, {"x-parley-origin": ORIGIN_SECRET + "x"}])
def test_a_request_that_did_not_come_through_cloudfront_is_refused(deployment, secret):
    request = {"http": {"method": "GET", "path": "/healthz", "sourceIp": "127.0.0.1"}}
    reply = deployment.functions["ApiFunction"].invoke({"version": "2.0", "headers": secret, "requestContext": request})
    streamed = straight_to_the_stream_function(deployment, "GET", "/healthz", secret)
    assert (reply["statusCode"], error_of(streamed)) == (403, (403, "forbidden"))


def test_an_origin_will_not_start_without_a_secret():
    with pytest.raises(SetupError, match="ORIGIN_SECRET"):
        Origin(None, None, "", 1, None)


def test_the_app_sees_the_viewers_address_and_not_the_secret(probes, deployment):
    headers = stream_headers() | {"x-parley-host": "chat.example.com"}
    answer = straight_to_the_stream_function(deployment, "GET", "/api/tools-probe/address", headers)
    assert answer.text == "https://chat.example.com/ False"


def test_no_reply_leaves_the_stream_function_empty_or_before_its_work_is_done(probes, deployment):
    at_origin = straight_to_the_stream_function(deployment, "POST", "/api/tools-probe/later", stream_headers())
    assert (at_origin.status_code, at_origin.content, at_origin.headers["x-parley-status"]) == (200, b"\n", "204")
    at_edge = deployment.bearing(None).send("POST", "/api/tools-probe/later")
    assert (at_edge.status_code, at_edge.content, probes) == (204, b"", ["work", "work"])


def test_a_slow_call_ends_with_a_typed_504_that_sdks_do_not_retry(deploy, provider, monkeypatch):
    monkeypatch.setattr("parley.aws.stream.FIRST_BYTE_SECONDS", 1)
    user = deploy().add_user().connect()
    provider.will(say(Gate()))
    answer = user.send("POST", "/api/providers/openai_compatible/check")
    assert (error_of(answer), answer.headers["x-should-retry"]) == ((504, "timeout"), "false")


def test_a_stream_ends_before_lambdas_deadline_and_can_be_resumed(deployment, user, provider):
    user.chat().send("Warm up")
    provider.will(say("One. ", gate := Gate(), "Two."))
    run_id = user.chat().send_in_background("Count")
    eventually(lambda: deployment.holds("One. "))
    deployment.functions["StreamFunction"].timeout = 5
    before = user.events(run_id)
    deployment.functions["StreamFunction"].timeout = 900
    gate.open()
    assert (before.text, user.events(run_id, after=before[-1].id).text) == ("One. ", "Two.")


def test_a_reply_is_finished_and_saved_although_its_client_has_left(user, provider):
    provider.will(say("One. ", gate := Gate(), "Two."))
    chat = user.chat()
    with chat.stream("Count") as stream:
        run_id = stream.until("One. ").run_id
    gate.open()
    eventually(lambda: chat.texts() == ["Count", "One. Two."])
    assert user.run(run_id)["trace_id"] == TRACE_ID


def test_the_largest_body_fits_a_lambda_event_as_base64():
    room_for_headers = 64 * 1024
    assert BODY_BYTES * 4 / 3 + room_for_headers < PAYLOAD_BYTES


def test_a_store_in_a_newer_format_is_refused(deployment, user):
    store = deployment.services.store
    deployment.call(store.commit(StoreFormat(number=FORMAT + 1, version="*")))
    answer = user.send("GET", "/api/runs/any/events")
    assert (error_of(answer), "Upgrade Parley" in message_of(answer)) == ((503, "unavailable"), True)


def test_a_slow_aws_call_does_not_hold_up_the_event_loop(cloud, deployment):
    async def ticks_during_a_commit():
        commit, ticks = asyncio.create_task(deployment.services.store.commit(StoreFormat(number=FORMAT))), 0
        while not commit.done():
            ticks += 1
            await asyncio.sleep(0.001)
        return ticks

    cloud.weather.script.append(lambda send: time.sleep(0.2) or send())
    assert deployment.call(ticks_during_a_commit()) > 2


def test_a_warm_turn_makes_three_round_trips_before_it_asks_the_model(cloud, newcomer, provider):
    chat, calls = newcomer.connect("openai").chat(), []
    chat.send("Warm up")
    cloud.calls.clear()
    cloud.latency = 0.1  # Long enough that calls which are sent together overlap.
    provider.will(lambda _: calls.extend(cloud.calls) or say("ok"))
    chat.send("Hi", client_turn_id="1")
    assert meter.round_trips(calls) == 3
