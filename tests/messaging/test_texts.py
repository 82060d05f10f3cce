import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from parley.core import clock
from tests.support.client import Chat
from tests.support.faults import FaultyTable
from tests.support.loopback import eventually
from tests.support.provider import Call, Gate, refuse, say
from tests.support.twilio import LOST, Handset

local = pytest.mark.only_on("local")


def chat_of(user):
    return Chat(user, eventually(lambda: user.list("/api/chats"))[0]["id"])


def settle(deployment, pass_time, seconds=40):
    """Moves the clock on until no text is on its way in or out."""

    def idle():
        pass_time(seconds)
        deployment.sweep()
        return not any(re.search("answer_texts|send_text|watch_run", name) for name in deployment.stored())

    eventually(idle)


def test_a_text_gets_one_turn_under_its_profile_and_one_reply(handset, user, provider, twilio, caplog, backend_name):
    medium = {"local": "sms", "aws": "whatsapp"}[backend_name]  # Both are covered, at half the cost.
    caplog.set_level(logging.DEBUG, "parley")
    phone = handset(medium).verified_by(user)
    provider.will(say("Text +15550009999: it is noon."))
    with ThreadPoolExecutor(3) as pool:
        assert {each.status_code for each in pool.map(lambda _: phone.text("Time?", "SM1"), range(3))} == {200}
    assert phone.waits_for() == ["Text +15550009999: it is noon."]
    phone.text("Time?", "SM1")
    chat = chat_of(user)
    assert (chat.texts(), [run["profile"] for run in chat.runs()]) == (["Time?", *phone.received], [f"{medium}:v1"])
    assert {each["to"] for each in twilio.sent} == {phone.address}
    kept = [provider.requests, chat.runs(), user.list("/api/chats"), str([vars(each) for each in caplog.records])]
    assert phone.number[1:] not in json.dumps(kept)


@local
def test_texts_that_arrive_during_a_reply_are_answered_in_order(phone, user, provider):
    gate = Gate()
    provider.will(say(gate, "A"), say("B"), say("C"))
    for text in "abc":
        phone.text(text)
    gate.open()
    assert (phone.waits_for(3), chat_of(user).texts()) == (list("ABC"), list("aAbBcC"))


@local
def test_what_is_not_a_question_starts_no_turn(phone, user, operator, provider):
    phone.text("STOP", OptOutType="STOP")
    phone.text("", NumMedia="1", MediaUrl0="https://media.example/1")
    assert phone.waits_for() == ["I can read only text here."]
    operator.ok("PATCH", f"/api/operator/users/{user.id}", {"disabled": True})
    phone.text("Hello")
    operator.ok("PATCH", f"/api/operator/users/{user.id}", {"disabled": False})
    assert (user.list("/api/chats"), provider.requests) == ([], [])


@local
def test_reminders_are_texted_and_turns_typed_in_the_page_are_not(phone, user, provider):
    provider.will(say("Hello."), say("In the page."), say("Other chat."), say("Stretch."))
    phone.text("Hi")
    phone.waits_for()
    chat = chat_of(user)
    chat.send("Typed")
    user.events(user.chat(channel="sms").send_in_background("Hi"))
    soon = (clock.now() + timedelta(seconds=1)).isoformat()
    user.ok("POST", "/api/schedules", {"chat_id": chat.id, "instruction": "Remind me", "run_at": soon})
    assert phone.waits_for(2) == ["Hello.", "Stretch."]


@local
def test_a_failure_is_texted_and_a_deleted_chat_or_agent_loses_nothing(phone, user, provider):
    provider.will(refuse(401))
    phone.text("one")
    assert phone.waits_for()[0].startswith("This could not be finished.")
    user.ok("DELETE", chat_of(user).path)
    phone.text("two")
    assert phone.waits_for(2)[1] == "ok"
    chat, agent = chat_of(user), user.ok("POST", "/api/agents", {"name": "Gone"})
    user.ok("PATCH", chat.path, {"agent_id": agent["id"]})
    user.ok("DELETE", f"/api/agents/{agent['id']}")
    phone.text("three")
    assert ("agent was deleted" in phone.waits_for(3)[2], chat.texts()) == (True, ["two", "ok", "three"])


