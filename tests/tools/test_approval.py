from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.client import error_of
from tests.support.invariants import check_invariants
from tests.support.loopback import eventually
from tests.support.mcp import read, write
from tests.support.provider import say


def test_a_write_waits_for_its_owner_across_a_restart(deploy, deployment, asking, provider, mcp, pass_time):
    provider.will(say(read("before"), write("a"), read("after")), say("Written"))
    chat = asking.chat()
    asked = chat.send("Go")
    assert (asked[-1].kind, asked[-1].payload["arguments"], mcp.keys) == (
        "approval_requested",
        {"key": "a"},
        ["before"],
    )
    assert error_of(chat.try_send("Meanwhile")) == (409, "run_in_progress")
    deployment.stop()
    restarted = deploy(trusted_urls=[mcp.url])
    pass_time(3600)
    restarted.sweep()
    user = asking.at(restarted)
    run = user.run(asked.run_id)
    assert (run["status"], run["approval"]["name"], user.events(run["id"])[-1]) == ("waiting", "lab__write", asked[-1])
    rest = user.decide(asked, True)
    assert (rest.text, rest.ending, mcp.keys) == ("Written", "run_completed", ["before", "a", "after"])
    check_invariants(restarted, chat.at(restarted), ["Go"])


def test_a_refusal_is_a_result_and_the_same_call_is_not_asked_about_again(asking, provider, mcp):
    provider.will(say(write("a")), say(write("a")), say("Left alone"))
    rest = asking.decide(asking.chat().send("Go"), False)
    assert (rest.outcomes, rest.ending, mcp.calls) == (["declined", "skipped"], "run_completed", [])
    assert "declined" in provider.requests[1].results[0]


def test_each_call_needs_an_approval_of_its_own(asking, provider, mcp):
    provider.will(say(write("a"), write("b")))
    second = asking.decide(asking.chat().send("Go"), True)
    assert (second[-1].kind, mcp.keys) == ("approval_requested", ["a"])
    assert (asking.decide(second, False).ending, mcp.keys) == ("run_completed", ["a"])


def test_an_answer_given_twice_runs_the_call_once_and_cannot_be_reversed(asking, provider, mcp):
    provider.will(say(write("a")))
    asked = asking.chat().send("Go")
    path = f"/api/runs/{asked.run_id}/approvals/{asked[-1].payload['call_id']}"
    assert error_of(asking.send("POST", f"{path}9", {"approve": True})) == (404, "not_found")
    assert error_of(asking.send("POST", path, {"approve": "no"})) == (422, "invalid_request")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: asking.send("POST", path, {"approve": True}).status_code, range(4))) == {200}
    assert (asking.events(asked.run_id).ending, mcp.keys) == ("run_completed", ["a"])
    assert error_of(asking.send("POST", path, {"approve": False})) == (409, "wrong_state")


@pytest.mark.parametrize("end", ["cancelled", "expired"])
def test_a_wait_can_be_cancelled_and_expires_after_a_day(deployment, asking, provider, mcp, pass_time, end):
    provider.will(say("I will write it.", write("a")))
    chat = asking.chat()
    asked = chat.send("Go")
    if end == "cancelled":
        assert asking.ok("POST", f"/api/runs/{asked.run_id}/cancel")["status"] == "cancelled"
    else:
        pass_time(24 * 3600 + 1)
        eventually(lambda: deployment.sweep() or asking.ok("GET", chat.path)["active_run_id"] is None)
        assert asking.run(asked.run_id)["error"]["code"] == "approval_expired"
    late = asking.send("POST", f"/api/runs/{asked.run_id}/approvals/{asked[-1].payload['call_id']}", {"approve": True})
    assert (error_of(late), mcp.calls, asking.run(asked.run_id)["approval"]) == ((409, "wrong_state"), [], None)
    eventually(lambda: not deployment.holds("transient/"))
    check_invariants(deployment, chat, ["Go"])


def test_grants_merge_and_the_most_exact_one_wins(asking):
    watched = ("get_current_datetime", "fetch_page", "lab__read", "lab__write")

    def grants():
        return {tool["name"]: tool["grant"] for tool in asking.list("/api/tools", limit=3) if tool["name"] in watched}

    assert list(grants().values()) == ["allow", "allow", "allow", "ask"]
    asking.grant({"*": "deny"}).grant({"lab__*": "ask", "lab__write": "allow"})
    assert grants() == {"get_current_datetime": "deny", "fetch_page": "deny", "lab__read": "ask", "lab__write": "allow"}
    asking.grant({"*": None})
    assert asking.ok("GET", "/api/agents/default")["grants"] == {"lab__*": "ask", "lab__write": "allow"}
    for bad in ({"a*b": "allow"}, {"lab__read": "yes"}):
        assert error_of(asking.send("PATCH", "/api/agents/default", {"grants": bad})) == (422, "invalid_request")
