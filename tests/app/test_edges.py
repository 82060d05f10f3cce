"""What holds for every route."""

import re

import pytest

from parley.core.limits import BODY_BYTES
from tests.faults.household import move_in, neighbours
from tests.support.client import error_of, message_of
from tests.support.rooms import channel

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
READS_BY_POST = {"ollama_show"}
FOR_A_RUN_KEY = {
    *("create_chat", "update_chat", "fork_chat", "send_message", "stream_message", "cancel_run", "retry_run"),
    *("answer_approval", "post_update", "generate_image", "transcribe", "check_provider", "check_agent"),
    *("upload_attachment", "begin_upload", "complete_upload"),
    *("create_schedule", "pause_schedule", "resume_schedule", "run_schedule_now"),
    *("pick_option", "sync_chat", "save_artifact_state", "run_artifact_action"),
    *("import_chats", "begin_import", "grant_import_part", "start_import", "delete_import"),
    *("begin_export", "delete_export"),
    *("create_room", "rename_room", "add_member", "invite_person", "send_room_message", "mark_room_read"),
    *("upload_room_file", "begin_room_upload", "complete_room_upload"),
    *("create_chat_completion", "create_response", "create_embeddings", "generate"),
    *("ollama_chat", "ollama_generate", "ollama_embed", "ollama_embed_prompt"),
    *("send_in_session", "attach_to_session", "check_in", "suggest_followup", "summarize_session"),
    *("answer_in_realtime", "answer_in_realtime_v1"),
}
"""Every other route that changes something needs `admin`."""
NOBODYS = {"provider_id": "openai", "medium": "sms", "model": "fake", "number": "0"}
"""What a path may hold that names nobody's property. Any other kind of id needs a place in the household."""
BODIES = {
    "pick_option": {"decision_id": "a", "value": "b"},
    "save_artifact_state": {"message_id": "a", "artifact_id": "b", "revision": 1, "state": {}},
    "run_artifact_action": {"message_id": "a", "artifact_id": "b", "revision": 1, "action": "c"},
    "post_update": {"job": "a", "stage": "b", "text": "c"},
    "generate_image": {"prompt": "A cat"},
    "answer_approval": {"approve": True},
    "stream_message": {"text": "Hi"},
    "send_message": {"text": "Hi"},
    "send_room_message": {"client_message_id": "a", "text": "Hi"},
    "rename_room": {"name": "a"},
    "mark_room_read": {"seq": 1},
    "add_room_agent": {"agent_id": "default"},
    "begin_room_upload": {"name": "a"},
    "update_mcp_server": {"headers": {}},
    "review_mcp_server": {"listing_id": "a"},
    "begin_mcp_authorization": {"redirect_uri": "https://app.example/back"},
    "complete_mcp_authorization": {"code": "a", "state": "b"},
}
IDS_IN_BODIES = {
    "create_chat": {"agent_id": "{agent_id}"},
    "create_schedule": {"chat_id": "{chat_id}", "instruction": "Hi", "cron": "0 0 1 1 *"},
    "send_in_session": {"session_id": "{chat_id}", "message": "Hi"},
    "check_in": {"session_id": "{chat_id}", "message": "Hi"},
    "suggest_followup": {"session_id": "{chat_id}"},
    "create_response": {"model": "fake", "input": "Hi", "previous_response_id": "{response_id}"},
}


def guarded_routes(user):
    for path, methods in user.ok("GET", "/openapi.json")["paths"].items():
        for method, operation in methods.items():
            if path not in OPEN_ROUTES:
                yield method.upper(), path, operation["operationId"]


def let_in(user, routes):
    """The routes that do not turn this caller away."""
    answers = {name: user.send(method, re.sub(r"{\w+}", "x", path)) for method, path, name in routes}
    return {name for name, answer in answers.items() if answer.status_code != (403 if user.key else 401)}


def test_no_route_works_without_a_token(deployment):
    nobody = deployment.bearing(None)
    assert let_in(nobody, guarded_routes(nobody)) == set()


@pytest.mark.only_on("local")
@pytest.mark.parametrize(("scope", "allowed"), [("read", READS_BY_POST), ("run", READS_BY_POST | FOR_A_RUN_KEY)])
def test_a_weak_key_changes_only_what_its_scope_allows(operator, scope, allowed):
    changes = [route for route in guarded_routes(operator) if route[0] != "GET"]
    assert let_in(operator.with_key(scope), changes) == allowed


@pytest.mark.only_on("local")
def test_the_operators_routes_need_an_operator_with_an_admin_key(newcomer, operator):
    routes = [route for route in guarded_routes(operator) if route[1].startswith("/api/operator/")]
    assert let_in(operator, routes) == {name for _, _, name in routes} != set()
    assert let_in(newcomer, routes) | let_in(operator.with_key("run"), routes) == set()


@pytest.mark.only_on("local")
def test_another_users_things_are_absent_from_every_route(deploy):
    with neighbours() as near:
        deployment = deploy(**near.settings)
        home, stranger = move_in(deployment, near), deployment.add_user().connect()
        own = {"chat_id": stranger.chat().id, "room_id": channel(stranger).id}
        routes = [route for route in guarded_routes(stranger) if not route[1].startswith("/api/operator/")]
        theirs, before = NOBODYS | home.ids, what_is_shown(home, routes)
        for method, path, name in routes:
            body = {key: value.format_map(theirs) for key, value in IDS_IN_BODIES.get(name, {}).items()}
            owned = [kind for kind in re.findall(r"{(\w+)}", path) if kind not in NOBODYS]
            if owned or body:
                answer = stranger.send(method, path.format_map(theirs), body or BODIES.get(name, {}))
                assert answer.status_code == 404, f"{name}: {answer.text}"
            if (method == "GET" or len(owned) > 1) and name not in ("list_people", "add_member"):  # Names are public.
                # Inside a chat or a room of the stranger's own, too.
                answer = stranger.send(method, path.format_map(theirs | own), q="planted", wait=0)
                assert "planted" not in answer.text, name
        assert what_is_shown(home, routes) == before


def what_is_shown(home, routes):
    """To the owner, of each thing by its id. It proves that the stranger's 404s were about real things."""
    paths = [path.format_map(NOBODYS | home.ids) for method, path, _ in routes if method == "GET" and "_id}" in path]
    answers = {path: home.user.send("GET", path) for path in paths}
    assert [path for path, answer in answers.items() if answer.status_code == 404] == []
    return {path: answer.content for path, answer in answers.items() if not path.endswith("/export")}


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
