"""A store that cannot be written says so, loses nothing that it acknowledged, and needs no restart to recover."""

import resource
import sys
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from botocore.client import BaseClient
from botocore.exceptions import EndpointConnectionError

from tests.support.client import error_of, message_of
from tests.support.invariants import check_invariants
from tests.support.loopback import eventually
from tests.support.pictures import picture
from tests.support.provider import Call, Gate, say

UNAVAILABLE = (503, "unavailable")
LONG, TOO_LONG_FOR_AN_ITEM = "word " * 10_000, "😀" * 100_000


@contextmanager
def table_unwritable(deployment, backend_name):
    with full_database(deployment) if backend_name == "local" else unreachable("dynamodb"):
        yield {"local": "the disk is full", "aws": "AWS dynamodb failed"}[backend_name]


@contextmanager
def full_database(deployment):
    """Past its page limit, SQLite gives the error of a full disk."""

    async def limit(pages):
        table = deployment.services.backend.table
        await table._flusher
        table._writer.execute(f"PRAGMA max_page_count = {pages}")

    deployment.call(limit(1))
    yield
    deployment.call(limit(2**30))


@contextmanager
def unreachable(service):
    request = BaseClient._make_request

    def failing(client, *arguments):
        if client.meta.service_model.service_name == service:
            raise EndpointConnectionError(endpoint_url="down")
        return request(client, *arguments)

    with patch.object(BaseClient, "_make_request", failing), patch("parley.backends.aws.table._WAITS", (0,)):
        yield


def test_a_message_that_cannot_be_saved_is_refused_and_can_be_sent_again(deployment, backend_name, user, provider):
    chat = user.chat()
    chat.send("Before")
    with table_unwritable(deployment, backend_name) as cause:
        refused = chat.try_send(LONG, client_turn_id="once")
        assert (error_of(refused), cause in message_of(refused), len(provider.requests)) == (UNAVAILABLE, True, 1)
        if backend_name == "local":
            assert chat.texts() == ["Before", "ok"], "a full disk can still be read"
    assert chat.send(LONG, client_turn_id="once").ending == "run_completed"
    check_invariants(deployment, chat, ["Before", LONG])


@pytest.mark.parametrize("way", ["stream", "background"])
def test_a_reply_that_cannot_be_saved_is_never_called_complete(
    deployment, backend_name, user, provider, pass_time, caplog, way
):
    chat, gate = user.chat(), Gate()
    provider.will(say(gate, LONG), say("Again"))
    if way == "stream":
        with chat.stream("Go", on_disconnect="continue") as stream:
            run_id = stream.until(bool).run_id
    else:
        run_id = chat.send_in_background("Go")
    assert gate.reached.wait(10)
    with table_unwritable(deployment, backend_name):
        gate.open()
        eventually(lambda: {"background work failed", "step raised", "invocation failed"} & set(caplog.messages))
    pass_time(16)
    events = user.events(run_id)
    assert events.error["code"] == "interrupted" if way == "stream" else events.text == "Again"
    check_invariants(deployment, chat, ["Go"])


@pytest.mark.only_on("aws")
def test_with_the_bucket_down_plain_turns_go_on_and_the_rest_say_why(deployment, user, provider):
    chat = user.chat()
    image = chat.upload(picture("PNG", (8, 8)))
    with unreachable("s3"):
        for refused in (
            chat.try_upload(picture("PNG", (8, 8))),
            chat.try_send(TOO_LONG_FOR_AN_ITEM),
            chat.content(image),
        ):
            assert (error_of(refused), "AWS s3 failed" in message_of(refused)) == (UNAVAILABLE, True)
        assert chat.send("Plain").ending == "run_completed"
        provider.will(say(Call("get_current_datetime")))
        failed = chat.send("With a tool")
        assert failed.error["code"] == "unavailable"
    assert user.events(user.ok("POST", f"/api/runs/{failed.run_id}/retry")["run_id"]).ending == "run_completed"
    assert chat.content(image).status_code == 200
    check_invariants(deployment, chat, ["Plain", "With a tool"])


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit a process that is running.")
def test_the_real_server_outlives_files_that_cannot_grow(process):
    chat = process.start_with_model().owner.chat()
    chat.send("Before")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
    for refused in (
        chat.try_send("During"),
        chat.try_send(TOO_LONG_FOR_AN_ITEM),
        chat.try_upload(picture("PNG", (8, 8))),
    ):
        assert (error_of(refused), "disk" in message_of(refused) or "file" in message_of(refused)) == (
            UNAVAILABLE,
            True,
        )
    assert list(process.data.rglob(".writing-*")) == []
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    chat.send("After")
    process.kill()
    process.start_with_model()
    assert chat.texts() == ["Before", "ok", "After", "ok"]
