"""A user of the public API."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

ENDINGS = ("run_completed", "run_failed", "run_cancelled")
_TLS = httpx.create_ssl_context()


def error_of(response):
    return response.status_code, response.json()["error"]["code"]


def message_of(response):
    return response.json()["error"]["message"]


@dataclass
class Event:
    id: str
    kind: str
    run_id: str
    payload: dict


class Events(list):
    @property
    def text(self):
        text = ""
        for event in self:
            if event.kind == "message_delta":
                text += event.payload["delta"]
            elif event.kind == "message_reset":
                text = event.payload["text"]
        return text

    @property
    def kinds(self):
        return [event.kind for event in self]

    @property
    def ending(self):
        (kind,) = [kind for kind in self.kinds if kind in ENDINGS]
        assert self[-1].kind == kind
        return kind

    @property
    def error(self):
        assert self.ending == "run_failed"
        return self[-1].payload["error"]

    @property
    def run_id(self):
        return self[0].run_id

    @property
    def outcomes(self):
        """Each tool call's output, or its error's code, in order."""
        results = (event.payload for event in self if event.kind in ("tool_call_completed", "tool_call_failed"))
        return [result["error"]["code"] if "error" in result else result["output"] for result in results]

    def of(self, kind):
        return [event.payload for event in self if event.kind == kind]


class Stream:
    """Events as they arrive. `seen` holds all so far."""

    def __init__(self, response):
        assert response.status_code == 200, response.read()
        self.seen, self._events = Events(), self._parse(response)

    def until(self, enough):
        """Read until `enough(events)`, or until that text has arrived."""
        done = enough if callable(enough) else lambda events: enough in events.text
        while not (self.seen and done(self.seen)):
            self.seen.append(next(self._events))
        return Events(self.seen)

    def rest(self):
        for event in self._events:
            self.seen.append(event)
        return self.seen

    @staticmethod
    def _parse(response):
        pending = b""
        for data in response.iter_bytes():
            *frames, pending = (pending + data).split(b"\n\n")
            for frame in frames:
                fields = dict(line.split(": ", 1) for line in frame.decode().split("\n"))
                body = json.loads(fields["data"])
                assert body["kind"] == fields["event"]
                yield Event(fields["id"], **body)


class User:
    def __init__(self, url, key, provider):
        self.key, self.provider = key, provider
        headers = {"authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=30, trust_env=False, verify=_TLS)

    def at(self, deployment):
        """The same user, at another process."""
        return User(deployment.url, self.key, self.provider)

    def with_key(self, scope):
        key = self.ok("POST", "/api/keys", {"name": scope, "scope": scope})["key"]
        return User(self.http.base_url, key, self.provider)

    def send(self, method, path, body=None, **query):
        return self.http.request(method, path, json=body, params=query or None)

    def ok(self, method, path, body=None, **query):
        response = self.send(method, path, body, **query)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def pages(self, path, **query):
        found = [self.ok("GET", path, **query)]
        while cursor := found[-1]["next_cursor"]:
            found.append(self.ok("GET", path, cursor=cursor, **query))
        return [page["items"] for page in found]

    def list(self, path, **query):
        return [item for page in self.pages(path, **query) for item in page]

    def connect(self, provider_id="openai_compatible", model="fake"):
        vendor = provider_id in ("openai", "xai", "nvidia")
        settings = {"api_key": "sk-test"} if vendor else {"base_url": self.provider.url, "models": [model]}
        self.ok("PUT", f"/api/providers/{provider_id}", settings)
        return self

    def grant(self, grants):
        self.ok("PATCH", "/api/agents/default", {"grants": grants})
        return self

    def add_server(self, server, name="lab", **fields):
        return self.ok("POST", "/api/mcp-servers", {"name": name, "url": server.url, **fields})

    def decide(self, asked, approve):
        """Answer the approval that ended these events, and give the events that follow."""
        self.ok("POST", f"/api/runs/{asked.run_id}/approvals/{asked[-1].payload['call_id']}", {"approve": approve})
        return self.events(asked.run_id, after=asked[-1].id)

    def chat(self, **fields):
        return Chat(self, self.ok("POST", "/api/chats", fields)["id"])

    def run(self, run_id):
        return self.ok("GET", f"/api/runs/{run_id}")

    @contextmanager
    def following(self, run_id, after=None):
        headers = {"last-event-id": after} if after else {}
        with self.http.stream("GET", f"/api/runs/{run_id}/events", headers=headers) as response:
            yield Stream(response)

    def events(self, run_id, after=None):
        with self.following(run_id, after) as stream:
            return stream.rest()


@dataclass
class Chat:
    user: User
    id: str

    @property
    def path(self):
        return f"/api/chats/{self.id}"

    def at(self, deployment):
        return Chat(self.user.at(deployment), self.id)

    @contextmanager
    def stream(self, text, **fields):
        with self.user.http.stream("POST", f"{self.path}/messages/stream", json={"text": text, **fields}) as response:
            yield Stream(response)

    def send(self, text, **fields):
        with self.stream(text, **fields) as stream:
            return stream.rest()

    def try_send(self, text, **fields):
        return self.user.send("POST", f"{self.path}/messages/stream", {"text": text, **fields})

    def send_in_background(self, text, **fields):
        return self.user.ok("POST", f"{self.path}/messages", {"text": text, **fields})["run_id"]

    def try_upload(self, data, name="photo.jpg"):
        fields = {"client_draft_id": "draft", "client_source": "web"}
        return self.user.http.post(f"{self.path}/attachments", files={"file": (name, data, "image/jpeg")}, data=fields)

    def upload(self, data):
        response = self.try_upload(data)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def content(self, attachment_id, variant="full"):
        return self.user.send("GET", f"{self.path}/attachments/{attachment_id}/content", variant=variant)

    def messages(self):
        return [message for page in reversed(self.user.pages(f"{self.path}/messages")) for message in page]

    def texts(self):
        return [message["text"] for message in self.messages()]

    def posted(self, source):
        return [m["text"] for m in self.messages() if (m["role"], m["source"]) == ("assistant", source)]

    def is_free(self):
        return self.user.ok("GET", self.path)["active_run_id"] is None

    def runs(self):
        return self.user.list(f"{self.path}/runs")
