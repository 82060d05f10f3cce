"""OpenAI's own client, over either upstream protocol."""

import json
import time

import openai
import pydantic
import pytest

from parley.core import streaming
from tests.support.client import error_of, message_of
from tests.support.provider import CUT, DONE, Call, Gate, chunk, event, frame, hang_up, raw, refuse, say

local = pytest.mark.only_on("local")
HI = [{"role": "user", "content": "Hi"}]
WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}
PIXEL = "data:image/png;base64,iVBORw0KGgo="


class City(pydantic.BaseModel):
    name: str


def spent(user):
    total = user.ok("GET", "/api/usage")["total"]
    return total["runs"], total["output_tokens"]


def test_a_completion_is_answered_counted_and_not_stored(client, user, provider, model, deployment):
    provider.will(say("Hel", "lo"), say("Hel", "lo"))
    asked = {"model": model, "messages": [{"role": "user", "content": "planted"}]}
    whole = client.chat.completions.create(**asked)
    with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    for answer in (whole, streamed):
        (choice,) = answer.choices
        assert (choice.message.content, choice.finish_reason, answer.usage.completion_tokens) == ("Hello", "stop", 200)
    assert (spent(user), deployment.holds("planted")) == ((2, 400), False)


@local
def test_usage_is_counted_and_not_sent_when_the_client_does_not_ask(client, user, model):
    chunks = list(client.chat.completions.create(model=model, messages=HI, stream=True))
    assert (all(each.choices and not each.usage for each in chunks), spent(user)) == (True, (1, 200))


@local
@pytest.mark.parametrize("streamed", [False, True])
def test_completions_carry_tools_and_their_results(client, provider, model, streamed):
    provider.will(say(Call("weather", {"city": "Porto"}), Call("weather", {"city": "Faro"})), say("Sunny"))

    def ask(messages, **more):
        asked = {"model": model, "messages": messages, "tools": [{"type": "function", "function": WEATHER}], **more}
        if not streamed:
            return client.chat.completions.create(**asked).choices[0]
        with client.chat.completions.stream(**asked) as stream:
            return stream.get_final_completion().choices[0]

    first = ask(HI, tool_choice={"type": "function", "function": {"name": "weather"}})
    calls = first.message.tool_calls
    assert (first.finish_reason, [json.loads(c.function.arguments)["city"] for c in calls]) == (
        "tool_calls",
        ["Porto", "Faro"],
    )
    results = [{"role": "tool", "tool_call_id": call.id, "content": "sun"} for call in calls]
    assert ask([*HI, first.message.model_dump(), *results]).message.content == "Sunny"
    assert ("weather" in str(provider.requests[0]["tool_choice"]), provider.requests[1].results) == (True, ["sun"] * 2)


@local
def test_completions_carry_images_and_structured_output(client, provider, model):
    provider.will(say('{"name": "Porto"}'))
    content = [{"type": "text", "text": "Where?"}, {"type": "image_url", "image_url": {"url": PIXEL}}]
    answer = client.chat.completions.parse(
        model=model, messages=[{"role": "user", "content": content}], response_format=City
    )
    (sent,) = provider.requests
    form = sent["text"]["format"] if "input" in sent else sent["response_format"]["json_schema"]
    assert (answer.choices[0].message.parsed.name, sent.images, form["name"]) == ("Porto", [[PIXEL]], "City")


def test_responses_carry_tools_images_and_structured_output(client, provider, model):
    provider.will(say(Call("weather", {"city": "Porto"})), say('{"name": ', '"Porto"}'))
    question = {"role": "user", "content": [{"type": "input_image", "image_url": PIXEL, "detail": "low"}]}
    asked = {"model": model, "tools": [{"type": "function", **WEATHER}], "instructions": "Be brief."}
    first = client.responses.create(**asked, input=[question])
    result = {"type": "function_call_output", "call_id": first.output[-1].call_id, "output": "sun"}
    second = client.responses.parse(**asked, input=[question, *first.output, result], text_format=City)
    sent = provider.requests[1]
    assert (second.output_parsed.name, second.usage.output_tokens) == ("Porto", 200)
    assert (sent.images, sent.results, "Be brief." in str(sent)) == ([[PIXEL]], ["sun"], True)


