import json
import threading

import pytest

from parley.core import limits
from parley.providers.exchange import estimate_tokens
from tests.support.invariants import check_invariants
from tests.support.loopback import eventually
from tests.support.mcp import read, text_result, tool, write
from tests.support.provider import SEALED_REASONING, Call, Gate, chunk, raw, refuse, say

NOW = Call("get_current_datetime", "")


@pytest.mark.parametrize("vendor", ["openai", "nvidia"])
def test_a_tool_round_on_either_protocol_is_one_stream_and_one_reply(deployment, lab, provider, vendor):
    provider.will(say("Looking.", read("a")), say("Found it."))
    chat = lab.connect(vendor).chat()
    events = chat.send("Go")
    assert [kind for kind in events.kinds if kind.startswith("tool")] == ["tool_call_started", "tool_call_completed"]
    assert (
        events.of("tool_call_started")[0] | {"name": "lab__read", "arguments": {"key": "a"}}
        == events.of("tool_call_started")[0]
    )
    assert provider.requests[1].results == events.outcomes == ["value of a"]
    assert events.text == events.of("message_completed")[0]["text"] == chat.texts()[1] == "Looking.\n\nFound it."
    run = lab.run(events.run_id)
    assert (run["usage"]["output_tokens"], run["execution"]) == (400, f"{run['id']}-1")
    check_invariants(deployment, chat, ["Go"])


def test_a_plain_reply_never_starts_a_workflow(lab):
    assert lab.run(lab.chat().send("Hi").run_id)["execution"] is None


def test_reasoning_is_replayed_within_the_turn_and_gone_after_it(deployment, newcomer, provider):
    provider.will(say(NOW), say(gate := Gate(), "Noon"))
    chat = newcomer.connect("openai").chat()
    with chat.stream("Time?") as stream:
        assert gate.reached.wait(15)
        assert (deployment.holds("transient/"), deployment.holds(SEALED_REASONING)) == (True, False)
        gate.open()
        assert stream.rest().outcomes[0].endswith("+00:00")
    first, second = provider.requests
    assert first["include"] == ["reasoning.encrypted_content"]
    assert [item.get("type") for item in second.messages[-3:]] == ["reasoning", "function_call", "function_call_output"]
    assert (second.messages[-3]["encrypted_content"], second.messages[-2]["arguments"]) == (SEALED_REASONING, "{}")
    eventually(lambda: not deployment.holds("transient/"))
    chat.send("Thanks")
    assert SEALED_REASONING not in json.dumps(provider.requests[2])


def test_calls_with_no_index_run_and_their_extra_content_goes_back(lab, provider, mcp):
    calls = [{"id": key, "function": read(key).function, "extra_content": {"signature": key}} for key in "ab"]
    provider.will(raw(*(chunk({"tool_calls": [call]}) for call in calls), chunk({}, "stop")))
    assert lab.chat().send("Go").outcomes == ["value of a", "value of b"]
    assert [call["extra_content"] for call in provider.requests[1].messages[-3]["tool_calls"]] == [
        {"signature": k} for k in "ab"
    ]


def test_reads_run_in_waves_of_eight_and_a_write_is_a_barrier(lab, provider, mcp):
    first, second = [f"a{n}" for n in range(8)], ["b0", "b1"]
    mcp.meet(first)
    mcp.meet(second)
    keys = [*first, *second, "w", "c"]
    provider.will(say(*map(read, first + second), write("w"), read("c")))
    events = lab.chat().send("Go")
    assert provider.requests[1].results == events.outcomes == [f"value of {key}" for key in keys]
    steps = "".join({"tool_call_started": "(", "tool_call_completed": ")"}.get(kind, "") for kind in events.kinds)
    assert steps == "(" * 8 + ")" * 8 + "(())()()"
    assert mcp.methods.count("initialize") == 2, "one session for the discovery, and one for the round"


def test_results_keep_the_order_of_the_calls_and_not_of_their_ends(lab, provider, mcp):
    quick_ended = threading.Event()
    mcp.on |= {"slow": lambda _: quick_ended.wait(10) and None, "quick": lambda _: quick_ended.set()}
    provider.will(say(read("slow"), read("quick")))
    assert lab.chat().send("Go").outcomes == ["value of slow", "value of quick"]


def test_after_four_rounds_the_model_answers_without_tools(lab, provider, mcp):
    provider.will(*(say(read(str(n))) for n in range(4)), say("Enough", read("fifth")))
    events = lab.chat().send("Go")
    assert (mcp.keys, events.text, events.ending) == (list("0123"), "Enough", "run_completed")
    assert [bool(request.tools) for request in provider.requests] == [True] * 4 + [False]
    assert "No tool calls are left" in provider.requests[-1].instructions


