"""A complete remote agent that keeps a shopping list. Copy it, and put your own work in `think`.

    PARLEY_URL=http://127.0.0.1:8000 AGENT_SECRET=a-long-secret python agent.py 8100

It needs only aiohttp. It keeps its conversations in memory, where yours should use a database.
"""

import asyncio
import hmac
import os
import sys
from collections import defaultdict
from contextlib import suppress

import aiohttp
from aiohttp import web

CALLBACK_URL = f"{os.environ['PARLEY_URL']}/api/callbacks/turn"  # Never take this address from a request.
SECRET = os.environ["AGENT_SECRET"]
PAGE = 50

conversations = defaultdict(dict)
"""By conversation id, then by message id, in order."""
routes, working = web.RouteTableDef(), set()


def shopping_list(turns):
    artifacts = [artifact for turn in turns.values() for artifact in turn.get("artifacts", [])]
    return artifacts[-1] if artifacts else None


async def think(turns, text, decision):
    """The answer to one message, with any artifacts and decision."""
    if text.strip().lower() == "milk" and not decision:
        options = [{"value": "oat milk", "label": "Oat"}, {"value": "whole milk", "label": "Whole"}]
        return {"answer": "Which kind?", "decision": {"id": "milk", "options": options}}
    item, before = decision["value"] if decision else text, shopping_list(turns)
    artifact = {
        "id": "local/shopping",
        "kind": "aux4.app",
        "version": 1,
        "presentation": "inline",
        "ref": "builder://local/shopping",
        "revision": before["revision"] + 1 if before else 1,
        "title": "Shopping",
        "schema": {"type": "Checklist", "actions": [{"name": "clear", "label": "Remove what is ticked"}]},
        "state": {"items": [*(before["state"]["items"] if before else []), {"text": item, "checked": False}]},
    }
    return {"answer": f"Added {item}.", "artifacts": [artifact]}


@routes.post("/ask")
async def ask(request):
    asked = await request.json()
    turns = conversations[asked["conversation_id"]]
    earlier = turns.get(asked["message_id"])
    # A message may come again. It never starts a second turn, but its newest capability is the one that works.
    turn = turns.setdefault(asked["message_id"], {"message_id": asked["message_id"], "text": asked["text"]})
    turn["capability"] = asked["capability"]
    if earlier is None or earlier["status"] == "failed":
        turn["status"] = "pending"
        in_background(answer(turns, turn, asked.get("decision")))
    elif earlier["status"] == "answered":
        in_background(call_back(turn))
    return web.Response(status=202)


async def answer(turns, turn, decision):
    try:
        turn |= await think(turns, turn["text"], decision) | {"status": "answered"}
    except Exception:
        turn |= {"status": "failed", "answer": "Something went wrong."}
    await call_back(turn)


async def call_back(turn):
    """If this is lost, Parley reads the history instead."""
    with suppress(aiohttp.ClientError):
        async with aiohttp.request("POST", CALLBACK_URL, json=turn | {"text": turn["answer"]}):
            pass


@routes.get("/conversations/{id}")
async def read_history(request):
    turns = list(conversations[request.match_info["id"]].values())
    end = int(request.query.get("before", len(turns)))
    start = max(0, end - PAGE)
    shown = [{name: value for name, value in turn.items() if name != "capability"} for turn in turns[start:end]]
    return web.json_response({"messages": shown, "before": str(start) if start else None})


@routes.put("/conversations/{id}")
async def take_history(request):
    turns = (await request.json())["messages"]
    conversations[request.match_info["id"]] = {turn["message_id"]: turn for turn in turns}
    return web.Response(status=204)


@routes.delete("/conversations/{id}")
async def forget(request):
    conversations.pop(request.match_info["id"], None)
    return web.Response(status=204)


@routes.put("/conversations/{id}/artifact")
@routes.post("/conversations/{id}/artifact-action")
async def change_artifact(request):
    change, artifact = await request.json(), shopping_list(conversations[request.match_info["id"]])
    if artifact is None or artifact["revision"] != change["revision"]:
        return web.Response(status=409)
    state = change["state"]
    if change.get("action") == "clear":
        state = {"items": [item for item in state["items"] if not item.get("checked")]}
    artifact |= {"state": state, "revision": artifact["revision"] + 1}
    return web.json_response({"state": state})


@routes.get("/health")
async def health(request):
    return web.json_response({"ok": True})


@web.middleware
async def require_secret(request, handler):
    if not hmac.compare_digest(request.headers.get("authorization", "").encode(), f"Bearer {SECRET}".encode()):
        return web.Response(status=401)
    return await handler(request)


def in_background(work):
    working.add(task := asyncio.create_task(work))
    task.add_done_callback(working.discard)


if __name__ == "__main__":
    app = web.Application(middlewares=[require_secret], client_max_size=8 * 2**20)
    app.add_routes(routes)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]))
