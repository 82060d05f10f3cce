import json
import time
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from parley.core import clock, limits
from tests.support.client import error_of, message_of
from tests.support.faults import FaultyTable
from tests.support.invariants import check_invariants
from tests.support.loopback import eventually
from tests.support.mcp import McpServer, write
from tests.support.provider import Call, Gate, refuse, say


def schedule(chat, instruction="Say stretch", **timing):
    body = {"chat_id": chat.id, "instruction": instruction, **(timing or {"interval_seconds": 3600})}
    return "/api/schedules/" + chat.user.ok("POST", "/api/schedules", body)["id"]


def after(seconds):
    return clock.after(seconds).isoformat()


@pytest.fixture
def an_hour_on(deployment, pass_time):
    def advance(chat, runs):
        """Let an hour pass, and wait until the chat has that many runs, all ended."""
        pass_time(3601)
        eventually(lambda: deployment.sweep() or (len(chat.runs()) == runs and chat.is_free()))

    return advance


def test_a_reminder_asked_for_in_chat_arrives_once(deployment, user, provider):
    def remind(_):
        return say(Call("create_schedule", {"instruction": "Say stretch", "run_at": after(5)}))

    provider.will(remind, say("Will do"), say("Time to stretch"))
    chat = user.chat()
    assert json.loads(chat.send("Remind me").outcomes[0])["status"] == "active"
    user.chat()
    assert eventually(lambda: chat.posted("scheduled")) == ["Time to stretch"]
    (done,), request = user.list("/api/schedules"), provider.requests[2]
    deployment.call(deployment.services.sweeper.fire(f"run_schedule#{user.id}#{done['id']}"))
    assert (done["status"], done["next_run_at"], user.list("/api/chats")[0]["id"]) == ("done", None, chat.id)
    assert (request.conversation[:2], request.conversation[-1].endswith("Say stretch")) == (
        ["Remind me", "Will do"],
        True,
    )
    assert not {"create_schedule", "manage_schedules"} & request.tools.keys()
    check_invariants(deployment, chat, ["Remind me"])
    assert len(chat.runs()) == 2


@pytest.mark.only_on("aws")
def test_on_aws_one_timer_at_a_time_carries_a_schedule_with_no_sweep(deploy, cloud, pass_time):
    deployment = deploy(sweeping=False)
    path = schedule(chat := deployment.add_user().connect().chat())
    for count in (1, 2):
        assert len(cloud.schedules()) == 1
        pass_time(3602)
        deployment.fire_timers()
        eventually(lambda count=count: len(chat.posted("scheduled")) == count)
    chat.user.ok("DELETE", path)
    assert (cloud.schedules(), len(cloud.executions())) == ([], 2)


def test_after_downtime_each_schedule_runs_once(deploy, pass_time):
    deployment = deploy()
    user = deployment.add_user().connect()
    once, hourly = user.chat(), user.chat()
    schedule(once, run_at=after(600))
    path = schedule(hourly)
    deployment.stop()
    pass_time(10 * 3600 + 60)
    restarted, twin = deploy(), deploy()
    for chat in (once.at(restarted), hourly.at(restarted)):
        eventually(lambda chat=chat: restarted.sweep() or twin.sweep() or chat.posted("scheduled"))
        assert (chat.texts(), len(chat.runs())) == (["ok"], 1)
    upcoming = datetime.fromisoformat(user.at(restarted).ok("GET", path)["next_run_at"])
    assert 3400 < (upcoming - clock.now()).total_seconds() < 3600


def test_a_later_turn_sees_a_reminder_that_opened_the_chat(user, provider, an_hour_on):
    provider.will(say("Stretch!"))
    schedule(chat := user.chat())
    an_hour_on(chat, runs=1)
    chat.send("Why?")
    assert (provider.requests[1].messages[1]["role"], provider.requests[1].conversation[1:]) == (
        "user",
        ["Stretch!", "Why?"],
    )


