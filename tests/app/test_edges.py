"""What holds for every route."""

import logging
import re

import pytest

from parley.core.limits import BODY_BYTES
from tests.support.client import error_of, message_of
from tests.support.provider import refuse, say

ORIGIN = "https://app.example"
OPEN_ROUTES = {
    "/healthz",
    "/api/version",
    "/api/callbacks/turn",
    "/api/uploads/{capability}",
    "/api/twilio/inbound",
    "/api/shared/{token}",
    "/api/shared/{token}/messages/{number}/images/{position}",
}
BODIES = {
    "pick_option": {"decision_id": "a", "value": "b"},
    "save_artifact_state": {"message_id": "a", "artifact_id": "b", "revision": 1, "state": {}},
    "run_artifact_action": {"message_id": "a", "artifact_id": "b", "revision": 1, "action": "c"},
    "post_update": {"job": "a", "stage": "b", "text": "c"},
    "generate_image": {"prompt": "A cat"},
    "answer_approval": {"approve": True},
    "stream_message": {"text": "Hi"},
    "send_message": {"text": "Hi"},
}


def operations(user):
    for path, methods in user.ok("GET", "/openapi.json")["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation["operationId"]


def test_no_route_works_without_a_token(deployment):
    nobody = deployment.bearing(None)
    for method, path, _ in operations(nobody):
        if path not in OPEN_ROUTES:
            assert nobody.send(method, re.sub(r"{\w+}", "x", path)).status_code == 401, path


def test_a_read_key_changes_nothing(user):
    reader = user.with_key("read")
    for method, path, _ in operations(user):
        if method != "GET" and path not in {*OPEN_ROUTES, "/api/show"}:  # Ollama reads a model with a POST.
            assert reader.send(method, re.sub(r"{\w+}", "x", path)).status_code == 403, path


def test_another_users_objects_are_absent(user, newcomer):
    chat = user.chat()
    ids = {
        "chat_id": chat.id,
        "session_id": chat.id,
        "run_id": chat.send("Private").run_id,
        "agent_id": user.ok("POST", "/api/agents", {"name": "Mine"})["id"],
        "schedule_id": user.ok(
            "POST", "/api/schedules", {"chat_id": chat.id, "instruction": "Hi", "cron": "0 0 1 1 *"}
        )["id"],
        "key_id": user.list("/api/keys")[0]["id"],
    }
    for method, path, name in operations(user):
        if (wanted := re.findall(r"{(\w+)}", path)) and wanted[0] in ids:
            response = newcomer.send(method, path.format_map(dict.fromkeys(wanted, "x") | ids), BODIES.get(name, {}))
            assert error_of(response) == (404, "not_found"), path
    assert chat.texts() == ["Private", "ok"]


@pytest.mark.parametrize(
    ("body", "kind", "named"),
    [
        (b'{"text": ', "application/json", "not JSON"),
        (b'{"text": "\xff"}', "application/json", "UTF-8"),
        (b'{"text": "\\ud800"}', "application/json", "text"),
        (b'{"text": "Hi", "\\ud800": 1}', "application/json", ""),
        (b"[" * 100_000, "application/json", "JSON"),
        (b'{"text": "Hi"}', "application/x-www-form-urlencoded", "Content-Type"),
    ],
    ids=["cut short", "not UTF-8", "half a character", "half a character in a name", "deep", "curl without -H"],
)
def test_an_unreadable_body_is_explained(user, body, kind, named):
    response = user.http.post(f"{user.chat().path}/messages", content=body, headers={"content-type": kind})
    assert (error_of(response), named in message_of(response)) == ((422, "invalid_request"), True)


def test_a_body_with_a_byte_order_mark_is_read(user):
    response = user.http.post(
        "/api/chats", content='{"title": "é"}'.encode("utf-8-sig"), headers={"content-type": "application/json"}
    )
    assert response.json()["title"] == "é"


@pytest.mark.parametrize("body", [b" " * (BODY_BYTES + 1), [b" " * 2**20] * 5], ids=["declared", "chunked"])
def test_a_body_past_the_limit_is_refused(user, body):
    response = user.http.post("/api/chats", content=body, headers={"content-type": "application/json"})
    assert error_of(response) == (413, "too_large")


def test_unknown_paths_and_methods_have_the_same_error_shape_and_an_id(user):
    answers = [user.send("GET", "/api/nothing"), user.send("PUT", "/api/me"), user.send("GET", "/api/runs/nonsense")]
    assert [error_of(answer) for answer in answers] == [
        (404, "not_found"),
        (405, "method_not_allowed"),
        (404, "not_found"),
    ]
    assert len({answer.headers["x-request-id"] for answer in answers}) == 3


def test_an_allowed_origin_can_read_streams_and_every_kind_of_error(deploy, monkeypatch, caplog):
    deployment = deploy(allowed_origins=f"{ORIGIN}/, https://other.example")
    user = deployment.add_user().connect()
    chat = user.chat()
    user.http.headers["origin"] = ORIGIN
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization,last-event-id"}
    monkeypatch.setattr(deployment.services.agents, "page", lambda *_: int("plan" + "ted"))
    answers = [
        user.http.options(f"{chat.path}/messages/stream", headers=asking),
        chat.try_send("Hi"),
        user.http.get("/api/me", headers={"authorization": "none"}),
        user.http.post("/api/chats", content=b" " * (BODY_BYTES + 1)),
        user.send("GET", "/api/agents"),
    ]
    assert [answer.status_code for answer in answers] == [200, 200, 401, 413, 500]
    assert {answer.headers["access-control-allow-origin"] for answer in answers} == {ORIGIN}
    assert all("x-request-id" in answer.headers for answer in answers)
    assert "planted" not in answers[-1].text + str([vars(record) for record in caplog.records])
    assert (
        "access-control-allow-origin"
        not in user.http.get("/api/me", headers={"origin": "https://evil.example"}).headers
    )


def test_no_other_origin_is_allowed_by_default(user):
    assert "access-control-allow-origin" not in user.http.get("/api/me", headers={"origin": ORIGIN}).headers


def test_logs_hold_no_text_and_no_secret(newcomer, provider, caplog):
    caplog.set_level(logging.DEBUG, "parley")
    newcomer.ok("PUT", "/api/providers/openai", {"api_key": "sk-planted"})
    provider.will(say("planted reply"), refuse(401, {"error": {"message": "sk-planted"}}))
    for _ in range(2):
        newcomer.chat().send("planted question")
    logged = str([vars(record) for record in caplog.records])
    assert ("run ended" in logged, "planted" in logged, newcomer.key in logged) == (True, False, False)
