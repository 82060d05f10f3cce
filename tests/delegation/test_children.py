from contextlib import suppress

import httpx
import pytest

from parley.core import clock, limits
from tests.support.client import Chat
from tests.support.faults import FaultyTable
from tests.support.loopback import eventually
from tests.support.mcp import McpServer, write
from tests.support.provider import Call, Gate, refuse, say

TASK = "Count sheep"


def delegate(**fields):
    return Call("delegate_agent_task", {"task_prompt": TASK, **fields})


def is_childs(request):
    return request.conversation[0].endswith(TASK)


def script(provider, *calls, child=None, parent=None):
    """The parent and its children ask in no fixed order, so each is answered by what it sent."""

    def answer(request):
        if is_childs(request):
            return child or say("Nine sheep")
        return (parent or say("Started")) if request.results else say(*calls)

    provider.will(*[answer] * 40)


def children(chat):
    return chat.user.list(f"{chat.path}/children")


def delivered(chat):
    return eventually(lambda: [child for child in children(chat) if child["message_id"]])


@pytest.fixture
def manager(user):
    return user.grant({"delegate_agent_task": "allow"})


def test_a_child_works_in_its_own_chat_and_reports_once_after_its_parents_reply(deployment, user, provider):
    chat = user.chat()
    chat.send("Private history")
    assert "delegate_agent_task" not in provider.requests[0].tools
    script(provider, delegate(), parent=say(gate := Gate(), "Started"))
    user.grant({"delegate_agent_task": "allow"})
    with chat.stream("Delegate") as stream:
        eventually(lambda: [child["status"] for child in children(chat)] == ["succeeded"])
        gate.open()
        (started,) = stream.rest().of("subagent_started")
    (child,) = delivered(chat)
    deployment.sweep()
    assert [(m["source"], m["text"]) for m in chat.messages()[3:]] == [
        ("text_output", "Started"),
        ("subagent_output", "Nine sheep"),
    ]
    assert [(m["source"], m["text"]) for m in Chat(user, child["child_chat_id"]).messages()] == [
        ("subagent_task", TASK),
        ("subagent_output", "Nine sheep"),
    ]
    assert user.events(stream.seen.run_id).of("subagent_completed") == [started | {"status": "succeeded"}]
    (request,) = filter(is_childs, provider.requests)
    assert (request.conversation, {"delegate_agent_task", "create_schedule"} & request.tools.keys()) == ([TASK], set())
    assert [listed["id"] for listed in user.list("/api/chats")] == [chat.id]
    user.ok("DELETE", chat.path)
    assert not deployment.holds("sheep")


def test_a_child_gets_the_summary_and_a_fresh_location(deployment, manager, provider):
    script(provider, delegate(parent_summary="We are farmers"))
    location = {
        "latitude": 38.7139,
        "longitude": -9.1394,
        "horizontal_accuracy_m": 5,
        "captured_at": clock.now().isoformat(),
    }
    (chat := manager.chat()).send("Delegate", location=location)
    delivered(chat)
    (request,) = filter(is_childs, provider.requests)
    assert ("We are farmers" in request.conversation[0], "-9.1394" in request.instructions) == (True, True)
    assert not deployment.holds("-9.139")


def test_the_model_is_the_default_or_one_from_the_allowlist(manager, provider):
    script(provider, delegate(), delegate(model="gpt-5.5"), delegate(model="grok-4.3"))

    def models():
        events = manager.chat().send("Delegate")
        return [started["model"] for started in events.of("subagent_started")], events.outcomes.count("tool_failed")

    manager.connect("openai").connect("xai")
    assert models() == (["gpt-5.6-terra", "gpt-5.5"], 1)
    manager.ok("PATCH", "/api/agents/default", {"subagent_models": ["gpt-5.4-mini"]})
    agent = manager.ok("PATCH", "/api/agents/default", {"subagent_model": "grok-4.3"})
    assert (agent["subagent_models"], models()) == (["gpt-5.4-mini", "grok-4.3"], (["grok-4.3"] * 2, 1))
    assert manager.send("PATCH", "/api/agents/default", {"subagent_model": "nothing"}).status_code == 422


def test_a_child_has_the_stricter_of_its_parents_policy_and_its_agents(deploy, provider):
    with McpServer() as mcp:
        user = deploy(trusted_urls=[mcp.url]).add_user().connect()
        user.add_server(mcp)
        user.grant({"delegate_agent_task": "allow", "lab__read": "deny"})
        script(provider, gate := Gate(), delegate(), child=say(write("a")))
        chat = user.chat()
        with chat.stream("Delegate") as stream:
            assert gate.reached.wait(20)
            user.grant({"lab__read": "allow", "lab__write": "allow", "fetch_page": "deny"})
            gate.open()
            stream.rest()
        (child,) = eventually(lambda: [child for child in children(chat) if child["status"] == "waiting"])
    assert list(next(filter(is_childs, provider.requests)).tools) == [
        "get_current_datetime",
        "update_plan",
        "lab__write",
    ]
    assert (child["approval"]["name"], mcp.calls) == ("lab__write", [])


