"""A model provider that plays a script over real HTTP, in both protocols, and refuses what real ones refuse."""

import base64
import json
import re
import select
import threading
import time
import uuid
from collections import deque
from dataclasses import dataclass, field

from tests.support.loopback import Loopback, fields_of
from tests.support.pictures import picture

DONE = b"data: [DONE]\n\n"
CUT = object()
"""In a script: drop the connection here."""
TOKENS_READ, TOKENS_WRITTEN = 1000, 200
SEALED_REASONING = "sealed-reasoning-9f2c"
_ASIDES = ("You keep the running summary", "An assistant's turn failed")


class Gate:
    """In a script: wait here until the test opens it. `abandoned` is set if Parley hangs up meanwhile."""

    def __init__(self):
        self.reached, self.abandoned, self._open = threading.Event(), threading.Event(), threading.Event()

    def open(self):
        self._open.set()

    def hold(self, connection):
        self.reached.set()
        while not self._open.wait(0.01):
            if select.select([connection], [], [], 0)[0]:
                self.abandoned.set()
                raise ConnectionError


@dataclass
class Call:
    name: str
    arguments: dict | str = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:9]}")

    @property
    def function(self):
        arguments = self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)
        return {"name": self.name, "arguments": arguments}


@dataclass
class Reply:
    steps: tuple = ()
    raw: bool = False
    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)
    pace: float = 0


def say(*steps, pace=0):
    """Text, `Call`s, `Gate`s or `CUT`, in whichever protocol is asked."""
    return Reply(steps, pace=pace)


def raw(*writes):
    """Exactly these bytes, each in a network write of its own."""
    return Reply(writes, raw=True, pace=0.005)


