"""`/v1`, and Ollama's routes."""

import json

from benchmarks.everything.case import case, prose, transcript


def posting(server, path, body):
    written = json.dumps(body).encode()
    return lambda: server.read("POST", path, data=written)


def by_history(interface, action, path, field="messages", **fields):
    @case(interface, action, 1, 1001, "messages")
    async def ask(server, messages):
        said = [*transcript(messages - 1), {"role": "user", "content": f"words=200 {fields.get('user', '')}"}]
        yield posting(server, path, {"model": "fake", "stream": True, field: said} | fields)


by_history("/v1", "Chat Completions", "/v1/chat/completions")
by_history("/v1", "Chat Completions, unstreamed", "/v1/chat/completions", stream=False)
by_history("/v1", "Chat Completions to Responses", "/v1/chat/completions", model="gpt-5.4-mini")
by_history("/v1", "Responses", "/v1/responses", "input", model="gpt-5.4-mini")
by_history("/v1", "Responses to Chat Completions", "/v1/responses", "input")
by_history("/v1", "Responses, stored", "/v1/responses", "input", store=True)
by_history("/v1", "The agent loop", "/v1/chat/completions", agent_loop=True, user="call=get_current_datetime")
by_history("Ollama", "Chat", "/api/chat")


def embedding(interface, path):
    @case(interface, "Embeddings", 1, 256, "texts")
    async def embed(server, texts):
        yield posting(server, path, {"model": "fake", "input": [prose(500) for _ in range(texts)]})


embedding("/v1", "/v1/embeddings")
embedding("Ollama", "/api/embed")


@case("Ollama", "Generate", 20, 999, "words")
async def generate(server, words):
    yield posting(server, "/api/generate", {"model": "fake", "prompt": f"words={words}"})


@case("/v1", "Realtime", 0, 200, "earlier messages")
async def realtime(server, messages):
    body = {"text": "words=20", "messages": transcript(messages)}
    yield lambda: server.read("POST", "/realtime", body)


@case("/v1", "A session's turn", 20, 999, "words")
async def session_turn(server, words):
    yield lambda: server.read("POST", "/v1/chat", {"session_id": "a", "message": f"words={words}"})


@case("/v1", "Open a session", 10, 5000, "messages")
async def open_session(server, messages):
    chat = await server.chat_with(messages)
    yield lambda: server.read("GET", f"/v1/chat/sessions/{chat}")
