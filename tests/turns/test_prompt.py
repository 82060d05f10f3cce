import re

import pytest

from parley.providers.exchange import REASONING_ROOM, estimate_tokens
from tests.support.provider import say


def test_stable_instructions_come_first_then_the_time_and_the_timeline(user, provider):
    user.ok("PATCH", "/api/agents/default", {"instructions": "Speak like a pirate."})
    chat = user.chat()
    chat.send("One")
    chat.send("Two")
    first, second = (request.instructions for request in provider.requests)
    assert second.startswith("Speak like a pirate.")
    assert first.partition("Current UTC time")[0] == second.partition("Current UTC time")[0]
    timeline = second.partition("Conversation Timeline")[2]
    written = [message["created_at"][:19] for message in chat.messages()[:3]]
    assert re.findall(r"(\d)\. (\w+) (\S{19})\+00:00", timeline) == [
        *zip("123", ["user", "assistant", "user"], written, strict=True)
    ]
    assert f"Last prior message: {written[1]}" in timeline
    assert ("Chat started" in first, "Last prior message" in first) == (True, False)


@pytest.mark.parametrize(
    ("channel", "messages", "tokens"),
    [("web_chat", 40, 4096), ("sms", 24, 180), ("whatsapp", 32, 512), ("voice", 40, 160)],
)
def test_a_profile_bounds_the_history_and_the_reply(user, provider, channel, messages, tokens):
    chat = user.chat(channel=channel)
    for turn in range(22):
        events = chat.send(f"question {turn}")
    request = provider.requests[-1]
    assert (len(request.conversation), request["max_tokens"]) == (messages - 1, tokens)
    assert (request.messages[1]["role"], user.run(events.run_id)["profile"]) == ("user", f"{channel}:v1")


def test_history_is_cut_between_turns_and_never_inside_a_message(user, provider):
    provider.will(*(say(letter * 20_000) for letter in "ABC"))
    chat = user.chat()
    for letter in "abc":
        chat.send(letter * 15_000)
    chat.send("Now?")
    assert [(text[0], len(text)) for text in provider.requests[-1].conversation[:-1]] == [
        ("b", 15_000),
        ("B", 20_000),
        ("c", 15_000),
        ("C", 20_000),
    ]


def test_a_follow_up_keeps_the_turn_before_it_however_long(user, provider):
    chat = user.chat()
    for text in ("Older", "x" * 100_000, "Summarize that"):
        chat.send(text)
    assert [len(text) for text in provider.requests[-1].conversation] == [100_000, 2, 14]


def test_history_and_the_reply_fit_the_models_context(newcomer, provider):
    chat = newcomer.connect(model={"id": "small", "context_length": 2048, "tool_calling": False}).chat()
    for turn in range(8):
        chat.send(f"{turn} " + "word " * 100)
    request = provider.requests[-1]
    assert 1 < len(request.conversation) < 15
    assert sum(estimate_tokens(message["content"]) for message in request.messages) + request["max_tokens"] <= 2048


def test_a_request_for_detail_raises_the_cap_on_the_web_only(user, provider):
    user.chat().send("Explain tides in great detail")
    user.chat(channel="sms").send("Explain tides in great detail")
    assert [request["max_tokens"] for request in provider.requests] == [16_384, 180]


def test_a_reasoning_model_is_left_room_to_think(newcomer, provider):
    newcomer.connect("openai").chat(channel="voice").send("Hi")
    assert provider.requests[0]["max_output_tokens"] == 160 + REASONING_ROOM


def test_background_messages_are_turns_of_their_own_in_the_budget(user, provider):
    chat = user.chat()
    chat.send("Build it")
    for stage in "abcde":
        user.ok("POST", f"{chat.path}/updates", {"job": "build", "stage": stage, "text": stage * 30_000})
    chat.send("More on the last?")
    assert provider.requests[1].conversation[1:] == ["d" * 30_000 + "\n\n" + "e" * 30_000, "More on the last?"]
