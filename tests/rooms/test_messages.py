import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from parley.core.access import Caller
from parley.rooms.models import NewRoomMessage
from parley.rooms.people import People
from parley.rooms.sending import Sender
from parley.rooms.service import Rooms
from tests.support.client import error_of
from tests.support.faults import FaultyTable
from tests.support.loopback import eventually
from tests.support.rooms import channel, signed_in

local = pytest.mark.only_on("local")


def test_concurrent_sends_and_retries_reach_a_follower_once_each(deploy, ana, ben, storm):
    room, elsewhere = channel(ana, ben), ben.at(deploy())
    sends = [(user, f"m{number}") for number in range(3) for user in (ana, elsewhere) for _ in range(2)]
    followed = []
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda send: room.by(send[0]).try_say(send[1], send[1]), sends)
        while len(followed) < 6:
            after = followed[-1]["seq"] if followed else 0
            followed += ben.ok("GET", f"{room.path}/messages", after=after, limit=2, wait=0.2)["items"]
        assert sorted(answer.status_code for answer in answers) == [200] * 6 + [201] * 6
    assert [message["seq"] for message in followed] == list(range(1, 7))
    assert len({(message["sender_id"], message["text"]) for message in followed}) == 6
    assert followed == room.messages()
    assert error_of(room.try_say("other", "m0")) == (409, "idempotency_conflict")


@local
def test_sends_that_wait_together_share_a_commit_and_are_each_judged_alone(deploy):
    table = FaultyTable()
    deployment = deploy(wrap_table=table.wrap)
    ana, ben, cy, dee = (signed_in(deployment, name) for name in ("Ana", "Ben", "Cy", "Dee"))
    room = channel(ana, ben, cy)
    room.by(cy).say("Earlier", "used")
    services = deployment.services
    people = People(services.store, services.users, shows_emails=True)
    sender = Sender(services.store, services.sweeper, Rooms(services.store, people), people, services.model_calls)
    sends = [(ana, "a"), (dee, "outside"), (cy, "used"), (ben, "b"), (ana, "a"), (ben, "c")]

    async def at_once():
        calls = (
            sender.send(Caller(user.id, "run", False), room.id, NewRoomMessage(client_message_id=key, text=key))
            for user, key in sends
        )
        return await asyncio.gather(*calls, return_exceptions=True)

    table.commits.clear()
    outcomes = [
        each.code if isinstance(each, Exception) else (each[0].seq, each[1]) for each in deployment.call(at_once())
    ]
    assert outcomes == [(2, True), "not_found", "idempotency_conflict", (3, True), (2, False), (4, True)]
    assert (len(table.commits), room.texts()) == (2, ["Earlier", "a", "b", "c"])


@local
def test_a_send_whose_answer_was_lost_can_be_sent_again(deploy):
    table = FaultyTable()
    room = channel(signed_in(deploy(wrap_table=table.wrap), "Ana"))
    for text, landed in (("lost", False), ("landed", True)):
        table.fail_at(1, landed=landed, fatal=False, then=lambda: None)
        assert [room.try_say(text, text).status_code for _ in range(2)] == [503, 200 if landed else 201]
    assert room.texts() == ["lost", "landed"]


@local
def test_the_token_alone_names_the_sender(ana, ben):
    room = channel(ana, ben)
    text = " <b>Hi</b>\r\n\u2028\x00 🎉 "
    sent = room.say(text, sender_id=ben.id, sender_name="Ben", sender_type="agent")
    assert [sent[field] for field in ("sender_id", "sender_name", "sender_type")] == [ana.id, "Ana", "user"]
    ana.ok("PATCH", "/api/me", {"name": "Anna"})
    assert [(each["sender_name"], each["text"]) for each in room.by(ben).messages()] == [("Anna", text)]


@local
def test_bad_input_is_refused_and_stores_nothing(ana):
    room = channel(ana)
    assert [room.try_say(text).status_code for text in (" ", "x" * 200_001)] == [422, 413]
    for query in (
        {"cursor": "²"},
        {"after": -1},
        {"after": 0, "wait": 16},
        {"after": 0, "wait": "nan"},
        {"after": 0, "cursor": "1"},
    ):
        assert error_of(ana.send("GET", f"{room.path}/messages", **query)) == (422, "invalid_request")
    assert ana.ok("GET", f"{room.path}/messages", after=5)["items"] == room.messages() == []


@local
def test_long_messages_make_shorter_pages(ana):
    room, texts = channel(ana), [letter * 200_000 for letter in "a\x01é"]
    for text in texts:
        room.say(text)
    assert [len(page) for page in ana.pages(f"{room.path}/messages")] == [2, 1]
    assert (room.texts(), len(ana.ok("GET", f"{room.path}/messages", after=0)["items"])) == (texts, 2)


@local
def test_a_wait_outlasts_other_changes_and_ends_with_a_message_or_a_removal(ana, ben, cy):
    room = channel(ana, ben)
    with ThreadPoolExecutor(1) as pool:

        def waiting(after):
            request = pool.submit(ben.send, "GET", f"{room.path}/messages", after=after, wait=15)
            time.sleep(0.2)
            return request

        first = waiting(0)
        ana.ok("PUT", f"{room.path}/members/{cy.id}")
        room.say("Hi")
        assert [message["text"] for message in first.result(10).json()["items"]] == ["Hi"]
        second = waiting(1)
        room.remove(ben)
        assert error_of(second.result(10)) == error_of(waiting(0).result(10)) == (404, "not_found")


@local
def test_a_wait_ends_empty_when_its_time_is_up_or_the_server_stops(deployment, ana):
    path = f"{channel(ana).path}/messages"
    assert ana.ok("GET", path, after=0, wait=0.05) == {"items": [], "next_cursor": None, "poll_after_seconds": 0}
    with ThreadPoolExecutor(1) as pool:
        request = pool.submit(ana.ok, "GET", path, after=0, wait=15)
        time.sleep(0.2)
        deployment.stop()
        assert request.result(5)["items"] == []


@local
def test_a_send_that_a_stop_cuts_off_is_told_to_try_again(deploy):
    table = FaultyTable()
    deployment = deploy(wrap_table=table.wrap)
    room = channel(signed_in(deployment, "Ana"))
    table.hold_commits()
    with ThreadPoolExecutor(1) as pool:
        request = pool.submit(room.try_say, "Hi")
        eventually(lambda: table.held)
        deployment.call(deployment.services.sweeper.tasks.drain(0))
        table.thaw()
        assert request.result(5).status_code == 503
    assert room.say("Again")["seq"] == 1


@pytest.mark.only_on("aws")
def test_a_function_does_not_wait(ana):
    page = ana.ok("GET", f"{channel(ana).path}/messages", after=0, wait=15)
    assert (page["items"], page["poll_after_seconds"]) == ([], 2)
