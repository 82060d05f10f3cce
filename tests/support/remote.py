"""A remote agent that does as a test says."""

import json

from tests.support.loopback import Loopback, eventually

CHECKLIST = {
    "id": "local/list-1",
    "kind": "aux4.app",
    "version": 1,
    "presentation": "inline",
    "ref": "builder://local/list-1",
    "revision": 1,
    "title": "Groceries",
    "schema": {"type": "Checklist", "actions": [{"name": "sort", "label": "Sort"}]},
    "state": {"items": [{"text": "Milk", "checked": False}]},
}


class ScriptedAgent(Loopback):
    """It takes every message. `on["GET conversations"]` is a status and a body, or a function that gives them."""

    def __init__(self):
        self.requests, self.on = [], {"POST ask": (202,)}

    def handle(self, exchange):
        path = exchange.path.partition("?")[0].split("/")
        name = f"{exchange.command} {path[-1] if len(path) > 3 else path[1]}"
        request = json.loads(exchange.body or "{}") | {"name": name, "path": exchange.path, "headers": exchange.headers}
        self.requests.append(request)
        answer = self.on.get(name, (200, {"messages": []}))
        return exchange.answer(*(answer(request) if callable(answer) else answer))

    def got(self, name):
        return [request for request in self.requests if request["name"] == name]

    def chat_of(self, user):
        return user.chat(
            agent_id=user.ok("POST", "/api/agents", {"name": "kb", "kind": "remote", "url": self.origin})["id"]
        )

    def next_ask(self, act):
        before = len(self.got("POST ask"))
        result = act()
        return result, eventually(lambda: self.got("POST ask")[before:])[0]

    def answers(self, chat, question, **fields):
        _, asked = self.next_ask(lambda: chat.send_in_background(question))
        assert call_back(chat.user, asked, **fields) == 200
        return chat.messages()[-1]


def call_back(user, asked, **fields):
    body = {
        "capability": asked["capability"],
        "message_id": asked["message_id"],
        "status": "answered",
        "text": "Answer",
    }
    return user.http.post("/api/callbacks/turn", json=body | fields, headers={"authorization": "none"}).status_code
