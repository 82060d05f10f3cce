import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from parley.remote import client
from tests.support.client import error_of
from tests.support.loopback import eventually
from tests.support.remote import call_back

local = pytest.mark.only_on("local")
MILK = {"id": "milk", "options": [{"value": "oat", "label": "Oat"}, {"value": "whole"}]}


def waiting(chat, agent, text="Question"):
    events, asked = agent.next_ask(lambda: chat.send(text))
    assert events.kinds == ["run_started", "handoff_accepted"]
    return events.run_id, asked


def settled(user, run_id, status):
    return eventually(lambda: (run := user.run(run_id))["status"] == status and run)


def test_a_capability_ends_its_own_turn_once_and_is_stored_only_as_a_digest(chat, agent, deployment):
    user = chat.user
    run_id, asked = waiting(chat, agent)
    assert (asked["text"], asked["headers"]["prefer"], user.run(run_id)["status"]) == (
        "Question",
        "respond-async",
        "waiting",
    )
    assert (deployment.holds(asked["capability"][-64:]), error_of(chat.try_send("More"))) == (
        False,
        (409, "run_in_progress"),
    )
    wrong = [
        {"message_id": "another"},
        {"capability": asked["capability"][:-1]},
        {"capability": ""},
        {"capability": ".é."},
    ]
    assert [call_back(user, asked, **fields) for fields in wrong] == [404] * 4
    assert [call_back(user, asked, text="An\x00swer\x1b"), call_back(user, asked, text="Again")] == [200, 404]
    events = user.events(run_id)
    assert (events.ending, events.text, chat.texts()) == ("run_completed", "Answer", ["Question", "Answer"])


def test_a_callback_may_come_before_the_202(chat, agent):
    statuses = []
    agent.on["POST ask"] = lambda asked: statuses.append(call_back(chat.user, asked)) or (202,)
    assert (chat.send("Question").ending, chat.texts()) == ("run_completed", ["Question", "Answer"])
    assert eventually(lambda: statuses) == [200]


@pytest.mark.parametrize("fault", ["refused", "slow", "failed"])
def test_a_turn_that_fails_is_retried_under_the_same_message_id(chat, agent, monkeypatch, fault):
    released = threading.Event()
    if fault == "slow":
        monkeypatch.setattr(client, "_HANDOFF_SECONDS", 0.5)
    agent.on["POST ask"] = {"refused": (200,), "slow": lambda _: released.wait(10) and (202,), "failed": (202,)}[fault]
    events, first = agent.next_ask(lambda: chat.send("Question"))
    if fault == "failed":
        call_back(chat.user, first, status="failed", text="No index")
    error = chat.user.events(events.run_id).error
    assert (error["code"], "handoff_accepted" in events.kinds) == (
        ("agent_failed", True) if fault == "failed" else ("agent_unavailable", False)
    )
    released.set()
    monkeypatch.undo()
    agent.on["POST ask"] = (202,)
    _, second = agent.next_ask(lambda: chat.user.ok("POST", f"/api/runs/{events.run_id}/retry"))
    assert (second["message_id"], call_back(chat.user, first), call_back(chat.user, second)) == (
        first["message_id"],
        404,
        200,
    )
    assert chat.texts() == ["Question", "Answer"]


def test_a_lost_callback_is_repaired_by_one_read_and_a_silent_agent_fails(chat, agent, pass_time):
    run_id, asked = waiting(chat, agent)
    turn = {"message_id": asked["message_id"], "status": "answered", "text": "Question", "answer": "From history"}
    agent.on["GET conversations"] = (200, {"messages": [turn]})
    pass_time(50)
    assert (chat.user.run(run_id)["status"], agent.got("GET conversations")) == ("waiting", [])
    pass_time(11)
    settled(chat.user, run_id, "succeeded")
    run_id, asked = waiting(chat, agent, "Second")
    pass_time(61)
    eventually(lambda: chat.user.run(run_id)["status"] == "waiting" and len(agent.got("GET conversations")) == 2)
    pass_time(270)
    assert settled(chat.user, run_id, "failed")["error"]["code"] == "agent_timeout"
    assert (len(agent.got("GET conversations")), call_back(chat.user, asked)) == (2, 404)
    assert chat.texts() == ["Question", "From history", "Second"]


def test_a_callback_that_races_the_repair_gives_one_answer(chat, agent, pass_time):
    run_id, asked = waiting(chat, agent)
    raced = []

    def history(_):
        with ThreadPoolExecutor(3) as pool:
            raced.extend(pool.map(lambda _: call_back(chat.user, asked), range(3)))
        return 200, {"messages": [{"message_id": asked["message_id"], "status": "answered", "answer": "Twice"}]}

    agent.on["GET conversations"] = history
    pass_time(61)
    settled(chat.user, run_id, "succeeded")
    eventually(lambda: len(raced) == 3)
    assert (sorted(raced), chat.user.events(run_id).text, chat.texts()) == (
        [200, 404, 404],
        "Answer",
        ["Question", "Answer"],
    )


@local
def test_a_cancelled_turn_takes_no_answer_and_a_schedule_waits_its_turn(chat, agent):
    run_id, asked = waiting(chat, agent)
    schedule = chat.user.ok(
        "POST", "/api/schedules", {"chat_id": chat.id, "instruction": "Report", "interval_seconds": 3600}
    )
    chat.user.ok("POST", f"/api/schedules/{schedule['id']}/run")
    assert len(chat.runs()) == 1
    _, scheduled = agent.next_ask(lambda: chat.user.ok("POST", f"/api/runs/{run_id}/cancel"))
    assert (call_back(chat.user, asked), call_back(chat.user, scheduled), chat.posted("scheduled")) == (
        404,
        200,
        ["Answer"],
    )


@local
def test_a_session_follows_a_remote_turn_to_its_end(chat, agent):
    agent.on["POST ask"] = lambda asked: threading.Timer(0.2, call_back, [chat.user, asked]).start() or (202,)
    answer = chat.user.ok("POST", "/v1/chat", {"message": "Question", "session_id": chat.id})
    assert answer["choices"][0]["message"]["content"] == "Answer"


def test_a_pick_asks_the_same_question_again_and_a_stale_one_is_refused(chat, agent):
    def pick(value, decision_id="milk"):
        return chat.user.send("POST", f"{chat.path}/decisions", {"decision_id": decision_id, "value": value})

    offered = agent.answers(chat, "Add milk", decision=MILK)["decision"]
    assert [option["value"] for option in offered["options"]] == ["oat", "whole"]
    assert [error_of(pick("soy")), error_of(pick("oat", "other"))] == [(409, "wrong_state")] * 2
    picked, asked = agent.next_ask(lambda: pick("oat"))
    assert (asked["text"], asked["decision"]) == ("Add milk", {"id": "milk", "value": "oat", "label": "Oat"})
    assert (pick("oat").json(), pick("whole").status_code) == (picked.json(), 409)
    call_back(chat.user, asked, decision={"id": "malformed"})
    assert (error_of(pick("whole")), chat.messages()[-1]["decision"]) == ((409, "wrong_state"), None)
