import json

import pytest

from tests.support.client import error_of, message_of
from tests.support.loopback import eventually
from tests.support.pictures import picture
from tests.support.provider import Call, Gate, refuse, say

local = pytest.mark.only_on("local")
SESSIONS = "/v1/chat/sessions"


@pytest.fixture
def user(deployment):
    return deployment.add_user().connect()


def tell(user, message, session="kitchen", **more):
    return user.ok("POST", "/v1/chat", {"message": message, "session_id": session, **more})


def attach(user, name, data):
    return user.http.post("/v1/chat/attachments", files={"file": (name, data)}, data={"session_id": "kitchen"})


def test_a_named_session_is_a_chat_that_remembers_and_can_be_deleted(user, provider, newcomer):
    provider.will(say(Call("get_current_datetime")), say("Hello Ana"), say("An", "a"))
    first = tell(user, "I am Ana", client_turn_id="1")
    assert tell(user, "I am Ana", client_turn_id="1")["run_id"] == first["run_id"]
    lines = user.send(
        "POST", "/v1/chat", {"message": "Who?", "session_id": first["chat_id"], "stream": True, "tools": False}
    ).text
    chunks = [json.loads(line[6:]) for line in lines.splitlines() if line.startswith("data: {")]
    assert "".join(each["choices"][0]["delta"].get("content", "") for each in chunks) == "Ana"
    assert (provider.requests[2].conversation, provider.requests[2].tools) == (["I am Ana", "Hello Ana", "Who?"], {})
    session = user.ok("GET", f"{SESSIONS}/kitchen")
    assert (len(session["messages"]), session["usage"]["output_tokens"], session["in_flight"]) == (4, 600, None)
    assert newcomer.send("GET", f"{SESSIONS}/kitchen").status_code == 404
    assert user.with_key("run").send("DELETE", f"{SESSIONS}/kitchen").status_code == 403
    user.ok("DELETE", f"{SESSIONS}/kitchen")
    assert (user.list("/api/chats"), tell(user, "Hi")["chat_id"] == first["chat_id"]) == ([], False)


@local
def test_a_model_holds_for_one_turn_and_a_failure_says_that_the_message_is_saved(user, provider):
    user.ok("PUT", "/api/providers/openai_compatible", {"models": ["fake", "other"]})
    provider.will(say("Hi"), refuse(400))
    assert tell(user, "One", model="other")["model"] == "other"
    failed = user.send("POST", "/v1/chat", {"message": "Two", "session_id": "kitchen"})
    assert (error_of(failed), failed.headers["x-should-retry"]) == ((400, "provider_rejected_request"), "false")
    assert (provider.requests[1]["model"], user.ok("GET", f"{SESSIONS}/kitchen")["messages"][-1]["text"]) == (
        "fake",
        "Two",
    )


def test_a_running_turn_can_be_hydrated_polled_and_steered(user, provider):
    provider.will(say("Looking", gate := Gate(), Call("get_current_datetime")), say("Midi"))
    chat = user.chat()
    path, check_in = f"{SESSIONS}/{chat.id}", {"session_id": chat.id, "message": "In French", "client_turn_id": "c"}
    assert user.ok("GET", f"{path}/status")["status"] == "idle"
    with chat.stream("Time?") as stream:
        flying = eventually(lambda: (found := user.ok("GET", path)["in_flight"]) and found["partial_output"] and found)
        assert [user.ok("POST", "/v1/chat/check-in", check_in)["run_id"] for _ in range(2)] == [flying["run_id"]] * 2
        gate.open()
        stream.rest()
    status = user.ok("GET", f"{path}/status", since=flying["seq"])
    rest = "".join(delta["event"].get("delta", "") for delta in status["deltas"])
    assert (status["status"], flying["partial_output"] + rest) == ("succeeded", "Looking\n\nMidi")
    assert user.ok("GET", f"{path}/status", since=status["seq"])["deltas"] == []
    assert ["In French" in str(sent.messages) for sent in provider.requests] == [False, True]
    assert chat.texts() == ["Time?", "In French", "Looking\n\nMidi"]
    late = user.send("POST", "/v1/chat/check-in", check_in | {"client_turn_id": "d"})
    chat.send("More")
    assert (error_of(late), len(user.ok("GET", f"{path}/status", since=status["seq"])["deltas"]) > 2) == (
        (409, "wrong_state"),
        True,
    )


