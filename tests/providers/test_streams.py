"""Streams as real servers send them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley.providers import chat_completions, responses
from parley.providers.think_filter import ThinkFilter
from tests.support.provider import CUT, DONE, Gate, Reply, chunk, event, frame, hang_up, raw, refuse, say

pytestmark = pytest.mark.only_on("local")  # Reading a provider's stream involves no backend.

STOP = chunk({}, "stop")
USAGE = {"prompt_tokens": 3, "completion_tokens": 4}


def text(content):
    return chunk({"content": content})


@pytest.mark.parametrize(
    "writes",
    [
        pytest.param([chunk(None), b": waiting\n\n", text("Hello"), STOP, DONE], id="no choices, and comments"),
        pytest.param([text("Hello"), STOP], id="no [DONE]"),
        pytest.param([text("Hello"), DONE], id="no finish reason"),
        pytest.param([text("Hello"), b"data: [DONE]"], id="no closing blank line"),
        pytest.param([text("Hello"), STOP, CUT], id="dropped after the end"),
        pytest.param([(text("Hello") + STOP).replace(b"\n", b"\r\n")], id="CRLF"),
        pytest.param([(text("Hello") + STOP).replace(b"data: ", b"data:")], id="no space"),
        pytest.param([text("<thi"), text("nk>hm</th"), text("ink>\n\nHello"), STOP], id="split think tags"),
        pytest.param(
            [chunk({"reasoning_content": "hm"}), chunk({"reasoning": "hm"}), text("Hello"), STOP], id="reasoning"
        ),
        pytest.param([chunk({"content": None, "tool_calls": None}, usage=None), text("Hello"), STOP], id="nulls"),
        pytest.param([text([{"type": "thinking"}, {"type": "text", "text": "Hello"}]), STOP], id="content in parts"),
        pytest.param([chunk({"refusal": "Hello"}), STOP], id="a refusal"),
    ],
)
def test_a_whole_reply_is_read(user, provider, writes):
    provider.will(raw(*writes))
    events = user.chat().send("Hi")
    assert (events.text, events.ending) == ("Hello", "run_completed")


def test_a_character_cut_in_two_and_unicode_line_ends_arrive_intact(user, provider):
    whole = text("a\u2028b\x85😀") + STOP
    cut = whole.index("😀".encode()) + 2
    provider.will(raw(whole[:cut], whole[cut:]))
    assert user.chat().send("Hi").text == "a\u2028b\x85😀"


def test_a_chunk_with_no_choices_is_read_for_usage_and_the_served_model(user, provider):
    provider.will(raw(chunk(None, usage=USAGE, model="fake-2"), text("Hello"), STOP))
    run = user.run(user.chat().send("Hi").run_id)
    assert (run["usage"]["output_tokens"], run["usage"]["estimated"], run["served_model"]) == (4, False, "fake-2")


DELTA = event("output_text.delta", delta="Day one")


def incomplete(reason):
    return event("incomplete", response={"incomplete_details": {"reason": reason}})


@pytest.mark.parametrize(
    ("vendor", "writes", "code"),
    [
        ("nvidia", [text("Day one"), CUT], "provider_stream_broken"),
        ("nvidia", [text("Day one")], "provider_stream_broken"),
        ("nvidia", [text("Day one"), b'data: {"choices": [{"del'], "provider_stream_broken"),
        ("nvidia", [text("Day one") + frame({"error": {"message": "sk-planted"}}), DONE], "provider_unavailable"),
        ("nvidia", [text("Day one"), chunk(None, error="sk-planted"), DONE], "provider_unavailable"),
        ("nvidia", [text("Day one"), b"data: <html>sk-planted\n\n"], "provider_stream_malformed"),
        ("nvidia", [text("Day one"), chunk({}, "length"), DONE], "output_limit"),
        ("nvidia", [text("Day one"), chunk({}, "content_filter"), DONE], "content_filtered"),
        ("openai", [DELTA], "provider_stream_broken"),
        ("openai", [DELTA, incomplete("max_output_tokens")], "output_limit"),
        ("openai", [DELTA, incomplete("content_filter")], "content_filtered"),
        ("openai", [DELTA, event("failed", response={"error": {"code": "server_error"}})], "provider_unavailable"),
        ("openai", [DELTA, frame({"type": "error", "code": "rate_limit_exceeded"})], "provider_busy"),
        ("openai", [DELTA, frame({"error": {"code": "insufficient_quota"}})], "provider_out_of_credit"),
    ],
)
def test_a_broken_reply_fails_keeps_its_text_and_is_not_asked_for_again(newcomer, provider, vendor, writes, code):
    provider.will(raw(*writes))
    chat = newcomer.connect(vendor).chat()
    error = chat.send("Plan").error
    assert (error["code"], "sk-planted" in error["message"], len(provider.requests)) == (code, False, 1)
    assert [(m["text"], m["interrupted"]) for m in chat.messages()] == [("Plan", False), ("Day one", True)]


@pytest.mark.parametrize(
    ("status", "said", "code"),
    [
        (401, "Incorrect API key provided: sk-planted", "provider_key_rejected"),
        (400, "Incorrect API key provided: sk-planted", "provider_key_rejected"),
        (403, "sk-planted", "provider_forbidden"),
        (404, "sk-planted", "model_not_found"),
        (410, "sk-planted", "model_retired"),
        (400, "This model's maximum context length is 8192 tokens", "context_too_long"),
        (400, "the request exceeds the available context size", "context_too_long"),
        (429, "insufficient_quota", "provider_out_of_credit"),
        (400, "sk-planted", "provider_rejected_request"),
        (200, "sk-planted", "provider_stream_malformed"),
    ],
)
def test_a_refusal_is_explained_in_parleys_words_and_not_retried(deployment, user, provider, status, said, code):
    provider.will(Reply(status=status, body={"error": {"message": said}}))
    assert (user.chat().send("Hi").error["code"], len(provider.requests)) == (code, 1)
    assert not deployment.holds("sk-planted")


@pytest.mark.parametrize("fault", [refuse(429, retry_after="0.1"), refuse(503), hang_up(), raw(CUT)])
def test_a_fault_before_any_output_is_retried(user, provider, fault):
    provider.will(fault, say("Hello"))
    assert (user.chat().send("Hi").text, len(provider.requests)) == ("Hello", 2)


def test_retries_are_few_and_a_long_retry_after_is_not_waited_for(user, provider):
    provider.will(*[refuse(500, retry_after="0.01")] * 3, refuse(429, retry_after="60"))
    assert (user.chat().send("Hi").error["code"], len(provider.requests)) == ("provider_unavailable", 3)
    assert (user.chat().send("Hi").error["code"], len(provider.requests)) == ("provider_busy", 4)


def test_a_silent_provider_times_out(deploy, provider):
    provider.will(say("Day one", Gate()))
    events = deploy(provider_timeout_seconds=0.5).add_user().connect().chat().send("Plan")
    assert (events.text, events.error["code"]) == ("Day one", "provider_timeout")


def test_a_redirect_is_not_followed(user, provider, trap):
    provider.will(refuse(307, location=f"{trap.origin}/v1/chat/completions"))
    assert user.chat().send("Hi").error["code"] == "provider_redirected"


def cut_up(whole, cuts):
    edges = [0, *sorted(cut % (len(whole) + 1) for cut in cuts), len(whole)]
    return [whole[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007


@given(
    thought=st.none() | st.text("<>/thinka \n", max_size=20).filter(lambda thought: "</think>" not in thought),
    answer=st.lists(st.sampled_from(["<", "<th", "a", " ", "</think>", "b<think>"])).map("".join),
    cuts=st.lists(st.integers(0, 200)),
)
def test_reasoning_is_removed_and_no_answer_is_lost_however_the_text_is_cut(thought, answer, cuts):
    whole, sieve = answer if thought is None else f"<think>{thought}</think>{answer}", ThinkFilter()
    shown = "".join(map(sieve.feed, cut_up(whole, cuts))) + sieve.close()
    assert shown == (answer if thought is None else answer.lstrip())


def read(wire, *frames):
    reader = wire.Reader()
    reader.read([each.partition(b"data: ")[2].strip() for each in frames])
    reader.close()
    return reader.reply


def call(arguments=None, name=None, **fields):
    return chunk({"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]})


@pytest.mark.parametrize(
    "frames",
    [
        pytest.param([call('{"k":1}', "a", id="1"), call('{"k":2}', "b", id="2")], id="no index"),
        pytest.param([call('{"k":1}', "a", id="1", index=0), call('{"k":2}', "b", id="2", index=0)], id="one index"),
        pytest.param([call('{"k":1}', "a"), call('{"k":2}', "b")], id="no ids"),
        pytest.param(
            [call({"k": 1}, "a", id="1", index=0), call({"k": 2}, "b", id="1", index=1)], id="one id, objects"
        ),
        pytest.param(
            [
                call('{"k"', "a", id="1", index=0),
                call("{", "b", id="2", index=1),
                call(":1}", index=0),
                call('"k":2}', index=1),
            ],
            id="interleaved",
        ),
    ],
)
def test_tool_calls_are_kept_apart(frames):
    calls = read(chat_completions, *frames, STOP).tool_calls
    assert [(made.name, json.loads(made.arguments)) for made in calls] == [("a", {"k": 1}), ("b", {"k": 2})]
    assert len({made.id for made in calls} - {""}) == 2


def test_a_call_is_replayed_with_its_reasoning_its_extra_content_and_real_arguments():
    reply = read(
        chat_completions, chunk({"reasoning": "hm"}), call("", "now", id="1", extra_content={"sig": "x"}), STOP
    )
    replayed = {
        "id": "1",
        "type": "function",
        "function": {"name": "now", "arguments": "{}"},
        "extra_content": {"sig": "x"},
    }
    assert (reply.text, reply.replay) == (
        "",
        [{"role": "assistant", "content": None, "reasoning": "hm", "tool_calls": [replayed]}],
    )


def test_responses_items_are_replayed_in_their_own_order():
    items = [
        {"type": "reasoning", "encrypted_content": "x"},
        {"type": "function_call", "call_id": "1", "name": "a", "arguments": "{}"},
    ]
    reply = read(responses, *(event("output_item.done", output_index=n, item=items[n]) for n in (1, 0)))
    assert (reply.replay, reply.tool_calls[0].id) == (items, "1")