@pytest.mark.parametrize(
    "arguments",
    [
        *({"key": 5}, {}, '{"key": "a"', "[1]", "[" * 5000, {"key": "x" * 100_001}),
        *({"key": "a", "user_id": "x"}, {"key": "a", "options": [{"chatId": "x"}]}, {"key": "a", "API-Key": "planted"}),
    ],
    ids=lambda arguments: str(arguments)[:40],
)
def test_invalid_arguments_never_reach_the_tool_and_can_be_corrected(deployment, lab, provider, mcp, arguments):
    provider.will(say(Call("lab__read", arguments), read("sibling"), write("other")), say(read("sibling")))
    assert lab.chat().send("Go").outcomes == ["invalid_arguments", "skipped", "value of other", "value of sibling"]
    assert (mcp.keys, deployment.holds("planted")) == (["other", "sibling"], False)


def test_an_unknown_or_denied_tool_is_a_result_and_is_not_shown(lab, provider, mcp):
    provider.will(say(write("a"), Call("made_up")))
    events = lab.grant({"lab__write": "deny"}).chat().send("Go")
    assert (events.outcomes, events.ending, mcp.calls) == (["unknown_tool"] * 2, "run_completed", [])
    assert [name for name in provider.requests[0].tools if name.startswith("lab__")] == ["lab__read"]


def test_a_flood_of_calls_is_cut_off_and_each_still_gets_a_result(user, provider):
    provider.will(say(*(Call("get_current_datetime") for _ in range(34))))
    assert user.chat().send("Go").outcomes.count("skipped") == 2


def drop(_):
    raise ConnectionError


@pytest.mark.parametrize(
    ("fault", "of_read", "of_write"),
    [
        (text_result("No such file", isError=True), "tool_failed", "tool_failed"),
        ({"error": {"code": -32602, "message": "planted"}}, "tool_failed", "tool_failed"),
        ({"error": {"code": -32603, "message": "planted"}}, "tool_failed", "outcome_unknown"),
        ({"result": {"content": "planted"}}, "tool_failed", "outcome_unknown"),
        (drop, "tool_failed", "outcome_unknown"),
        (lambda exchange: Gate().hold(exchange.connection), "tool_timeout", "outcome_unknown"),
    ],
    ids=["reported", "refused", "crashed", "malformed", "dropped", "silent"],
)
def test_a_failing_tool_is_a_result_that_harms_no_other_call(
    deployment, lab, provider, mcp, monkeypatch, fault, of_read, of_write
):
    monkeypatch.setattr(limits, "TOOL_SECONDS", 2)
    mcp.on["bad"] = fault
    provider.will(say(read("bad"), read("good"), write("bad")), say("Partly done"))
    events = lab.chat().send("Go")
    assert (events.outcomes, events.ending) == ([of_read, "value of good", of_write], "run_completed")
    assert "Do not say that this call succeeded" in provider.requests[1].results[0]
    assert not deployment.holds("planted")


def test_a_write_whose_outcome_is_unknown_is_not_run_again_when_the_model_repeats_it(lab, provider, mcp):
    mcp.on["pay"] = drop
    provider.will(say(write("pay")), say(write("pay")))
    assert (lab.chat().send("Go").outcomes, mcp.keys) == (["outcome_unknown", "skipped"], ["pay"])


def test_results_are_bounded_and_floats_are_kept(lab, provider, mcp):
    mcp.on |= {
        "big": text_result("😀" * 900_000),
        "float": {"result": {"content": [], "structuredContent": {"x": 0.1}}},
    }
    provider.will(say(read("big"), read("float")))
    big, small = lab.events(lab.chat().send("Go").run_id).outcomes
    assert (len(big) < limits.TOOL_RESULT_CHARACTERS + 100, big.endswith("more characters]"), small) == (
        True,
        True,
        '{"x":0.1}',
    )
    assert provider.requests[1].results == [big, small]


def test_results_are_cut_further_to_fit_a_small_context(lab, provider, mcp):
    mcp.on["big"] = text_result("word " * 4000)
    provider.will(say(read("big"), read("small"), read("big")))
    lab.connect(model={"id": "small", "context_length": 8192}).chat().send("Go")
    request = provider.requests[1]
    sent = "".join([request.instructions, *request.results, json.dumps(request["tools"], separators=",:")])
    assert 3000 < estimate_tokens(sent) <= 8192 - request["max_tokens"]
    assert request.results[1] == "value of small"


