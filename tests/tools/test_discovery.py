import json

import pytest

from tests.support.mcp import tool
from tests.support.provider import Call, say

BUILT_IN = ["get_current_datetime", "fetch_page", "update_plan", "create_schedule", "manage_schedules", "save_artifact"]
GATEWAYS = ["tool_search", "tool_describe", "tool_call"]


def search(query):
    return Call("tool_search", {"query": query})


def through(name, **arguments):
    return Call("tool_call", {"tool_id": name, "arguments": arguments})


@pytest.fixture
def large(user, mcp):
    berths = {"type": "object", "properties": {"berthNumber": {"type": "integer"}}}
    mcp.tools = [tool(f"report_{n}", description=f"Fetch sales report {n}") for n in range(250)]
    mcp.tools += [
        tool("tides", description="High and low water at a harbour"),
        tool("moor", read_only=False, schema=berths),
    ]
    user.add_server(mcp)
    return user


@pytest.mark.parametrize(("count", "description", "deferred"), [(9, 10, False), (10, 10, True), (5, 4000, False)])
def test_ten_tools_are_too_many_to_show(user, provider, mcp, count, description, deferred):
    mcp.tools = [tool(f"t{n}", description="x" * description) for n in range(count)]
    user.add_server(mcp)
    user.chat().send("Hi")
    shown = provider.requests[0].tools
    assert list(shown) == BUILT_IN + (GATEWAYS if deferred else [f"lab__t{n}" for n in range(count)])
    assert max(len(each["description"]) for each in shown.values()) <= 1024


def test_so_is_one_huge_schema(user, provider, mcp):
    mcp.tools = [tool("huge", schema={"type": "object", "description": "x" * 40_000})]
    user.add_server(mcp)
    user.chat().send("Hi")
    assert list(provider.requests[0].tools) == BUILT_IN + GATEWAYS


def test_a_tool_is_found_described_and_called(large, provider, mcp):
    queries = {"harbours water": "lab__tides", "report_17": "lab__report_17", "berth": "lab__moor"}
    describe = Call("tool_describe", {"tool_id": "lab__tides"})
    provider.will(say(*map(search, queries), describe), say(through("lab__tides", key="Porto")))
    events = large.chat().send("Go")
    *found, described, result = events.outcomes
    assert [json.loads(matches)[0]["tool_id"] for matches in found] == list(queries.values())
    assert (json.loads(described)["parameters"]["required"], result) == (["key"], "value of Porto")
    assert (events.of("tool_call_started")[-1]["name"], mcp.calls) == ("lab__tides", [("tides", {"key": "Porto"})])


def test_tool_call_meets_the_same_checks_and_grants(large, provider, mcp):
    large.grant({"lab__tides": "deny"})
    refused = [through("lab__tides", key="a"), through("tool_call"), through("lab__report_1", key=1)]
    provider.will(say(search("tides"), *refused, through("lab__report_2", key="a", run_id="x"), through("lab__moor")))
    events = large.chat().send("Go")
    assert "lab__tides" not in events.outcomes[0]
    assert events.outcomes[1:] == ["unknown_tool", "unknown_tool", "invalid_arguments", "invalid_arguments"]
    assert (events[-1].kind, events[-1].payload["name"], mcp.calls) == ("approval_requested", "lab__moor", [])


def test_discovery_has_four_rounds_of_its_own_and_a_mixed_reply_spends_one_of_each(large, provider, mcp):
    use = [through("lab__tides", key=str(n)) for n in range(5)]
    provider.will(
        *(say(search("a")) for _ in range(3)),
        say(search("a"), use[0]),
        say(search("late")),
        *map(say, use[1:3]),
        say("Done", use[3]),
    )
    events = large.chat().send("Go")
    assert (mcp.keys, events.outcomes[5], events.text) == (list("012"), "skipped", "Done")
    assert ["tool_search" in request.tools for request in provider.requests] == [True] * 4 + [False] * 4


def test_the_preferred_tool_for_an_action_stays_direct(large, provider):
    large.ok("PATCH", "/api/agents/default", {"preferred_tools": {"quarterly figures": "lab__report_7"}})
    provider.will(say(search("quarterly")))
    events = large.chat().send("Go")
    assert list(provider.requests[0].tools) == [*BUILT_IN, "lab__report_7", *GATEWAYS]
    assert "lab__report_7 for quarterly figures" in provider.requests[0].instructions
    assert json.loads(events.outcomes[0])[0]["tool_id"] == "lab__report_7"
