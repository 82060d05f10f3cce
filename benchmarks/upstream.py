"""A quick provider, MCP server, remote agent and web site on loopback: `upstream.py PORT`.

The last user message is the script: `tag=T words=N pace=MILLISECONDS`. With `call=TOOL`, and `calls=N` and
`arguments=HEX` if need be, it calls a tool first. An MCP server at `/mcp/N` has N tools, each of which takes 200 ms.
"""

import asyncio
import base64
import io
import re
import sys

import aiohttp
import uvloop
from aiohttp import web
from msgspec import json
from PIL import Image

CHUNK = b'data: {"id":"1","object":"chat.completion.chunk","created":1,"model":"fake","choices":%s}\n\n'
USAGE = b'[],"usage":{"prompt_tokens":10,"completion_tokens":10,"total_tokens":20}'
EVENT = b'event: response.%s\ndata: {"type":"response.%s","sequence_number":1,%s}\n\n'
TEXT_DELTA = b'"item_id":"msg_1","output_index":0,"content_index":0,"logprobs":[],"delta":"%s"'
COMPLETED = b'"response":{"id":"resp_1","status":"completed","usage":{"input_tokens":10,"output_tokens":10}}'
SCRIPT_CHARACTERS = 4000
TOOL_SECONDS = 0.2
VECTOR = json.encode([n / 7777 for n in range(1536)])
routes = web.RouteTableDef()


def script_of(messages):
    content = [each for each in messages if each.get("role") == "user"][-1]["content"]
    text = content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)
    return {"tag": "none", "words": 3, "pace": 0} | dict(re.findall(r"\b(\w+)=(\w+)", text[-SCRIPT_CHARACTERS:]))


def words_of(script):
    return [b"%sx%03d " % (script["tag"].encode(), n) for n in range(int(script["words"]))]


def delta(body, finish=b"null"):
    return CHUNK % (b'[{"index":0,"delta":%s,"finish_reason":%s}]' % (body, finish))


async def stream(request, script, opening, pieces, closing):
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    await response.write(opening)
    for piece in pieces:
        await response.write(piece)
        if pace := int(script["pace"]):
            await asyncio.sleep(pace / 1000)
    await response.write_eof(closing)
    return response


def answer(body):
    return web.Response(body=json.encode(body), content_type="application/json")


@routes.post("/v1/chat/completions")
async def complete(request):
    body = json.decode(await request.read())
    script = script_of(body["messages"])
    if not body.get("stream"):
        message = {"role": "assistant", "content": b"".join(words_of(script)).decode()}
        return answer({"choices": [{"message": message}], "usage": {"prompt_tokens": 10, "completion_tokens": 10}})
    if calling := "call" in script and body["messages"][-1]["role"] == "user":
        function = {"name": script["call"], "arguments": bytes.fromhex(script.get("arguments", "7b7d")).decode()}
        calls = [
            {"index": n, "id": f"c{n}", "type": "function", "function": function}
            for n in range(int(script.get("calls", 1)))
        ]
        pieces = [delta(json.encode({"tool_calls": [call]})) for call in calls]
    else:
        pieces = [delta(b'{"content":"%s"}' % word) for word in words_of(script)]
    closing = delta(b"{}", b'"tool_calls"' if calling else b'"stop"') + CHUNK % USAGE + b"data: [DONE]\n\n"
    return await stream(request, script, delta(b'{"role":"assistant","content":""}'), pieces, closing)


@routes.post("/v1/responses")
async def respond(request):
    def event(kind, fields):
        return EVENT % (kind, kind, fields)

    script = script_of(json.decode(await request.read())["input"])
    pieces = [event(b"output_text.delta", TEXT_DELTA % word) for word in words_of(script)]
    return await stream(request, script, event(b"created", b'"response":{}'), pieces, event(b"completed", COMPLETED))


@routes.post("/v1/embeddings")
async def embed(request):
    count = len(json.decode(await request.read())["input"])
    rows = b",".join(b'{"index":%d,"embedding":%s}' % (n, VECTOR) for n in range(count))
    return web.Response(body=b'{"data":[%s],"usage":{"prompt_tokens":10}}' % rows, content_type="application/json")


@routes.post("/v1/images/generations")
async def draw(request):
    side = int(re.search(r"side=(\d+)", (await request.json())["prompt"])[1])
    Image.effect_noise((side, side), 30).save(drawn := io.BytesIO(), "PNG", compress_level=0)
    return answer({"data": [{"b64_json": base64.b64encode(drawn.getvalue()).decode()}]})


@routes.post("/v1/audio/transcriptions")
async def transcribe(request):
    await request.read()
    return answer({"text": "Hello there"})


@routes.post("/agent/{port}/ask")
async def ask(request):
    """It calls back before its own 202, which Parley allows."""
    asked = await request.json()
    text = b"".join(words_of(script_of([{"role": "user", "content": asked["text"]}]))).decode()
    url = f"http://127.0.0.1:{request.match_info['port']}/api/callbacks/turn"
    async with aiohttp.request("POST", url, json=asked | {"status": "answered", "text": text}):
        return web.Response(status=202)


@routes.get("/site/{links}")
async def site(request):
    links = "".join(f'<p><a href="/site/{n}">Report {n}</a>' for n in range(int(request.match_info["links"])))
    return web.Response(text=f"<title>Reports</title>{links}", content_type="text/html")


@routes.post("/mcp/{count}")
async def mcp(request):
    message = await request.json()
    match message["method"]:
        case "initialize":
            result = {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "b", "version": "1"},
            }
        case "tools/list":
            result = {"tools": [tool(n) for n in range(int(request.match_info["count"]))]}
        case "tools/call":
            await asyncio.sleep(TOOL_SECONDS)
            result = {"content": [{"type": "text", "text": "done"}]}
        case _:
            return web.Response(status=400 if "id" in message else 202)
    return web.json_response({"jsonrpc": "2.0", "id": message["id"], "result": result})


def tool(number):
    schema = {"type": "object", "properties": {f"field_{number}_{n}": {"type": "string"} for n in range(4)}}
    description = f"Reads report number {number}, and gives its rows with their totals."
    return {
        "name": f"read{number}",
        "description": description,
        "inputSchema": schema,
        "annotations": {"readOnlyHint": True},
    }


if __name__ == "__main__":
    app = web.Application(client_max_size=2**27)
    app.add_routes(routes)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None, backlog=2048, loop=uvloop.new_event_loop())