def test_the_users_time_zone_is_told_to_the_model_and_is_the_default(user, provider):
    assert user.ok("PATCH", "/api/me", {"timezone": "australia/sydney"})["timezone"] == "Australia/Sydney"
    (chat := user.chat()).send("Hi")
    assert "time zone is Australia/Sydney" in provider.requests[0].instructions
    for timing in ({"cron": "0 8 * * *"}, {"run_at": f"{clock.now().year + 2}-07-01T08:00"}):
        due = datetime.fromisoformat(user.ok("GET", schedule(chat, **timing))["next_run_at"])
        assert due.astimezone(ZoneInfo("Australia/Sydney")).strftime("%H:%M") == "08:00"


def test_bad_timing_is_named_to_a_client_and_to_the_model(user, provider, monkeypatch):
    faults = [
        ({"run_at": after(-5)}, "It is now"),
        ({"run_at": "2031-01-01T08:00"}, "offset"),
        ({"interval_seconds": 59}, "60"),
        ({"cron": "0 8 * *"}, "minute, hour"),
        ({"cron": "0 0 8 * * *"}, "five fields"),
        ({"cron": "0 8 30 2 *"}, "day"),
        ({"cron": "0 8 * * *", "timezone": "Mars/Olympus"}, "IANA"),
        ({"cron": "0 8 * * *", "interval_seconds": 60}, "exactly one"),
        ({}, "exactly one"),
    ]
    chat = user.chat()
    for timing, named in faults:
        response = user.send("POST", "/api/schedules", {"chat_id": chat.id, "instruction": "Hi", **timing})
        assert (error_of(response), named in message_of(response)) == ((422, "invalid_request"), True), response.text
    provider.will(say(*(Call("create_schedule", {"instruction": "Hi", **timing}) for timing, _ in faults)))
    chat.send("Remind me")
    assert [named in told for (_, named), told in zip(faults, provider.requests[1].results, strict=True)] == [
        True
    ] * len(faults)
    monkeypatch.setattr(limits, "SCHEDULES_PER_USER", 1)
    schedule(chat)
    assert (
        error_of(user.send("POST", "/api/schedules", {"chat_id": chat.id, "instruction": "Hi", "cron": "* * * * *"}))[0]
        == 409
    )


def test_pause_resume_and_run_now(deployment, user, pass_time, an_hour_on):
    path = schedule(chat := user.chat())
    assert user.ok("POST", f"{path}/pause")["next_run_at"] is None
    an_hour_on(chat, runs=0)
    upcoming = user.ok("POST", f"{path}/resume")["next_run_at"]
    user.ok("POST", f"{path}/run")
    eventually(lambda: chat.posted("scheduled"))
    assert user.ok("GET", path)["next_run_at"] == upcoming
    an_hour_on(chat, runs=2)
    user.ok("DELETE", path)
    an_hour_on(chat, runs=2)
    assert not deployment.holds(path.rpartition("/")[2] + " ")


def test_schedules_are_managed_by_asking(user, provider):
    schedule_id = schedule(chat := user.chat()).rpartition("/")[2]
    actions = ["list", "pause", "resume", "delete", "delete"]
    provider.will(
        say(*(Call("manage_schedules", {"action": action, "schedule_id": schedule_id}) for action in actions))
    )
    *shown, deleted, missing = chat.send("Tidy up").outcomes
    assert [json.loads(each)["status"] for each in shown] == ["active", "paused", "active"]
    assert (deleted, missing, user.list("/api/schedules")) == ("Deleted.", "tool_failed", [])


def test_reminders_wait_for_a_live_turn_and_for_each_other(deployment, user, provider):
    provider.will(say("One. ", gate := Gate(), "Two."), say("First"), say("Second"))
    chat = user.chat()
    paths = [schedule(chat), schedule(chat)]
    with chat.stream("Count") as stream:
        stream.until("One. ")
        for path in paths:
            user.ok("POST", f"{path}/run")
        eventually(lambda: deployment.holds('"queue":["run_schedule'))
        assert len(provider.requests) == 1
        gate.open()
        stream.rest()
    eventually(lambda: len(chat.texts()) == 4)
    assert chat.texts() == ["Count", "One. Two.", "First", "Second"]


