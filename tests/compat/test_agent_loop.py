import openai
import pytest

from tests.support.client import error_of, message_of
from tests.support.mcp import text_result, tool
from tests.support.provider import DONE, Call, Gate, chunk, raw, say

local = pytest.mark.only_on("local")
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object", "properties": {}}}}
CORE = {"get_current_datetime", "fetch_page"}


@pytest.fixture
def deployment(deploy, mcp):
    return deploy(trusted_urls=[mcp.url])


@pytest.fixture
def loop(user, mcp):
    user.add_server(mcp)

    def ask(by=user, **fields):
        body = {"model": "fake", "messages": [{"role": "user", "content": "planted"}], "agent_loop": True}
        return by.send("POST", "/v1/chat/completions", body | fields)

    return ask


def read(key="a"):
    return Call("lab__read", {"key": key})


def said(response):
    return response.json()["choices"][0]["message"]["content"]


def test_one_round_of_tools_is_followed_by_a_synthesis_without_them_and_nothing_is_stored(
    loop, provider, model, deployment
):
    provider.will(say("Looking.", read()), say("Found"))
    answer = loop(model=model)
    planning, synthesis = provider.requests
    assert (said(answer), answer.json()["usage"]["completion_tokens"]) == ("Found", 400)
    assert (set(planning.tools), synthesis.tools, synthesis.results) == (CORE | {"lab__read"}, {}, ["value of a"])
    assert (planning.get("max_tokens", 96), "max_tokens" in synthesis, deployment.holds("planted")) == (
        96,
        False,
        False,
    )


@local
def test_the_loop_streams_its_answer(loop, client, provider):
    provider.will(say(read()), say("Fou", "nd"))
    asked = {"model": "fake", "messages": [{"role": "user", "content": "Hi"}], "extra_body": {"agent_loop": True}}
    with client.chat.completions.stream(**asked) as stream:
        assert stream.get_final_completion().choices[0].message.content == "Found"
    provider.will(say(read()), say(read()))
    with pytest.raises(openai.APIStatusError) as limit:
        client.chat.completions.create(**asked, stream=True)
    assert (limit.value.status_code, limit.value.code) == (508, "loop_limit")


@local
@pytest.mark.parametrize(
    "cut_off",
    [{"content": "It is a lo"}, {"tool_calls": [{"id": "c", "function": {"name": "lab__read", "arguments": '{"ke'}}]}],
)
def test_the_planning_cap_cuts_off_neither_an_answer_nor_arguments(loop, provider, mcp, cut_off):
    provider.will(raw(chunk(cut_off, "length"), DONE), say("It is a long answer"))
    assert (said(loop(max_tokens=500)), mcp.calls) == ("It is a long answer", [])
    assert [sent["max_tokens"] for sent in provider.requests] == [96, 500]


@local
def test_a_clients_own_call_is_handed_back(loop, provider, mcp):
    provider.will(say(read(), Call("weather")))
    (choice,) = loop(tools=[WEATHER]).json()["choices"]
    names = [call["function"]["name"] for call in choice["message"]["tool_calls"]]
    assert (choice["finish_reason"], names, mcp.calls) == ("tool_calls", ["weather"], [])


@local
def test_the_catalog_is_limited_by_scope_by_name_and_by_approval(loop, user, provider, mcp):
    def offered(**fields):
        assert loop(**fields).status_code == 200
        return set(provider.requests[-1].tools)

    assert offered(include_daemon_tools=["admin"]) == CORE | {"lab__read"}
    assert "lab__write" in message_of(loop(daemon_tool_names=["lab__write"]))
    user.grant({"lab__write": "allow"})
    assert ("lab__write" in offered(), "lab__write" in offered(include_daemon_tools=["run"])) == (False, True)
    assert (offered(daemon_tool_names=["lab__write"]), offered(include_daemon_tools=[])) == ({"lab__write"}, set())
    assert error_of(loop(user.with_key("run"), include_daemon_tools=["admin"])) == (403, "forbidden")
    mcp.tools = [tool(f"read{n}") for n in range(30)]
    user.add_server(mcp, "big")
    assert (len(offered()), len(offered(include_daemon_tools=["read"], daemon_tool_names=["big__read29"]))) == (16, 17)


@local
def test_a_tool_that_was_not_offered_or_would_need_approval_is_not_run(loop, user, provider, mcp, trap):
    user.grant({"lab__write": "allow"})
    provider.will(say(Call("lab__write", {"key": "a"}), Call("fetch_page", {"url": trap.origin})), say("Sorry"))
    assert (said(loop()), mcp.calls) == ("Sorry", [])
    assert [result.split(":")[0] for result in provider.requests[1].results] == [
        "FAILED (unknown_tool)",
        "FAILED (declined)",
    ]


@local
def test_rounds_turns_time_and_evidence_are_bounded(loop, provider, mcp):
    mcp.on |= dict.fromkeys("ab", text_result("x" * 20_000))
    provider.will(say(read("a"), read("b")), say(read("c")), say("Done"))
    assert said(loop(agent_max_tool_rounds=2)) == "Done"
    assert (5800 < len("".join(provider.requests[1].results)) <= 6000, mcp.keys[2:]) == (True, ["c"])
    provider.will(say(read()), say(read()))
    assert error_of(loop(agent_max_tool_rounds=5, max_turns=2)) == (508, "loop_limit")
    mcp.hold("slow", gate := Gate())
    provider.will(say(read("slow")))
    late = loop(agent_timeout_s=0.5)
    assert (error_of(late), "agent_timeout_s" in late.text, gate.abandoned.wait(5)) == ((504, "timeout"), True, True)


@local
@pytest.mark.parametrize("asking", [{"prompt_template": "factual-first"}, {"agent_prefetch_web_search": True}])
def test_factual_first_searches_and_then_asks_once(loop, user, provider, model, asking):
    assert "web_search" in message_of(loop(**asking))
    user.ok("PUT", "/api/tools/web-search", {"backend": "mcp", "tool": "lab__read"})
    assert said(loop(model=model, **asking)) == "ok"
    assert [(sent.results, sent.tools) for sent in provider.requests] == [(["value of planted"], {})]
