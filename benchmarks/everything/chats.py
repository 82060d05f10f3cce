"""Chats, through REST and their streams."""

import asyncio
import base64
import io
import json
import random

from PIL import Image

from benchmarks.everything.case import WORDS, case, prose, transcript
from benchmarks.harness import UPSTREAM, turn


def calling(tool, arguments):
    return f"call={tool} arguments={json.dumps(arguments).encode().hex()}"


def photo(megapixels):
    size = int(1155 * megapixels**0.5), int(866 * megapixels**0.5)
    Image.effect_noise((size[0] // 8, size[1] // 8), 60).resize(size).convert("RGB").save(data := io.BytesIO(), "JPEG")
    return data.getvalue()


@case("Stream", "A turn, by its reply", 20, 999, "words")
async def reply(server, words):
    async def act():
        await turn(server, await server.new_chat(), words=words)

    yield act


@case("Stream", "A turn, by its message", 100, 190_000, "characters")
async def message(server, characters):
    text = prose(characters)

    async def act():
        await turn(server, await server.new_chat(), words=20, before=text)

    yield act


@case("Stream", "A turn, by its history", 10, 5000, "messages")
async def history(server, messages):
    chat = await server.chat_with(messages)
    yield lambda: turn(server, chat, words=20)


@case("Stream", "A turn with tools", 1, 16, "calls")
async def tools(server, calls):
    chat = await server.new_chat()
    yield lambda: turn(server, chat, words=20, script=f"call=get_current_datetime calls={calls}")


@case("Stream", "A turn with an MCP call of 200 ms", 5, 1000, "tools")
async def mcp(server, count):
    await server.call("POST", "/api/mcp-servers", {"name": f"m{count}", "url": f"{UPSTREAM}/mcp/{count}"})
    chat = await server.new_chat()
    yield lambda: turn(server, chat, words=20, script=f"call=m{count}__read1")


@case("Stream", "A turn that reads a page", 10, 5000, "links")
async def page(server, links):
    chat, url = await server.new_chat(), f"{UPSTREAM}/site/{links}"
    yield lambda: turn(server, chat, words=20, before=url, script=calling("fetch_page", {"url": url}))


@case("Stream", "A turn with a browser task", 10, 5000, "links")
async def browser(server, links):
    await server.call("PATCH", "/api/agents/default", {"grants": {"use_browser": "allow"}})
    chat, url = await server.new_chat(), f"{UPSTREAM}/site/{links}"
    script = calling("use_browser", {"instruction": "Read it", "start_url": url})
    yield lambda: turn(server, chat, words=20, before=url, script=script)


@case("Stream", "A turn with a text file", 1000, 300_000, "characters")
async def text_file(server, characters):
    text = prose(characters).encode()

    async def act():
        staged = await server.upload("/v1/chat/attachments", "notes.txt", text)
        body = {"text": "words=20", "attachment_ids": [staged["id"]]}
        assert b"run_completed" in await server.read("POST", f"/api/chats/{staged['session_id']}/messages/stream", body)

    yield act


@case("Stream", "A remote agent's turn", 20, 999, "words")
async def remote(server, words):
    agent = await server.call(
        "POST", "/api/agents", {"name": "a", "kind": "remote", "url": f"{UPSTREAM}/agent/{server.port}"}
    )
    chat = (await server.call("POST", "/api/chats", {"agent_id": agent["id"]}))["id"]
    yield lambda: turn(server, chat, words=words)


@case("Stream", "A turn for the AI SDK", 20, 999, "words")
async def ai_sdk(server, words):
    path = f"/api/chats/{await server.new_chat()}/messages/stream?format=ai-sdk"
    yield lambda: server.read("POST", path, {"text": f"words={words}"})


@case("REST", "A background turn, followed", 20, 999, "words")
async def background(server, words):
    path = f"/api/chats/{await server.new_chat()}/messages"

    async def act():
        await server.read(
            "GET", f"/api/runs/{(await server.call('POST', path, {'text': f'words={words}'}))['run_id']}/events"
        )

    yield act


@case("REST", "List chats", 10, 3000, "chats")
async def list_chats(server, count):
    await asyncio.gather(*(many_chats(server, count // 10) for _ in range(10)))
    yield lambda: server.read("GET", "/api/chats")


async def many_chats(server, count):
    for _ in range(count):
        await server.new_chat()


@case("REST", "Open a chat", 10, 5000, "messages")
async def open_chat(server, messages):
    chat = await server.chat_with(messages)
    yield lambda: server.read("GET", f"/api/chats/{chat}/messages")


@case("REST", "Search, finding nothing", 10, 5000, "messages")
async def search(server, messages):
    await server.chat_with(messages)
    yield lambda: server.read("GET", "/api/search", params={"q": f"{random.choice(WORDS)}zz"})


@case("REST", "Fork", 10, 5000, "messages")
async def fork(server, messages):
    path = f"/api/chats/{await server.chat_with(messages)}"
    last = (await server.call("GET", f"{path}/messages"))["items"][-1]["id"]
    yield lambda: server.read("POST", f"{path}/fork", {"before_message_id": last})


@case("REST", "Export a chat", 10, 5000, "messages")
async def export(server, messages):
    chat = await server.chat_with(messages)
    yield lambda: server.read("GET", f"/api/chats/{chat}/export")


@case("REST", "Import a chat", 10, 5000, "messages")
async def import_chat(server, messages):
    said = transcript(messages)
    yield lambda: server.read(
        "POST", "/api/chats/import", {"messages": [{"role": "user", "content": prose(50)}, *said]}
    )


@case("REST", "Share a chat, and open the link", 10, 5000, "messages")
async def share(server, messages):
    chat = await server.chat_with(messages)

    async def act():
        await server.read("GET", f"/api/shared/{(await server.call('POST', f'/api/chats/{chat}/shares'))['token']}")

    yield act


@case("REST", "Edit an artifact", 3, 500, "items")
async def artifact(server, items):
    chat, state = await server.new_chat(), {"items": [{"text": prose(60)} for _ in range(items)]}
    await turn(server, chat, words=3, script=calling("save_artifact", {"id": "a", "title": "A", "type": "List"}))
    made = (await server.call("GET", f"/api/chats/{chat}/messages"))["items"][-1]
    change = {"message_id": made["id"], "artifact_id": "a", "revision": 1, "state": state}

    async def act():
        change["revision"] = (await server.call("POST", f"/api/chats/{chat}/artifact-state", change))["revision"]

    yield act


@case("REST", "Make and delete a schedule", 1, 90, "others")
async def schedule(server, others):
    new = {"chat_id": await server.new_chat(), "instruction": prose(200), "cron": "0 8 1 1 *"}
    for _ in range(others):
        await server.call("POST", "/api/schedules", new)

    async def act():
        await server.read("DELETE", f"/api/schedules/{(await server.call('POST', '/api/schedules', new))['id']}")

    yield act


@case("REST", "Upload a photo", 1, 24, "megapixels")
async def upload(server, megapixels):
    path, data = f"/api/chats/{await server.new_chat()}/attachments", photo(megapixels)
    yield lambda: server.upload(path, "photo.jpg", data)


@case("REST", "Generate an image", 256, 1536, "pixels a side")
async def generate(server, side):
    path = f"/api/chats/{await server.new_chat()}/images/generate"
    yield lambda: server.read("POST", path, {"prompt": f"side={side}"})


@case("REST", "Transcribe", 10, 1000, "KB")
async def transcribe(server, size):
    recording = {"audio": base64.b64encode(random.randbytes(size * 1000)).decode()}
    yield lambda: server.read("POST", "/api/transcriptions", recording)