@local
def test_a_translated_response_streams_every_event_that_the_sdk_needs(client, provider):
    provider.will(say("Let me ", "look.", Call("weather", {"city": "Porto"})))
    with client.responses.stream(model="fake", input="Hi", tools=[{"type": "function", **WEATHER}]) as stream:
        events = list(stream)
        final = stream.get_final_response()
    assert [each.sequence_number for each in events] == list(range(len(events)))
    assert (final.output_text, final.output[1].arguments) == ("Let me look.", '{"city": "Porto"}')
    openai.types.responses.Response.model_validate(final.model_dump())


@local
def test_unknown_fields_pass_both_ways_and_parleys_own_stay_behind(user, provider):
    novel = chunk({"content": "Hi"}, "stop", novelty=[1])
    provider.will(raw(b"id: 7\nretry: 9\n" + novel + DONE), raw(event("novel", x=1), event("completed", response={})))
    own = {"timeout_s": 30, "agent_loop": False, "realtime": False, "max_turns": 3}
    completion = user.send(
        "POST", "/v1/chat/completions", {"model": "fake", "messages": HI, "stream": True, "top_k": 5, **own}
    )
    response = user.send(
        "POST", "/v1/responses", {"model": "gpt-5.5", "input": "Hi", "stream": True, "top_k": 5, "timeout_s": 30}
    )
    assert (completion.content, response.content) == (
        novel + DONE,
        event("novel", x=1) + event("completed", response={}),
    )
    assert [(sent["top_k"], own.keys() & sent.keys()) for sent in provider.requests] == [(5, set())] * 2


@local
@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("chat/completions", {"seed": 4}, "seed"),
        ("chat/completions", {"n": 2}, "$.n"),
        ("chat/completions", {"stop": ["x"]}, "stop"),
        ("chat/completions", {"messages": [{**HI[0], "weight": 1}]}, "messages[0]"),
        ("chat/completions", {"messages": [{"role": "user", "content": [{"type": "input_audio"}]}]}, "input_audio"),
        ("responses", {"tools": [{"type": "web_search"}]}, "web_search"),
        ("responses", {"input": [{"type": "reasoning", "summary": []}]}, "reasoning"),
        ("responses", {"input": [{"type": "item_reference", "id": "a"}]}, "store: false"),
        ("responses", {"truncation": "auto"}, "truncation"),
        ("responses", {"background": True}, "background"),
        ("responses", {"agent_loop": True}, "agent_loop"),
    ],
)
def test_what_cannot_be_translated_is_refused_by_name(user, provider, path, body, named):
    base = {"model": "fake", "input": "Hi"} if path == "responses" else {"model": "gpt-5.5", "messages": HI}
    refused = user.send("POST", f"/v1/{path}", base | body | {"stream": True})
    assert (error_of(refused), named in message_of(refused), provider.requests) == (
        (400, "unsupported_field"),
        True,
        [],
    )


@local
def test_a_default_that_a_client_spells_out_needs_no_translating(client):
    defaults = {"n": 1, "frequency_penalty": 0, "presence_penalty": 0.0, "stop": [], "seed": None, "logprobs": False}
    assert client.chat.completions.create(model="gpt-5.5", messages=HI, **defaults).choices[0].message.content == "ok"


