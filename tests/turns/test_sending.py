from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from parley.core import streaming
from parley.core.limits import MESSAGE_CHARACTERS
from tests.support.client import error_of, message_of
from tests.support.loopback import eventually
from tests.support.provider import CUT, TOKENS_READ, TOKENS_WRITTEN, Gate, refuse, say


def test_a_turn_is_streamed_stored_and_replayed(user, provider):
    provider.will(say("Hel", "lo"))
    chat = user.chat()
    events = chat.send("Hi")
    question, reply = chat.messages()
    assert events[0].payload == {"provider": "openai_compatible", "model": "fake"}
    assert events.kinds[-3:] == ["usage", "message_completed", "run_completed"]
    assert events.of("message_completed")[0] | {"message_id": reply["id"], "text": "Hello"} == events[-2].payload
    assert (question["source"], reply["source"], reply["interrupted"]) == ("text_input", "text_output", False)
    run = user.run(events.run_id)
    assert (run["status"], run["profile"], run["reply_id"]) == ("succeeded", "web_chat:v1", reply["id"])
    assert (run["usage"]["input_tokens"], run["usage"]["output_tokens"]) == (TOKENS_READ, TOKENS_WRITTEN)
    chat.send("And then?")
    assert provider.requests[1].conversation == ["Hi", "Hello", "And then?"]
    assert [run["message_id"] for run in chat.runs()] == [chat.messages()[2]["id"], question["id"]]


def test_a_background_turn_gives_the_same_events(user, provider):
    provider.will(say("Hel", "lo"))
    chat = user.chat()
    events = user.events(chat.send_in_background("Hi"))
    assert (events[0].kind, events.text, events.ending) == ("run_started", "Hello", "run_completed")
    assert chat.texts() == ["Hi", "Hello"]


@pytest.mark.parametrize("text", ["  spaces \r\n", "a\0b\u2028c\x85", "'; DROP TABLE items; --", "data: x\n\nid: 1"])
def test_text_is_stored_sent_and_streamed_unchanged(user, provider, text):
    provider.will(say(text))
    chat = user.chat()
    assert chat.send(text).text == text
    assert (provider.requests[0].conversation, chat.texts()) == ([text], [text, text])


def test_the_longest_message_in_the_widest_characters_is_kept_both_ways(user, provider):
    text = "😀" * MESSAGE_CHARACTERS
    provider.will(say(text))
    chat = user.chat()
    events = chat.send(text)
    assert (events.ending, chat.texts(), user.events(events.run_id).text) == ("run_completed", [text, text], text)


def test_a_reply_that_never_ends_is_cut_at_the_limit(user, provider):
    provider.will(say(*["x" * 70_000] * 4))
    chat = user.chat()
    assert chat.send("Go").error["code"] == "output_limit"
    assert len(chat.texts()[1]) == MESSAGE_CHARACTERS


@pytest.mark.parametrize(
    ("body", "error", "named"),
    [
        ({}, (422, "invalid_request"), "text"),
        ({"text": " \n"}, (422, "invalid_request"), "text"),
        ({"text": 5}, (422, "invalid_request"), "text"),
        ({"text": "Hi", "txet": "Hi"}, (422, "invalid_request"), "txet"),
        ({"text": "Hi", "on_disconnect": "stop"}, (422, "invalid_request"), "on_disconnect"),
        ({"text": "Hi", "client_turn_id": "x" * 201}, (422, "invalid_request"), "client_turn_id"),
        ({"text": "x" * (MESSAGE_CHARACTERS + 1)}, (413, "too_large"), "200,000"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(deployment, user, body, error, named):
    chat = user.chat()
    before = deployment.stored()
    response = user.send("POST", f"{chat.path}/messages/stream", body)
    assert (error_of(response), named in message_of(response)) == (error, True)
    assert deployment.stored() == before


def test_duplicates_share_one_run_while_it_runs_and_after(user, provider):
    provider.will(say("a", "b", "c", pace=0.05))
    chat = user.chat()
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: chat.send("Once", client_turn_id="t1"), range(6)))
    answers.append(chat.send("Once", client_turn_id="t1"))
    assert {(events.run_id, events.text) for events in answers} == {(answers[0].run_id, "abc")}
    assert chat.send_in_background("Once", client_turn_id="t1") == answers[0].run_id
    assert (len(provider.requests), chat.texts()) == (1, ["Once", "abc"])
    assert error_of(chat.try_send("Other", client_turn_id="t1")) == (409, "idempotency_conflict")


def test_of_racing_messages_exactly_one_is_accepted(user, provider):
    provider.will(say(Gate()))
    chat = user.chat()
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda n: user.send("POST", f"{chat.path}/messages", {"text": f"m{n}"}), range(6)))
    assert sorted(answer.status_code for answer in answers) == [202] + [409] * 5
    assert {error_of(answer) for answer in answers if answer.is_error} == {(409, "run_in_progress")}
    assert len(chat.texts()) == 1


def test_resuming_from_any_event_gives_exactly_the_rest(user, provider):
    provider.will(say(*(f"w{n}😀 " for n in range(14)), pace=0.1))
    live = user.chat().send("Go")
    assert len(live) > 6
    for position, event in enumerate(live, 1):
        rest = user.events(live.run_id, after=event.id)
        assert rest.text == type(live)(live[position:]).text
        others = [(e.kind, e.payload) for e in live[position:] if e.kind != "message_delta"]
        assert [(e.kind, e.payload) for e in rest if e.kind != "message_delta"] == others