def test_cancel_aborts_every_tool_in_the_wave_and_the_chat_goes_on(deployment, lab, provider, mcp):
    gates = {key: Gate() for key in "ab"}
    for key, gate in gates.items():
        mcp.hold(key, gate)
    provider.will(say(read("a"), read("b"), write("never")))
    chat = lab.chat()
    with chat.stream("Go") as stream:
        assert all(gate.reached.wait(15) for gate in gates.values())
        lab.ok("POST", f"/api/runs/{stream.until(bool).run_id}/cancel")
        assert (stream.rest().ending, stream.seen.outcomes) == ("run_cancelled", ["outcome_unknown"] * 2)
    assert all(gate.abandoned.wait(10) for gate in gates.values())
    assert (chat.send("Next").ending, sorted(mcp.keys)) == ("run_completed", ["a", "b"])
    check_invariants(deployment, chat, ["Go", "Next"])


def test_the_policy_is_frozen_when_the_run_is_accepted(lab, provider, mcp):
    provider.will(say(gate := Gate(), write("a")))
    with lab.chat().stream("Go") as stream:
        assert gate.reached.wait(15)
        lab.grant({"lab__*": "deny"})
        gate.open()
        assert stream.rest().outcomes == ["value of a"]
    policy = lab.run(stream.seen.run_id)["policy"]
    assert (policy["grants"], list(policy["listings"])) == ({"lab__*": "allow"}, ["lab"])


def test_later_turns_learn_that_a_tool_ran_and_not_what_it_said(lab, provider):
    provider.will(say(read("a"), Call("lab__write", {})))
    chat = lab.chat()
    chat.send("Go")
    chat.send("Did you?")
    lab.grant({"lab__read": "deny"})
    chat.send("And now?")
    facts, after_denial = (request.instructions for request in provider.requests[2:])
    assert ("lab__read at 20" in facts, "lab__write" in facts, "lab__read" in after_denial) == (True, False, False)
    assert "value of a" not in json.dumps(provider.requests[2])


def test_the_grounding_contract_matches_what_the_model_can_do(newcomer, provider):
    newcomer.connect().chat().send("Hi")
    newcomer.connect(model={"id": "plain", "tool_calling": False}).chat().send("Hi")
    with_tools, without = provider.requests
    assert "only after a search has succeeded" in with_tools.instructions
    assert ("cannot look things up" in without.instructions, without.tools) == (True, {})


def test_a_server_that_refuses_tools_is_asked_without_them(user, provider):
    provider.will(refuse(400, {"error": {"message": "gemma3:latest does not support tools"}}))
    assert [user.chat().send("Hi").text for _ in range(2)] == ["ok", "ok"]
    assert [bool(request.tools) for request in provider.requests] == [True, False, False]


def test_providers_get_a_mended_schema_and_arguments_meet_the_original(user, provider, mcp):
    either = [{"properties": {name: {"type": "array"}}, "required": [name]} for name in "ab"]
    mcp.tools = [tool("bare", schema={"type": "object"}), tool("either", schema={"type": "object", "oneOf": either})]
    user.add_server(mcp)
    provider.will(
        say(Call("lab__either", {"a": [], "b": []})), say(Call("lab__either", {"a": [1]}), Call("lab__bare", ""))
    )
    assert user.chat().send("Go").outcomes == ["invalid_arguments", "value of None", "value of None"]
    shown, array = provider.requests[0].tools, {"type": "array", "items": {}}
    assert shown["lab__bare"]["parameters"] == {"type": "object", "properties": {}}
    assert shown["lab__either"]["parameters"] == {"type": "object", "properties": {"a": array, "b": array}}


def test_a_retry_is_told_of_earlier_side_effects_and_does_not_repeat_them(lab, provider, mcp):
    mcp.on["lost"] = drop
    again = say(read("a"), write("paid"), write("lost"), write("new"))
    provider.will(say(read("a"), write("paid"), write("lost")), refuse(401), refuse(401), again)
    run_id = lab.chat().send("Go").run_id
    for _ in range(2):
        events = lab.events(run_id := lab.ok("POST", f"/api/runs/{run_id}/retry")["run_id"])
    assert (events.outcomes, mcp.keys) == (
        ["value of a", "skipped", "skipped", "value of new"],
        ["a", "paid", "lost", "a", "new"],
    )
    assert (
        '{"key":"paid"} (succeeded)\n- lab__write {"key":"lost"} (outcome unknown)' in provider.requests[3].instructions
    )
