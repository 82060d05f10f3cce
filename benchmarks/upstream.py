"""A quick model and MCP server on loopback: `upstream.py PORT`.

The last user message is the script: `tag=T words=N pace=MILLISECONDS`, and `call=TOOL calls=N` to call a tool first.
An MCP server at `/mcp/N` has N tools, each of which takes 200 ms.
"""

import asyncio
import json
import re
import sys

import uvloop
from aiohttp import web

CHUNK = b'data: {"id":"1","object":"chat.completion.chunk","created":1,"model":"fake","choices":%s}\n\n'
USAGE = b'[],"usage":{"prompt_tokens":10,"completion_tokens":10,"total_tokens":20}'
TOOL_SECONDS = 0.2


def delta(body, finish=b"null"):
    return CHUNK % (b'[{"index":0,"delta":%s,"finish_reason":%s}]' % (body, finish))


async def complete(request):
    messages = json.loads(await request.read())["messages"]
    script = dict(re.findall(r"(\w+)=(\w+)", [each for each in messages if each["role"] == "user"][-1]["content"]))
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    await response.write(delta(b'{"role":"assistant","content":""}'))
    calling = "call" in script and messages[-1]["role"] == "user"
    for n in range(int(script.get("calls", 1)) if calling else 0):
        call = {"index": n, "id": f"c{n}", "type": "function", "function": {"name": script["call"], "arguments": "{}"}}
        await response.write(delta(json.dumps({"tool_calls": [call]}).encode()))
    for n in range(0 if calling else int(script["words"])):
        await response.write(delta(b'{"content":"%sx%03d "}' % (script["tag"].encode(), n)))
        if pace := int(script["pace"]):
            await asyncio.sleep(pace / 1000)
    await response.write_eof(
        delta(b"{}", b'"tool_calls"' if calling else b'"stop"') + CHUNK % USAGE + b"data: [DONE]\n\n"
    )
    return response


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
    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", complete), web.post("/mcp/{count}", mcp)])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None, backlog=2048, loop=uvloop.new_event_loop())