@local
@pytest.mark.parametrize("streamed", [False, True])
def test_upstream_errors_keep_their_meaning(user, provider, model, streamed):
    provider.will(
        refuse(429, retry_after="7"),
        refuse(400, {"error": {"message": "maximum context length is 8"}}),
        refuse(400, {"error": {"message": "top_p is too high for sk-test"}}),
        refuse(401, {"error": {"message": "Incorrect API key: sk-te**"}}),
        refuse(503),
    )
    busy, _, odd, key, _ = answers = [
        user.send("POST", "/v1/chat/completions", {"model": model, "messages": HI, "stream": streamed})
        for _ in range(5)
    ]
    assert list(map(error_of, answers)) == [
        (429, "provider_busy"),
        (400, "context_length_exceeded"),
        (400, "provider_rejected_request"),
        (401, "provider_key_rejected"),
        (502, "provider_unavailable"),
    ]
    assert (busy.headers["retry-after"], "top_p is too high" in odd.text, "sk-te" in key.text) == ("7", True, False)
    assert model == "fake" or "sk-test" not in odd.text


@local
@pytest.mark.parametrize("kind", ["completions", "responses"])
def test_a_truncated_stream_ends_in_an_error_and_is_still_counted(client, user, provider, model, kind):
    provider.will(say("Hel", CUT))
    create = client.responses.create if kind == "responses" else client.chat.completions.create
    received = []
    with pytest.raises(openai.APIError, match="broke off"):
        received.extend(create(model=model, stream=True, **{"input" if kind == "responses" else "messages": HI}))
    assert ("Hel" in str(received), spent(user)[0]) == (True, 1)


@local
def test_an_error_frame_ends_the_stream_after_the_text_before_it(user, provider):
    provider.will(raw(chunk({"content": "Hel"}) + frame({"error": {"message": "rate_limit for sk-test"}}) + DONE))
    sent = user.send("POST", "/v1/chat/completions", {"model": "fake", "messages": HI, "stream": True}).text
    assert ["Hel" in sent, "provider_busy" in sent, "sk-test" in sent, "[DONE]" in sent] == [True, True, False, False]


@local
def test_a_connection_that_was_closed_while_idle_is_tried_again(client, provider):
    provider.will(hang_up(), say("Hello"))
    assert client.chat.completions.create(model="fake", messages=HI).choices[0].message.content == "Hello"


def test_a_slow_call_ends_with_a_timeout_that_is_not_retried(user, provider):
    provider.will(say(gate := Gate()))
    late = user.send("POST", "/v1/chat/completions", {"model": "fake", "messages": HI, "timeout_s": 0.3})
    assert (error_of(late), late.headers["x-should-retry"], gate.abandoned.wait(5)) == ((504, "timeout"), "false", True)
    assert spent(user)[0] == 1


@local
def test_a_silent_stream_carries_comments_and_a_client_that_leaves_stops_the_provider(user, provider, monkeypatch):
    monkeypatch.setattr(streaming, "_IDLE_SECONDS", 0.05)
    provider.will(say("Hel", gate := Gate()))
    with user.http.stream(
        "POST", "/v1/chat/completions", json={"model": "fake", "messages": HI, "stream": True}
    ) as stream:
        assert any(b": idle" in data for data in stream.iter_bytes())
    assert gate.abandoned.wait(5)


def test_a_stored_response_can_be_continued_read_and_deleted(client, provider, model, newcomer, deployment):
    provider.will(say("Hello Ana"), say("Ana"))
    *_, last = client.responses.create(model=model, input="I am Ana", store=True, stream=True)
    first = last.response
    second = client.responses.create(model=model, input="Who am I?", previous_response_id=first.id)
    assert all(text in str(provider.requests[1].messages) for text in ("I am Ana", "Hello Ana", "Who am I?"))
    assert client.responses.retrieve(first.id).output_text == "Hello Ana"
    assert newcomer.send("GET", f"/v1/responses/{first.id}").status_code == 404
    with pytest.raises(openai.NotFoundError, match="store: true"):
        client.responses.create(model=model, input="And?", previous_response_id=second.id)
    client.responses.delete(first.id)
    with pytest.raises(openai.NotFoundError):
        client.responses.retrieve(first.id)