@local
def test_the_phone_is_told_of_an_approval_and_gets_the_reply_after_it(phone, user, provider):
    user.grant({"get_current_datetime": "ask"})
    provider.will(say(Call("get_current_datetime")), say("Noon."))
    phone.text("Time?")
    assert "approval to use get_current_datetime" in phone.waits_for()[0]
    user.decide(user.events(chat_of(user).runs()[0]["id"]), True)
    assert phone.waits_for(2)[1:] == ["Noon."]


@local
def test_a_long_reply_goes_in_parts(phone, provider):
    words = [f"{number}🎉🎉🎉" for number in range(400)]
    provider.will(say(" ".join(words)))
    phone.text("Go on")
    eventually(lambda: " ".join(phone.received).split() == words)


@local
def test_a_reply_arrives_once_whatever_twilio_does(deployment, phone, twilio, pass_time):
    for count, trouble in enumerate([[(429, 20429), (401, 20003)], [(500, 20500)], [LOST]], 1):
        twilio.script += trouble
        phone.text("Hi")
        eventually(lambda queued=trouble: len(twilio.script) < len(queued))
        settle(deployment, pass_time)
        assert (phone.received, list(twilio.script)) == (["ok"] * count, [])


@local
def test_a_reply_in_doubt_keeps_its_place_and_is_not_mistaken_for_another(
    deployment, phone, user, provider, twilio, pass_time
):
    provider.will(say("Done."), say("Done."), say("Not Done."))
    twilio.script += [None, (500, 20500)]
    for text in "abc":
        phone.text(text)
    eventually(lambda: not twilio.script and len(chat_of(user).texts()) == 6)
    settle(deployment, pass_time)
    assert phone.received == ["Done.", "Done.", "Not Done."]


@local
def test_waiting_texts_start_no_turn_once_the_account_is_disabled(
    deployment, phone, user, operator, provider, pass_time
):
    provider.will(say(gate := Gate(), "A"))
    phone.text("a")
    assert gate.reached.wait(10)
    phone.text("b")
    operator.ok("PATCH", f"/api/operator/users/{user.id}", {"disabled": True})
    gate.open()
    phone.waits_for()
    settle(deployment, pass_time)
    assert len(provider.requests) == 1


@local
def test_a_reply_that_cannot_be_sent_is_noted_in_the_chat(deployment, phone, user, twilio, pass_time):
    twilio.script += [(400, 21610), *[(429, 20429)] * 99]
    for _ in range(2):
        phone.text("Hi")
    eventually(lambda: len(twilio.script) < 99)
    settle(deployment, pass_time, 9 * 3600)
    refused, expired = chat_of(user).posted("run_update")
    assert ("error 21610" in refused, "within a day" in expired, phone.received) == (True, True, [])


@local
def test_a_waiting_reply_never_goes_to_another_number(deployment, handset, phone, user, twilio, pass_time):
    twilio.script.append((429, 20429))
    phone.text("Hi")
    eventually(lambda: not twilio.script)
    other = handset(number="+447700900999").verified_by(user)
    settle(deployment, pass_time)
    assert phone.received == other.received == []


@local
def test_a_users_texts_are_capped_each_day(deploy, twilio):
    deployment = deploy(texts_per_day=1)
    user = deployment.add_user().connect()
    phone = Handset(twilio, deployment).verified_by(user)
    phone.text("Hi")
    assert ("1 texts" in eventually(lambda: chat_of(user).posted("run_update"))[0], phone.received) == (True, [])


@local
def test_a_crash_before_any_write_gives_one_turn_and_one_reply(deploy, twilio, pass_time):
    deployment = deploy(wrap_table=(table := FaultyTable()).wrap)
    user = deployment.add_user().connect()
    phone = Handset(twilio, deployment).verified_by(user)
    settle(deployment, pass_time)
    for count, write in enumerate([2, 1, *range(3, 10)], 1):  # The first text's second write makes the chat.
        table.fail_at(write, landed=False, fatal=True, then=lambda: None)
        phone.text("Hi", f"SM{write}")
        eventually(lambda doomed=table: doomed.faulted)
        deployment.stop()
        pass_time(31)
        phone.deployment = deployment = deploy(wrap_table=(table := FaultyTable()).wrap)
        phone.text("Hi", f"SM{write}")
        deployment.sweep()
        phone.waits_for(count)
        settle(deployment, pass_time)
        assert phone.received == ["ok"] * count
    assert chat_of(user.at(deployment)).texts() == ["Hi", "ok"] * count