def test_a_childs_failure_is_posted_as_a_notice(manager, provider):
    script(provider, delegate(), child=refuse(401))
    (chat := manager.chat()).send("Delegate")
    (child,), (notice,) = delivered(chat), chat.posted("run_update")
    assert (child["error"]["code"], TASK in notice, "rejected the API key" in notice) == (
        "provider_key_rejected",
        True,
        True,
    )


def test_children_are_limited_by_run_and_by_user_and_cancel_reaches_them(manager, provider, monkeypatch):
    monkeypatch.setattr(limits, "CHILDREN_PER_RUN", 2)
    monkeypatch.setattr(limits, "ACTIVE_CHILDREN_PER_USER", 3)
    script(provider, *(delegate() for _ in range(3)), child=say(Gate()))
    chats = [manager.chat() for _ in range(3)]
    first, second = (chat.send("Delegate") for chat in chats[:2])
    manager.ok("POST", f"/api/runs/{first.run_id}/cancel")
    eventually(lambda: [child["status"] for child in children(chats[0])] == ["cancelled"] * 2)
    third = chats[2].send("Delegate")
    assert [len(events.of("subagent_started")) for events in (first, second, third)] == [2, 1, 2]
    assert chats[0].texts() == ["Delegate", "Started"]
    for events in (second, third):
        manager.ok("POST", f"/api/runs/{events.run_id}/cancel")


@pytest.mark.only_on("local")
def test_a_parent_that_is_cancelled_by_a_disconnect_takes_its_child_with_it(manager, provider):
    script(provider, delegate(), child=say(working := Gate()), parent=say(Gate()))
    with manager.chat().stream("Delegate") as stream:
        stream.until(lambda events: events.of("subagent_started"))
        assert working.reached.wait(20)
    assert working.abandoned.wait(20)


@pytest.mark.only_on("local")
@pytest.mark.parametrize("landed", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("number", range(4, 15))
def test_a_crash_at_any_write_starts_one_child_at_most_and_posts_its_result_once(
    deploy, provider, pass_time, number, landed
):
    """From the call's start to the delivery. Parent and child write side by side, so a number is no fixed write."""
    table = FaultyTable()
    crashing = deploy(wrap_table=table.wrap)
    chat = crashing.add_user().connect().grant({"delegate_agent_task": "allow"}).chat()
    script(provider, delegate())
    table.fail_at(number, landed=landed, fatal=True, then=lambda: None)
    with suppress(httpx.TransportError):
        chat.send("Delegate", on_disconnect="continue")
    eventually(lambda: table.faulted)
    crashing.stop()
    pass_time(40)
    chat = chat.at(deployment := deploy())
    eventually(lambda: deployment.sweep() or (chat.is_free() and all(child["message_id"] for child in children(chat))))
    started = (number, landed) not in [(4, True), (5, False)]
    assert (len(children(chat)), chat.texts()) == (started, ["Delegate", "Started", *["Nine sheep"] * started])
    assert len(chat.user.events(chat.runs()[0]["id"]).of("subagent_completed")) == started


@pytest.mark.only_on("local")
def test_a_childs_end_is_in_its_parents_log_while_a_slow_follower_still_reads_it(deployment, manager, provider):
    script(provider, delegate(), child=say(gate := Gate(), "Nine sheep"))
    chat = manager.chat()
    slow_followers_feed = deployment.services.engine._feeds.of(f"run_{chat.id.removeprefix('chat_')}_1")
    run_id = chat.send("Delegate").run_id
    gate.open()
    delivered(chat)
    assert slow_followers_feed.revision > 0
    assert manager.events(run_id)[-1].kind == "subagent_completed"


@pytest.mark.only_on("local")
def test_a_chat_deleted_as_it_delegates_raises_no_alarm(deployment, manager, provider, monkeypatch, caplog):
    chat, services = manager.chat(), deployment.services

    async def deleted_meanwhile(*_):
        monkeypatch.undo()
        await services.engine.deleter.hide(manager.id, chat.id)
        return []

    monkeypatch.setattr(services.children, "of_run", deleted_meanwhile)
    script(provider, delegate())
    assert (chat.send("Delegate").outcomes, caplog.records) == (["outcome_unknown"], [])
