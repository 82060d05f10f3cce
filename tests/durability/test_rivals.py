"""Two processes on one store, with their interleavings driven by hand."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from parley.backends.ports import Ticket
from parley.turns.drivers import StepBusy
from parley.turns.supervisor import MOST_RECOVERIES
from tests.support.client import Events
from tests.support.faults import FaultyTable
from tests.support.invariants import check_invariants
from tests.support.loopback import eventually
from tests.support.provider import CUT, Gate, say


@pytest.fixture
def table():
    faulty = FaultyTable()
    yield faulty
    faulty.thaw()


@pytest.fixture
def stalling(deploy, table):
    deployment = deploy(wrap_table=table.wrap)
    yield deployment
    table.thaw()


def test_a_stream_is_followed_and_cancelled_from_another_process(deploy, provider):
    here, there, gate = deploy(), deploy(), Gate()
    chat = here.add_user().connect().chat()
    provider.will(say("One. ", gate))
    with chat.stream("Count") as stream, chat.user.at(there).following(stream.until("One. ").run_id) as remote:
        remote.until("One. ")
        chat.user.at(there).ok("POST", f"/api/runs/{stream.seen.run_id}/cancel")
        assert (stream.rest().ending, remote.rest().ending) == ("run_cancelled", "run_cancelled")
    assert gate.abandoned.wait(5)
    check_invariants(here, chat, ["Count"])


def test_a_cursor_ahead_of_the_store_resumes_exactly_in_another_process(deploy, provider):
    here, there, gate = deploy(), deploy(), Gate()
    chat = here.add_user().connect().chat()
    provider.will(say("One. ", gate, "Two."))
    with chat.stream("Count") as stream:
        before = stream.until("One. ")
        with chat.user.at(there).following(before.run_id, after=before[-1].id) as remote:
            gate.open()
            assert remote.rest().text == "Two."
            assert remote.seen.of("message_completed")[0]["text"] == "One. Two."


def test_a_driver_that_wakes_after_a_takeover_writes_nothing(deploy, stalling, table, provider, pass_time):
    there, gate = deploy(), Gate()
    chat = stalling.add_user().connect().chat()
    provider.will(say("Stale ", gate, "words"), say("Fresh words"))
    run_id = chat.send_in_background("Go")
    with chat.user.at(there).following(run_id) as stream:
        stream.until("Stale ")
        table.freeze()
        pass_time(16)
        events = stream.rest()
    gate.open()
    table.thaw()
    stalling.stop()
    assert events.of("message_reset") == [{"text": ""}]
    assert chat.at(there).texts() == ["Go", "Fresh words"]
    check_invariants(there, chat.at(there), ["Go"])


def test_a_driver_that_wakes_after_its_chat_was_deleted_brings_nothing_back(
    deploy, stalling, table, provider, pass_time
):
    there, first, second = deploy(), Gate(), Gate()
    chat = stalling.add_user().connect().chat()
    provider.will(say("Private ", first, "words", second))
    run_id = chat.send_in_background("Go")
    with chat.user.at(there).following(run_id) as stream:
        stream.until("Private ")
    table.freeze()
    pass_time(16)
    chat.user.at(there).ok("DELETE", chat.path)
    first.open()
    table.thaw()
    assert second.abandoned.wait(10)
    stalling.stop()
    assert not there.holds("Private")
    pass_time(61)  # A due item looks once more for late rows.
    eventually(lambda: there.sweep() or not there.holds(chat.id.removeprefix("chat_")))


def test_a_cancel_that_the_driver_never_sees_still_ends_the_run(deploy, stalling, table, provider, pass_time):
    there = deploy()
    chat = stalling.add_user().connect().chat()
    provider.will(say("One. ", Gate()))
    run_id, user = chat.send_in_background("Go"), chat.user.at(there)
    with user.following(run_id) as stream:
        stream.until("One. ")
        table.freeze()
        there.call(there.services.engine.supervisor.cancel(chat.user.id, run_id))
        pass_time(16)
        assert (stream.rest().ending, stream.seen.text) == ("run_cancelled", "One. ")
    assert len(provider.requests) == 1


def test_a_step_delivered_twice_runs_once(deployment, user, provider):
    gate, chat = Gate(), user.chat()
    provider.will(say("One. ", gate, "Two."))
    ticket, drivers = Ticket(user.id, chat.send_in_background("Go"), 1), deployment.services.engine.drivers
    assert gate.reached.wait(10)
    with pytest.raises(StepBusy):
        deployment.call(drivers.advance(ticket, "model"))
    assert deployment.call(drivers.advance(Ticket(user.id, ticket.run_id, 0), "model")) == "stop"
    gate.open()
    assert user.events(ticket.run_id).ending == "run_completed"
    assert [deployment.call(drivers.advance(ticket, step)) for step in ("model", "finish")] == ["stop", "stop"]
    assert (len(provider.requests), chat.texts()) == (1, ["Go", "One. Two."])


def test_a_run_that_keeps_losing_its_lease_fails_in_the_end(deployment, user, provider, pass_time):
    gates = [Gate() for _ in range(MOST_RECOVERIES + 1)]
    provider.will(*(say(gate) for gate in gates))
    run_id = user.chat().send_in_background("Go")
    for gate in gates:
        assert gate.reached.wait(10)
        pass_time(16)
        user.run(run_id)
    assert user.events(run_id).error["code"] == "interrupted"
    assert len(provider.requests) == len(gates)


def test_a_seeded_mix_of_sends_duplicates_cancels_retries_and_lapses(deploy, provider, pass_time):
    chance, processes = random.Random(0), [deploy(), deploy()]
    chat, questions = processes[0].add_user().connect().chat(), []
    chats = [chat.at(process) for process in processes]
    for turn in range(8):
        gate = Gate()
        provider.will(say("Some ", gate, *chance.choice([["words"], [CUT]])))
        questions.append(f"question {turn}")
        with ThreadPoolExecutor(2) as pool:
            sends = [pool.submit(each.send_in_background, questions[-1], client_turn_id=str(turn)) for each in chats]
        (run_id,) = {send.result() for send in sends}
        assert gate.reached.wait(10)
        rival = chance.choice(chats).user
        match chance.choice(["cancel", "lapse", "nothing"]):
            case "cancel":
                rival.ok("POST", f"/api/runs/{run_id}/cancel")
            case "lapse":
                pass_time(16)
                rival.run(run_id)
        gate.open()
        if Events(rival.events(run_id)).ending != "run_completed" and chance.random() < 0.7:
            (retry,) = {each.user.ok("POST", f"/api/runs/{run_id}/retry")["run_id"] for each in chats}
            assert rival.events(retry).ending == "run_completed"
        eventually(lambda: chat.user.ok("GET", chat.path)["active_run_id"] is None)
    check_invariants(processes[0], chat, questions)