def test_a_malformed_event_id_is_refused(user):
    run_id = user.chat().send("Hi").run_id
    assert error_of(user.http.get(f"/api/runs/{run_id}/events", headers={"last-event-id": "7"}))[0] == 422


def test_a_disconnect_cancels_unless_the_client_says_otherwise(user, provider):
    cancelled, continued = Gate(), Gate()
    provider.will(say("One. ", cancelled), say("One. ", continued, "Two."))
    chat = user.chat()
    with chat.stream("Count") as stream:
        run_id = stream.until("One. ").run_id
    assert cancelled.abandoned.wait(10)
    assert user.events(run_id).ending == "run_cancelled"
    with chat.stream("Again", on_disconnect="continue") as stream:
        before = stream.until("One. ")
    with user.following(before.run_id, after=before[-1].id) as stream:
        continued.open()
        assert stream.rest().text == "Two."
    assert chat.texts() == ["Count", "One. ", "Again", "One. Two."]


def test_a_duplicate_that_leaves_does_not_cancel_the_first_sender(user, provider):
    provider.will(say("One. ", gate := Gate(), "Two."))
    chat = user.chat()
    with chat.stream("Count", client_turn_id="t") as first:
        with chat.stream("Count", client_turn_id="t") as second:
            second.until("One. ")
        user.run(second.seen.run_id)
        gate.open()
        assert first.rest().ending == "run_completed"


def test_cancel_keeps_all_that_was_shown_and_frees_the_chat(user, provider):
    provider.will(say("One. ", gate := Gate()))
    chat = user.chat()
    with chat.stream("Count") as stream:
        cancel = f"/api/runs/{stream.until('One. ').run_id}/cancel"
        assert [user.ok("POST", cancel)["status"] for _ in range(2)] == ["cancelled"] * 2
        assert chat.send("Next").ending == "run_completed"
        assert stream.rest().ending == "run_cancelled"
    assert gate.abandoned.wait(5)
    assert [(m["text"], m["interrupted"]) for m in chat.messages()[:2]] == [("Count", False), ("One. ", True)]
    assert user.run(stream.seen.run_id)["usage"]["estimated"]


def test_cancelling_an_ended_run_changes_nothing(user):
    assert user.ok("POST", f"/api/runs/{user.chat().send('Hi').run_id}/cancel")["status"] == "succeeded"


def test_a_turn_with_no_reply_leaves_no_empty_message_to_replay(user, provider):
    provider.will(say(gate := Gate()))
    chat = user.chat()
    run_id = chat.send_in_background("First")
    assert gate.reached.wait(10)
    user.ok("POST", f"/api/runs/{run_id}/cancel")
    chat.send("Second")
    assert chat.texts() == ["First", "Second", "ok"]
    assert provider.requests[1].conversation == ["First\n\nSecond"]


def test_a_message_survives_a_missing_provider_and_is_retried_once(newcomer, provider):
    chat = newcomer.chat()
    failed = chat.send("Hi")
    assert (failed.error["code"], chat.texts()) == ("provider_not_configured", ["Hi"])
    newcomer.connect()
    (retry,) = {newcomer.ok("POST", f"/api/runs/{failed.run_id}/retry")["run_id"] for _ in range(2)}
    assert (newcomer.events(retry).ending, chat.texts()) == ("run_completed", ["Hi", "ok"])
    assert (len(provider.requests), newcomer.run(failed.run_id)["retried_by"]) == (1, retry)
    assert error_of(newcomer.send("POST", f"/api/runs/{retry}/retry")) == (409, "wrong_state")


def test_a_retry_does_not_replay_the_partial_reply_that_it_replaces(user, provider):
    provider.will(say("Day", CUT), say("Day one"))
    chat = user.chat()
    user.events(user.ok("POST", f"/api/runs/{chat.send('Plan').run_id}/retry")["run_id"])
    chat.send("More")
    assert chat.texts()[:3] == ["Plan", "Day", "Day one"]
    assert [request.conversation for request in provider.requests[1:]] == [["Plan"], ["Plan", "Day one", "More"]]


def test_a_failed_run_records_its_step_and_what_the_provider_answered(user, provider):
    provider.will(refuse(401, x_request_id="req-77"))
    error = user.run(user.chat().send("Hi").run_id)["error"]
    assert (error["step"], error["provider_status"], error["provider_request_id"]) == ("model", 401, "req-77")


def test_a_silent_run_keeps_its_lease(deploy, provider):
    user = deploy(lease_seconds=3).add_user().connect()
    provider.will(say("a", "", "", "b", pace=1.2))
    assert user.chat().send("Think").ending == "run_completed"


def test_an_idle_stream_carries_comments_that_openais_client_can_read(user, provider, monkeypatch):
    monkeypatch.setattr(streaming, "_IDLE_SECONDS", 0.1)
    provider.will(say("One. ", gate := Gate(), "Two."))
    chat, received = user.chat(), b""
    with user.http.stream("POST", f"{chat.path}/messages/stream", json={"text": "Count"}) as response:
        for data in response.iter_bytes():
            received += data
            if b"One. " in received and data.startswith(b":"):
                gate.open()
    eventually(lambda: b"run_completed" in received)
    events = [event.json() for event in openai._streaming.SSEDecoder().iter_bytes(iter([received]))]
    assert events[-1]["kind"] == "run_completed"