def refuse(status, body=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(status=status, body=body or {"error": {"message": "scripted"}}, headers=headers)


def hang_up():
    """Close the connection with no answer, as a server does to one that was kept alive too long."""
    return Reply(status=0)


def frame(data):
    return b"data: " + json.dumps(data, ensure_ascii=False).encode() + b"\n\n"


def chunk(delta, finish=None, **extra):
    choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
    return frame({"object": "chat.completion.chunk", "choices": choices, **extra})


def event(kind, **data):
    return f"event: response.{kind}\n".encode() + frame({"type": f"response.{kind}", **data})


class Request(dict):
    """A request's body, with its `path` and `headers`."""

    @property
    def messages(self):
        given = self.get("messages") or self["input"]
        return [{"role": "user", "content": given}] if isinstance(given, str) else given

    @property
    def instructions(self):
        return "\n".join(message["content"] for message in self.messages if message.get("role") == "system")

    @property
    def conversation(self):
        return [message["content"] for message in self.messages if message.get("role") in ("user", "assistant")]

    @property
    def images(self):
        """The data URLs in each message that has some."""
        parts = [message["content"] for message in self.messages if isinstance(message.get("content"), list)]
        urls = [[part["image_url"] for part in content if "image_url" in part] for content in parts]
        return [[url["url"] if isinstance(url, dict) else url for url in each] for each in urls if each]

    @property
    def tools(self):
        return {tool.get("function", tool)["name"]: tool.get("function", tool) for tool in self.get("tools", [])}

    @property
    def results(self):
        answers = (m for m in self.messages if m.get("role") == "tool" or m.get("type") == "function_call_output")
        return [answer.get("content") or answer["output"] for answer in answers]


class ScriptedProvider(Loopback):
    def __init__(self):
        self.requests, self.objections, self._script = [], [], deque()
        self.media_requests, self._media_script = [], deque()
        self.asides, self._aside_script = [], deque()

    @property
    def url(self):
        return f"{self.origin}/v1"

    def will(self, *replies):
        """Answer the next requests with these. After them, every answer is "ok"."""
        self._script.extend(replies)

    def will_for_asides(self, *replies):
        """Summaries and analyses come when Parley chooses, so they have a script and a record of their own."""
        self._aside_script.extend(replies)

    def will_for_media(self, *replies):
        """Answer the next image or audio requests with these: `refuse(…)`, `Reply(body=…)`, or a `Gate` to wait at."""
        self._media_script.extend(replies)

    def handle(self, exchange):
        if re.search("/(images|genai|audio)/", exchange.path):
            return self._handle_media(exchange)
        request = Request(json.loads(exchange.body))
        request.path, request.headers = exchange.path, exchange.headers
        if exchange.path.endswith("/embeddings"):
            return exchange.answer(200, _embeddings(request))
        aside = request.instructions.startswith(_ASIDES)
        record, script = (self.asides, self._aside_script) if aside else (self.requests, self._script)
        record.append(request)
        if objection := _objection_to(request):
            self.objections.append(objection)
            return exchange.answer(400, {"error": {"message": objection}})
        reply = script.popleft() if script else say("ok")
        reply = reply(request) if callable(reply) else reply
        if reply.status == 0:
            raise ConnectionError
        if reply.status != 200 or reply.body:
            return exchange.answer(reply.status, reply.body, reply.headers)
        in_protocol = _responses if exchange.path.endswith("/responses") else _chat_completions
        if not request.get("stream"):
            return exchange.answer(200, _whole(reply.steps, request, exchange.connection))
        return _stream(exchange, reply.steps if reply.raw else in_protocol(reply.steps, request), reply.pace)

    def _handle_media(self, exchange):
        request = Request(fields_of(exchange))
        request.path, request.headers = exchange.path, exchange.headers
        self.media_requests.append(request)
        reply = self._media_script.popleft() if self._media_script else None
        if isinstance(reply, Gate):
            reply.hold(exchange.connection)
        elif reply and reply.status == 0:
            raise ConnectionError
        elif reply:
            return exchange.answer(reply.status, reply.body)
        if "/audio/" in exchange.path:
            return exchange.answer(200, {"text": " Hello there. "})
        # Each picture is one pixel wider than the last, so a test can tell them apart.
        drawn = base64.b64encode(picture("PNG", (100 + len(self.media_requests), 64))).decode()
        if "/genai/" in exchange.path:
            return exchange.answer(200, {"artifacts": [{"base64": drawn, "finishReason": "SUCCESS"}]})
        return exchange.answer(
            200, {"data": [{"b64_json": drawn}], "usage": {"input_tokens": 10, "output_tokens": 1000}}
        )


def _embeddings(request):
    texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
    data = [{"object": "embedding", "index": n, "embedding": [0.5, float(len(text))]} for n, text in enumerate(texts)]
    return {"object": "list", "data": data, "model": request["model"], "usage": {"prompt_tokens": TOKENS_READ}}


def _whole(steps, request, connection):
    for gate in (step for step in steps if isinstance(step, Gate)):
        gate.hold(connection)
    if "input" in request:
        return json.loads(list(_responses(steps, request))[-1].partition(b"data: ")[2])["response"]
    calls = [{"id": s.id, "type": "function", "function": s.function} for s in steps if isinstance(s, Call)]
    text = "".join(step for step in steps if isinstance(step, str))
    message = {"role": "assistant", "content": text or None} | ({"tool_calls": calls} if calls else {})
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": TOKENS_READ, "completion_tokens": TOKENS_WRITTEN}
    return {"id": "c1", "object": "chat.completion", "model": request["model"], "choices": [choice], "usage": usage}


def _stream(exchange, steps, pace):
    exchange.send_response(200)
    exchange.send_header("content-type", "text/event-stream")
    exchange.send_header("transfer-encoding", "chunked")
    exchange.send_header("x-request-id", "provider-request-1")
    exchange.end_headers()
    for step in steps:
        if step is CUT:
            time.sleep(0.05)
            raise ConnectionError
        if isinstance(step, Gate):
            step.hold(exchange.connection)
        else:
            exchange.wfile.write(b"%x\r\n%s\r\n" % (len(step), step))
            time.sleep(pace)
    exchange.wfile.write(b"0\r\n\r\n")


def _chat_completions(steps, request):
    yield chunk({"role": "assistant", "content": ""}, model=request["model"])
    calls = [step for step in steps if isinstance(step, Call)]
    for step in steps:
        if isinstance(step, Call):
            piece = {"index": calls.index(step), "id": step.id, "type": "function", "function": step.function}
            yield chunk({"tool_calls": [piece]})
        else:
            yield chunk({"content": step}) if isinstance(step, str) else step
    yield chunk({}, "tool_calls" if calls else "stop")
    yield chunk(None, usage={"prompt_tokens": TOKENS_READ, "completion_tokens": TOKENS_WRITTEN}) + DONE


def _responses(steps, request):
    items = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SEALED_REASONING}]
    if text := "".join(step for step in steps if isinstance(step, str)):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    items += [{"type": "function_call", "call_id": s.id, **s.function} for s in steps if isinstance(s, Call)]
    yield event("created", response={"status": "in_progress"})
    for step in steps:
        if not isinstance(step, Call):
            yield event("output_text.delta", output_index=1, delta=step) if isinstance(step, str) else step
    for index, item in enumerate(items):
        yield event("output_item.done", output_index=index, item=item)
    usage = {"input_tokens": TOKENS_READ, "output_tokens": TOKENS_WRITTEN}
    about = {"id": f"resp_{uuid.uuid4().hex}", "object": "response", "status": "completed", "model": request["model"]}
    yield event("completed", response=about | {"output": items, "usage": usage})


def _objection_to(request):
    roles = [message.get("role") for message in request.messages]
    if "messages" in request and "system" in roles[1:]:
        return "a system message that is not the first"
    if "input" in request and request.get("store") is not False:
        return "the conversation would be stored"
    if len(request.tools) != len(request.get("tools", [])) or len(request.tools) > 128:
        return "a repeated tool name, or more than 128"
    for name, tool in request.tools.items():
        if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) or "properties" not in tool["parameters"]:
            return f"the name or schema of {name}"
    asked, answered = [], []
    for message in request.messages:
        if message.get("role") == "assistant" and not (message.get("content") or message.get("tool_calls")):
            return "an empty assistant message"
        for call in message.get("tool_calls", []):
            json.loads(call["function"]["arguments"])
            asked.append(call["id"])
        if message.get("type") == "function_call":
            asked.append(message["call_id"])
        if message.get("role") == "tool" or message.get("type") == "function_call_output":
            answered.append(message.get("tool_call_id") or message["call_id"])
    if asked != answered or len(set(asked)) != len(asked):
        return f"the calls {asked} do not pair with the results {answered}"
    return None
