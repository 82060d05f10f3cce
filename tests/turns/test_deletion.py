import pytest

from tests.support.client import error_of
from tests.support.faults import FaultyTable
from tests.support.loopback import eventually
from tests.support.provider import Gate, say


def test_deleting_a_chat_removes_all_that_it_owns_and_nothing_else(deployment, user):
    chat, other = user.chat(), user.chat()
    other.send("Kept")
    run_id = chat.send("planted " + "😀" * 150_000, client_turn_id="t").run_id
    assert any(name.startswith("blobs") for name in deployment.stored())
    assert user.send("DELETE", chat.path).status_code == 204
    assert not deployment.holds("planted")
    assert not deployment.holds(chat.id.removeprefix("chat_"))
    for path in (chat.path, f"{chat.path}/messages", f"/api/runs/{run_id}", f"/api/runs/{run_id}/events"):
        assert error_of(user.send("GET", path)) == (404, "not_found")
    assert ([listed["id"] for listed in user.list("/api/chats")], other.texts()) == ([other.id], ["Kept", "ok"])


def test_deleting_stops_the_reply_and_still_counts_its_usage(deployment, user, provider):
    provider.will(say("planted", gate := Gate()))
    chat = user.chat()
    with chat.stream("Go") as stream:
        stream.until("planted")
        user.ok("DELETE", chat.path)
        assert stream.rest().ending == "run_cancelled"
    assert gate.abandoned.wait(5)
    eventually(lambda: not deployment.holds(chat.id.removeprefix("chat_")))
    assert user.ok("GET", "/api/usage")["total"]["runs"] == 1


def test_a_purge_that_a_crash_cut_short_is_finished_by_the_sweeper(deployment, user, pass_time):
    chat = user.chat()
    run_id = chat.send("planted").run_id
    deployment.call(deployment.services.engine.deleter.hide(user.id, chat.id))
    assert user.list("/api/chats") == []
    assert {user.send("GET", f"/api/runs/{run_id}").status_code, chat.try_send("Hi").status_code} == {404}
    pass_time(5)
    deployment.sweep()
    eventually(lambda: not deployment.holds(chat.id.removeprefix("chat_")))


def test_a_chat_too_long_for_one_pass_is_purged_in_several(deployment, user, monkeypatch):
    monkeypatch.setattr("parley.turns.deletion._ITEMS_AT_A_TIME", 4)
    chat = user.chat()
    for turn in range(4):
        chat.send(f"question {turn}")
    user.ok("DELETE", chat.path)
    eventually(lambda: deployment.sweep() or not deployment.holds(chat.id.removeprefix("chat_")))


@pytest.mark.only_on("local")
def test_a_row_that_was_on_its_way_during_the_purge_does_not_outlive_its_chat(deploy, provider, pass_time):
    table = FaultyTable()
    stalling, there = deploy(wrap_table=table.wrap), deploy()
    chat = stalling.add_user().connect().chat()
    provider.will(say(first := Gate(), "planted", Gate()))
    with chat.stream("Go", on_disconnect="continue") as stream:
        table.hold_commits()
        first.open()
        stream.until("planted")
    eventually(lambda: table.held)
    pass_time(16)
    chat.user.at(there).ok("DELETE", chat.path)
    table.thaw()
    eventually(lambda: there.holds("planted"))
    stalling.stop()
    pass_time(61)
    eventually(lambda: there.sweep() or not there.holds(chat.id.removeprefix("chat_")))
