"""What each family of models is sent."""

import pytest

from parley.providers.exchange import REASONING_ROOM
from tests.support.provider import DONE, chunk, event, raw, say

pytestmark = pytest.mark.only_on("local")  # Writing a provider's request involves no backend.

NEMOTRON = "nvidia/nemotron-3-super-120b-a12b"
ONLY_THOUGHT = raw(chunk({"reasoning_content": "hm"}), chunk({}, "stop"), DONE)


@pytest.mark.parametrize(
    ("vendor", "path", "model"),
    [
        ("openai", "/v1/responses", "gpt-5.4-mini"),
        ("xai", "/v1/responses", "grok-4.5"),
        ("nvidia", "/v1/chat/completions", "openai/gpt-oss-20b"),
    ],
)
def test_each_vendor_is_asked_in_its_protocol_with_its_key(newcomer, provider, vendor, path, model):
    assert newcomer.connect(vendor).chat().send("Hi").text == "ok"
    (request,) = provider.requests
    assert (request.path, request["model"], request.headers["authorization"]) == (path, model, "Bearer sk-test")
    assert "chat_template_kwargs" not in request


@pytest.mark.parametrize(
    ("model", "temperature"), [("gpt-5.5", None), ("gpt-5.6-terra", None), ("grok-4.5", 0.3), ("fake", 0.3)]
)
def test_a_saved_temperature_reaches_only_the_models_that_take_one(user, provider, model, temperature):
    user.connect("openai").connect("xai").ok("PATCH", "/api/agents/default", {"temperature": 0.3})
    user.chat(model=model).send("Hi")
    assert provider.requests[0].get("temperature") == temperature


def test_gpt_5_4_with_tools_gets_a_low_effort_and_without_them_its_temperature(newcomer, provider):
    newcomer.connect("openai").ok("PATCH", "/api/agents/default", {"temperature": 0.3})
    newcomer.chat().send("With tools")
    newcomer.grant({"*": "deny"}).chat().send("Without")
    assert [(r.get("reasoning"), r.get("temperature")) for r in provider.requests] == [
        ({"effort": "low"}, None),
        (None, 0.3),
    ]


def test_nemotron_answers_a_waiting_user_at_once_and_thinks_in_the_background(newcomer, provider):
    chat = newcomer.connect("nvidia").chat(model=NEMOTRON)
    chat.send("Now")
    newcomer.events(chat.send_in_background("Later"))
    assert [(request["chat_template_kwargs"], request["max_tokens"]) for request in provider.requests] == [
        ({"enable_thinking": False}, 4096),
        ({"enable_thinking": True}, 4096 + REASONING_ROOM),
    ]


def test_reasoning_with_no_answer_gets_one_more_attempt_without_thinking(newcomer, provider):
    provider.will(ONLY_THOUGHT, say("Answer"))
    events = newcomer.events(newcomer.connect("nvidia").chat(model=NEMOTRON).send_in_background("Hi"))
    assert (events.text, [r["chat_template_kwargs"]["enable_thinking"] for r in provider.requests]) == (
        "Answer",
        [True, False],
    )


def test_there_is_no_second_recovery(user, provider):
    provider.will(ONLY_THOUGHT, raw(chunk({"content": "<think>never closed"}), chunk({}, "stop")))
    chat = user.chat()
    assert (chat.send("Hi").error["code"], len(provider.requests), chat.texts()) == ("empty_reply", 2, ["Hi"])


def test_reasoning_that_used_up_the_cap_is_recovered_and_both_requests_are_counted(newcomer, provider):
    thought = event("output_item.added", item={"type": "reasoning"})
    provider.will(raw(thought, event("incomplete", response={"usage": {"output_tokens": 50}})), say("Answer"))
    events = newcomer.connect("openai").chat().send("Hi")
    assert (events.text, events.of("usage")[0]["output_tokens"]) == ("Answer", 250)
    assert provider.requests[1]["reasoning"] == {"effort": "none"}