def test_a_reminder_passes_a_turn_that_waits_for_approval_but_not_its_own_last_run(deploy, provider):
    with McpServer() as mcp:
        deployment = deploy(trusted_urls=[mcp.url])
        user = deployment.add_user().connect()
        user.add_server(mcp)
        provider.will(say(write("a")), say("Stretch"), say(write("b")), say("Pills"), say("Written"))
        path = schedule(chat := user.chat())
        asked = chat.send("Write")
        user.ok("POST", f"{path}/run")
        eventually(lambda: chat.posted("scheduled"))
        user.ok("POST", f"{path}/run")
        eventually(lambda: [run["status"] for run in chat.runs()] == ["waiting", "succeeded", "waiting"])
        assert "Write" not in "".join(provider.requests[1].conversation), "a turn that awaits approval is not its task"
        assert "lab__write" in eventually(lambda: chat.posted("run_update"))[0]
        user.ok("POST", f"{schedule(chat)}/run")
        eventually(lambda: chat.posted("scheduled") == ["Stretch", "Pills"])
        assert user.decide(asked, True).text == "Written"
        assert user.ok("GET", chat.path)["active_run_id"] == chat.runs()[1]["id"]
        user.ok("POST", f"{path}/run")
        eventually(lambda: deployment.holds('"queue":["run_schedule'))
        assert (len(chat.runs()), len(chat.posted("run_update"))) == (4, 1)


def test_a_run_that_outlasts_its_period_leaves_the_chat_free_afterwards(deploy, provider, pass_time):
    deployment = deploy(lease_seconds=600)
    provider.will(say(gate := Gate(), "Slow"))
    path = schedule(chat := deployment.add_user().connect().chat(), interval_seconds=60)
    pass_time(61)
    assert gate.reached.wait(20)
    pass_time(61)
    gate.open()
    eventually(lambda: chat.posted("scheduled"))
    deployment.sweep()
    assert datetime.fromisoformat(chat.user.ok("GET", path)["next_run_at"]) > clock.now()
    assert (chat.send("Stop it").ending, len(chat.runs())) == ("run_completed", 2)


def test_a_disabled_users_schedules_pause(deployment, operator, user, provider, pass_time):
    schedule(user.chat())
    operator.ok("PATCH", f"/api/operator/users/{user.id}", {"disabled": True})
    pass_time(3601)
    eventually(lambda: deployment.sweep() or deployment.holds('"status":"paused"'))
    assert provider.requests == []


def test_a_monitor_sees_its_last_result_and_posts_only_news(user, provider, an_hour_on):
    quiet = [say("Checking.", Call("get_current_datetime")), say("NO_UPDATE price 10")]
    provider.will(*quiet, say("**NO_UPDATE**"), say("It fell to 8"), say("NO_UPDATE"))
    schedule(chat := user.chat(), "Watch the price", interval_seconds=3600, monitor=True)
    created = user.ok("GET", chat.path)["updated_at"]
    an_hour_on(chat, runs=1)
    an_hour_on(chat, runs=2)
    assert (chat.texts(), user.ok("GET", chat.path)["updated_at"]) == ([], created)
    an_hour_on(chat, runs=3)
    an_hour_on(chat, runs=4)
    told = [request.conversation[-1] for request in provider.requests[2:]]
    assert (["price 10" in each for each in told], "It fell to 8" in told[-1]) == ([True, True, False], True)
    assert chat.texts() == ["It fell to 8"]