def test_models_are_named_by_id_and_by_provider_where_two_share_one(client, user, provider):
    user.ok("PUT", "/api/providers/other", {"base_url": f"{provider.url}/other", "models": ["fake", "org/big"]})
    listed = {each.id for each in client.models.list()}
    assert {"fake@openai_compatible", "fake@other", "org/big", "gpt-5.5", "text-embedding-3-small"} <= listed
    assert ("fake" in listed, client.models.retrieve("org/big").owned_by) == (False, "other")
    for name in ("fake@other", "unlisted@openai"):
        client.chat.completions.create(model=name, messages=HI)
    assert [(sent.path, sent["model"]) for sent in provider.requests] == [
        ("/v1/other/chat/completions", "fake"),
        ("/v1/responses", "unlisted"),
    ]
    assert error_of(user.send("POST", "/v1/chat/completions", {"model": "no", "messages": HI})) == (
        404,
        "model_not_found",
    )


@local
def test_embeddings_are_relayed_and_priced(client, user):
    for name in ("fake", "text-embedding-3-small"):
        answer = client.embeddings.create(model=name, input=["a", "bc"])
        assert [row.embedding for row in answer.data] == [[0.5, 1], [0.5, 2]]
    assert user.ok("GET", "/api/usage")["total"]["cost_micros"] == 20


@local
def test_calls_count_against_the_rate_limit(deploy, pass_time):
    user = deploy(turns_per_minute=1).add_user().connect()
    pass_time(60 - time.time() % 60)
    answers = [user.send("POST", "/v1/chat/completions", {"messages": HI}) for _ in range(2)]
    assert (answers[0].status_code, error_of(answers[1])) == (200, (429, "rate_limited"))


@local
@pytest.mark.parametrize(
    ("body", "named"),
    [(b"[]", "JSON object"), (b"{}", "messages"), (b'{"timeout_s": 0}', "timeout_s"), (b'{"stream": "no"}', "stream")],
)
def test_a_bad_body_is_explained(user, body, named):
    refused = user.http.post("/v1/chat/completions", content=body)
    assert (error_of(refused), named in message_of(refused)) == ((422, "invalid_request"), True)


@local
def test_what_frameworks_replay_is_carried(user, provider):
    named = {"role": "assistant", "content": "Hello", "name": "bo", "reasoning_content": None}
    user.ok("POST", "/v1/chat/completions", {"model": "gpt-5.5", "messages": [*HI, named, *HI]})
    late = [*HI, {"role": "developer", "content": "Be brief."}, *HI]
    user.ok("POST", "/v1/responses", {"model": "fake", "input": late, "tools": [], "tool_choice": "auto"})
    first, second = provider.requests
    assert (first.conversation[1], second.instructions, "tool_choice" in second) == ("bo: Hello", "Be brief.", False)


@local
def test_a_shared_provider_gives_only_its_listed_models_and_nothing_of_its_account(operator, newcomer, provider):
    operator.ok("PUT", "/api/operator/providers/openai", {"api_key": "sk-shared"})
    operator.ok("PUT", "/api/operator/providers/lab", {"base_url": provider.url, "models": ["fake"]})
    assert newcomer.send("POST", "/v1/chat/completions", {"model": "dear@lab", "messages": HI}).status_code == 404
    stored_file = [{"role": "user", "content": [{"type": "input_file", "file_id": "file-1"}]}]
    unfit = [
        {"input": stored_file},
        {"prompt": {"id": "p"}},
        {"service_tier": "priority"},
        {"tools": [{"type": "mcp"}]},
    ]
    answers = [newcomer.send("POST", "/v1/responses", {"model": "gpt-5.5", "input": "Hi"} | each) for each in unfit]
    answers.append(newcomer.send("POST", "/v1/chat/completions", {"model": "gpt-5.5", "messages": HI, "store": True}))
    assert ({answer.status_code for answer in answers}, provider.requests) == ({403}, [])
    assert newcomer.ok("POST", "/v1/responses", {"model": "gpt-5.5", "input": "Hi", "store": True})
