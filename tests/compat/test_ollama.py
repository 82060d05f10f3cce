"""Ollama's own client."""

import json

import ollama
import pytest

from tests.support.provider import CUT, Call, say

local = pytest.mark.only_on("local")
HI = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def client(user):
    return ollama.Client(host=str(user.http.base_url), headers={"authorization": f"Bearer {user.key}"}, trust_env=False)


def weather(city: str) -> str:
    """The weather in a city."""


def test_every_probe_answers_as_ollama_does(client, deployment):
    nobody = deployment.bearing(None)
    assert (nobody.send("GET", "/").text, nobody.send("HEAD", "/").status_code) == ("Ollama is running", 200)
    assert nobody.ok("GET", "/api/version")["version"].count(".") == 2
    assert isinstance(nobody.send("GET", "/api/tags").json()["error"], str)
    assert ("fake" in [each.model for each in client.list().models], client.ps().models) == (True, [])
    shown = client.show("gpt-5.4-mini:latest")
    assert (shown.capabilities, shown.modelinfo["openai.context_length"]) == (
        ["completion", "tools", "vision", "thinking"],
        272_000,
    )
    assert client.show("text-embedding-3-small").capabilities == ["embedding"]
    assert (client.generate("fake").done_reason, client.chat("fake").done_reason) == ("load", "load")
    with pytest.raises(ollama.ResponseError, match="You have no model") as missing:
        client.show("missing")
    assert missing.value.status_code == 404


def test_generate_streams_lines_by_default(user, provider, model):
    for path in ("/api/generate", "/v1/generate"):
        provider.will(say("Hel", "lo"))
        answer = user.http.post(path, content=json.dumps({"model": model, "prompt": "Hi", "system": "Be brief."}))
        lines = [json.loads(line) for line in answer.text.splitlines()]
        assert answer.headers["content-type"].startswith("application/x-ndjson")
        assert ("".join(line["response"] for line in lines), lines[-1]["done"], lines[-1]["eval_count"]) == (
            "Hello",
            True,
            200,
        )
        assert provider.requests[-1].instructions == "Be brief."


@local
def test_tool_arguments_are_objects_and_results_find_their_calls(client, provider, model):
    provider.will(say(Call("weather", {"city": "Porto"}), Call("weather", {"city": "Faro"})), say("Sunny"))
    (asked,) = [
        part.message for part in client.chat(model, HI, tools=[weather], stream=True) if part.message.tool_calls
    ]
    assert [call.function.arguments for call in asked.tool_calls] == [{"city": "Porto"}, {"city": "Faro"}]
    results = [{"role": "tool", "tool_name": "weather", "content": text} for text in ("sun", "rain")]
    assert client.chat(model, [*HI, asked, *results], tools=[weather]).message.content == "Sunny"
    assert provider.requests[1].results == ["sun", "rain"]


@local
def test_options_images_and_formats_are_carried(client, provider):
    options = {"num_predict": 50, "temperature": 0.2, "top_k": 3, "num_ctx": 8192}
    client.generate(
        "fake", "Hi", images=[b"\x89PNG\r\n\x1a\n"], options=options, format={"type": "object"}, keep_alive="5m"
    )
    (sent,) = provider.requests
    assert (sent["max_tokens"], sent["temperature"], sent["top_k"], "num_ctx" in sent) == (50, 0.2, 3, False)
    assert (sent.images[0][0][:15], sent["response_format"]["json_schema"]["schema"]) == (
        "data:image/png;",
        {"type": "object"},
    )
    for more, named in [({"suffix": "end"}, "suffix"), ({"options": {"top_k": 3}}, "top_k")]:
        with pytest.raises(ollama.ResponseError, match=named):
            client.generate("gpt-5.5", "Hi", **more)


@local
def test_a_truncated_stream_ends_in_an_error(client, provider):
    provider.will(say("Hel", CUT))
    with pytest.raises(ollama.ResponseError, match="broke off"):
        list(client.chat("fake", HI, stream=True))


@local
def test_embeddings(client):
    assert client.embed("fake", ["a", "bc"]).embeddings == [[0.5, 1], [0.5, 2]]
    assert client.embeddings("fake", "abc").embedding == [0.5, 3]


@local
def test_calls_are_taken_back_as_open_webui_replays_them(user, provider):
    call = {"index": 0, "id": "c1", "function": {"name": "weather", "arguments": {}}}
    messages = [*HI, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "name": "weather", "content": "sun"}]
    user.ok("POST", "/api/chat", {"model": "fake", "messages": messages, "stream": False, "think": "high"})
    assert (provider.requests[0].results, "reasoning_effort" in provider.requests[0]) == (["sun"], False)