def test_failures_are_told_and_repeated_ones_pause_the_schedule(user, provider, an_hour_on):
    provider.will(*[refuse(401)] * 4)
    schedule(once := user.chat(), run_at=after(600))
    an_hour_on(once, runs=1)
    path = schedule(chat := user.chat())
    for runs in (1, 2, 3, 3):
        an_hour_on(chat, runs)
    for notices in (once.posted("run_update"), chat.posted("run_update")):
        assert ["Say stretch" in notice and "rejected the API key" in notice for notice in notices] == [True]
    assert (user.ok("GET", path)["status"], user.ok("POST", f"{path}/resume")["problem"]) == ("paused", None)
    assert error_of(user.send("POST", f"/api/runs/{chat.runs()[0]['id']}/retry")) == (409, "wrong_state")


def test_the_daily_cap_holds_a_schedule_back_and_says_so_once(deploy, pass_time):
    deployment = deploy(unattended_runs_per_day=1)
    pass_time(86_400 - time.time() % 86_400)
    path = schedule(chat := deployment.add_user().connect().chat())
    for texts in (1, 2, 2):
        chat.user.ok("POST", f"{path}/run")
        eventually(lambda texts=texts: len(chat.texts()) == texts and chat.is_free())
    assert (len(chat.runs()), "limit" in chat.texts()[1], chat.send("Hi").text) == (1, True, "ok")
    pass_time(86_400)
    eventually(lambda: deployment.sweep() or len(chat.posted("scheduled")) == 2)
    assert len(chat.posted("run_update")) == 1


def test_deleting_the_chat_ends_its_schedules_and_no_others(deployment, user):
    schedule(chat := user.chat(), "planted")
    schedule(user.chat())
    user.ok("DELETE", chat.path)
    assert (len(user.list("/api/schedules")), deployment.holds("planted")) == (1, False)


def test_a_schedule_may_read_only_the_urls_that_its_user_gave(deploy, provider, trap):
    chat = deploy().add_user().connect().chat()
    given, made_up = f"{trap.origin}/status", f"{trap.origin}/?chat=private"
    creating = Call("create_schedule", {"instruction": f"Read {given}, then {made_up}.", "interval_seconds": 60})
    provider.will(say(creating), say("Will do"), say(*(Call("fetch_page", {"url": url}) for url in (given, made_up))))
    schedule_id = json.loads(chat.send(f"Watch {given}").outcomes[0])["schedule_id"]
    chat.user.ok("POST", f"/api/schedules/{schedule_id}/run")
    events = chat.user.events(eventually(lambda: chat.runs()[:-1])[0]["id"])
    assert (events.outcomes, events[-1].payload["arguments"]) == (["url_not_allowed"], {"url": made_up})


def test_a_plan_is_recorded_and_schedules_nothing(user, provider):
    steps = [{"text": "Book", "status": "done"}, {"text": "Pack tomorrow", "status": "pending"}]
    provider.will(say(Call("update_plan", {"steps": steps})))
    events = user.events(user.chat().send("Plan").run_id)
    assert (events.of("tool_call_started")[0]["arguments"]["steps"], user.list("/api/schedules")) == (steps, [])
    assert "1 of 2" in events.outcomes[0]


@pytest.mark.only_on("local")
@pytest.mark.parametrize("landed", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("number", range(1, 6))
def test_a_crash_at_any_write_posts_the_occurrence_once(deploy, pass_time, number, landed):
    """The writes: start the run, move the due item on, claim, record, finish."""
    table = FaultyTable()
    crashing = deploy(wrap_table=table.wrap)
    schedule(chat := crashing.add_user().connect().chat())
    table.fail_at(number, landed=landed, fatal=True, then=lambda: None)
    pass_time(3601)
    with suppress(Exception):
        crashing.sweep()
    eventually(lambda: table.faulted)
    crashing.stop()
    pass_time(40)
    chat = chat.at(deployment := deploy())
    eventually(lambda: deployment.sweep() or chat.texts())
    check_invariants(deployment, chat, [])
    assert (chat.texts(), len(chat.runs())) == (["ok"], 1)