@local
def test_the_list_leaves_out_the_terminals_litter_and_other_folders(user):
    typed = [
        ("/a", "Plan a trip"),
        ("/a", "plan  a TRIP"),
        ("/a", "/quit"),
        ("/a", "[manual save]"),
        ("/a", "..."),
        ("/b", "Other"),
    ]
    for folder, text in typed:
        user.chat(label=folder).send(text)
    user.chat(label="/a")
    user.chat().send("/quit")

    def listed(**query):
        return [(each["source"], each["title"]) for each in user.list(SESSIONS, **query)]

    assert listed() == [("chat", "/quit"), ("tui", "Other"), ("tui", "plan a TRIP")]
    assert (listed(root="/b/")[1:], listed(include_tui=0)) == ([("tui", "Other")], [("chat", "/quit")])


@local
def test_a_summary_is_cached_until_the_next_message_and_a_follow_up_is_one_line(user, provider):
    provider.will(say("Go"), say('**"Lisbon trip"**\nA trip is planned.'), say('"What about food?"\nOr not.'))
    tell(user, "Plan a trip")
    made, cached = (user.ok("POST", f"{SESSIONS}/kitchen/summarize") for _ in range(2))
    assert (made, cached["cached"]) == (
        {"title": "Lisbon trip", "summary": "A trip is planned.", "cached": False},
        True,
    )
    assert user.list(SESSIONS)[0]["summary"]["title"] == "Lisbon trip"
    assert user.ok("POST", "/v1/chat/suggest-followup", {"session_id": "kitchen"}) == {"suggestion": "What about food?"}
    tell(user, "More")
    assert user.ok("POST", f"{SESSIONS}/kitchen/summarize")["cached"] is False


def test_text_files_and_images_reach_the_model(user, provider):
    user.connect(model={"id": "fake", "image_input": True})
    saved_on_windows = attach(user, "notas é.txt", "um\r\ndois".encode("utf-8-sig")).json()
    image = attach(user, "photo", picture("PNG", (8, 8))).json()
    chat_id = tell(user, "Read", attachment_ids=[saved_on_windows["id"], image["id"]])["chat_id"]
    tell(user, "Again")
    for sent in provider.requests:
        assert ("[Attached file: notas é.txt]\\num\\ndois\\n" in str(sent.conversation[0]), len(sent.images)) == (
            True,
            1,
        )
    download = user.send("GET", f"/api/chats/{chat_id}/attachments/{saved_on_windows['id']}/content")
    assert (download.text, download.headers["content-disposition"]) == (
        "um\ndois",
        "attachment; filename*=UTF-8''notas%20%C3%A9.txt",
    )


@local
def test_a_file_that_cannot_be_read_says_why(user):
    assert "UTF-8" in message_of(attach(user, "a.txt", "text".encode("utf-16")))
    assert error_of(attach(user, "a.txt", b"x" * (2**19 + 1))) == (413, "too_large")
    assert error_of(attach(user, "a.png", picture("PNG", (64, 64))[:60])) == (415, "unusable_image")


@local
def test_a_retry_still_sees_the_check_in(user, provider):
    provider.will(say("Deleting", Gate()))
    chat = user.chat()
    with chat.stream("Delete the logs") as stream:
        run_id = stream.until("Deleting").run_id
        user.ok("POST", "/v1/chat/check-in", {"session_id": chat.id, "message": "Keep 2024"})
        user.ok("POST", f"/api/runs/{run_id}/cancel")
    user.events(user.ok("POST", f"/api/runs/{run_id}/retry")["run_id"])
    assert "Keep 2024" in provider.requests[1].conversation[-1]
