import pytest

from tests.support.client import error_of
from tests.support.provider import DONE, chunk, raw, say

pytestmark = pytest.mark.only_on("local")


@pytest.fixture(autouse=True)
def voice(user):
    user.ok(
        "PATCH",
        "/api/agents/default",
        {"instructions": "You are Bo.", "voice_instructions": "Speak slowly.", "voice_model": "fake"},
    )


def test_every_alias_is_heard_by_the_voice_model_with_a_short_cap(user, provider):
    for alias in ("message", "text", "recent_turn", "asr_text", "callerText"):
        assert user.ok("POST", "/realtime", {alias: "Hi", "call_id": 7}) == {"text": "ok", "model": "fake"}
    sent = provider.requests[-1]
    assert (sent["max_tokens"], sent.conversation, sent.instructions[:26]) == (
        160,
        ["Hi"],
        "You are Bo.\n\nSpeak slowly.",
    )
    assert error_of(user.send("POST", "/realtime", {"text": " "})) == (422, "invalid_request")
    user.chat().send("Hi")
    assert (provider.requests[-1]["model"], "Speak slowly." in provider.requests[-1].instructions) == (
        "gpt-5.4-mini",
        False,
    )


def test_the_reply_comes_bare_on_request_and_soul_md_replaces_the_instructions(user, provider):
    provider.will(say("<think>Hm</think>", "Hello"), raw(chunk({"content": "Cut sh"}, "length"), DONE))
    assert user.send("POST", "/v1/realtime", {"text": "Hi", "format": "text", "soul_md": "You are Al."}).text == "Hello"
    assert user.http.post("/realtime", json={"text": "Hi"}, headers={"accept": "text/plain"}).text == "Cut sh"
    assert ["You are Bo." in sent.instructions for sent in provider.requests] == [False, True]


def test_only_a_model_that_reasons_is_given_more_room(user, provider):
    user.ok("POST", "/realtime", {"text": "Hi", "model": "gpt-5.4-mini"})
    assert (provider.requests[0]["max_output_tokens"] > 1000, provider.requests[0]["reasoning"]) == (
        True,
        {"effort": "none"},
    )


def test_realtime_completions_keep_recent_history_and_the_callers_system_messages(user, provider):
    history = [{"role": ("user", "assistant")[n % 2], "content": str(n)} for n in range(21)]
    body = {"messages": [{"role": "system", "content": "Mine."}, *history], "realtime": True}
    user.ok("POST", "/v1/chat/completions", body)
    user.ok("POST", "/v1/chat/completions", body | {"realtime_options": {"max_history_messages": 3, "max_tokens": 40}})
    usual, tuned = provider.requests
    assert (usual.conversation, usual.instructions.endswith("Mine.")) == (list(map(str, range(10, 21))), True)
    assert (tuned.conversation, tuned["max_tokens"], "realtime" in str(tuned.keys())) == (["18", "19", "20"], 40, False)


def test_a_realtime_session_turn_is_short_and_has_no_tools(user, provider):
    user.ok("POST", "/v1/chat", {"message": "Hi", "realtime": True})
    (sent,) = provider.requests
    assert (sent["model"], sent["max_tokens"], sent.tools, "Speak slowly." in sent.instructions) == (
        "fake",
        160,
        {},
        True,
    )
