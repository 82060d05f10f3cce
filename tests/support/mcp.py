"""A session-based MCP server whose tools do as a test says, with or without OAuth in front."""

import base64
import hashlib
import json
import threading
import uuid
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.loopback import Loopback
from tests.support.provider import Call

KEY_SCHEMA = {"type": "object", "properties": {"key": {"type": "string"}}, "required": ["key"]}


def tool(name, *, read_only=True, description="", schema=KEY_SCHEMA):
    annotations = {"readOnlyHint": read_only}
    return {"name": name, "description": description or name, "inputSchema": schema, "annotations": annotations}


def text_result(text, **more):
    return {"result": {"content": [{"type": "text", "text": text}], **more}}


def places(*names, url="https://maps.google.com/?cid="):
    """The result of a search on Google Maps."""
    found = [
        {
            "id": f"id-{name}",
            "attribution": {"title": f"{name} - Google Maps"},
            "googleMapsLinks": {"placeUrl": url + name},
        }
        for name in names
    ]
    return text_result(json.dumps({"places": found}), structuredContent={"places": found})


class McpServer(Loopback):
    """A call answers `value of KEY`, unless `on[KEY]` is a result, or a function of the exchange that gives one."""

    def __init__(self):
        self.tools = [tool("read"), tool("write", read_only=False)]
        self.on, self.calls, self.methods, self.headers, self.down = {}, [], [], None, False
        self._sessions = set()

    @property
    def url(self):
        return f"{self.origin}/mcp"

    @property
    def keys(self):
        return [arguments.get("key") for _, arguments in self.calls]

    def hold(self, key, gate):
        self.on[key] = lambda exchange: gate.hold(exchange.connection)

    def meet(self, keys):
        """Calls with these keys answer only if they are all in flight at once."""
        barrier = threading.Barrier(len(keys), timeout=10)

        def wait(_):
            barrier.wait()

        self.on |= dict.fromkeys(keys, wait)

    def handle(self, exchange):
        if self.down:
            raise ConnectionError
        if exchange.command != "POST":
            return exchange.answer(405)
        message, self.headers = json.loads(exchange.body), exchange.headers
        self.methods.append(message["method"])
        envelope = {"jsonrpc": "2.0", "id": message.get("id")}
        if message["method"] == "initialize":
            self._sessions.add(session := uuid.uuid4().hex)
            about = {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "lab", "version": "1"},
            }
            return exchange.answer(200, {**envelope, "result": about}, {"mcp-session-id": session})
        if exchange.headers.get("mcp-session-id") not in self._sessions:
            return exchange.answer(400, {**envelope, "error": {"code": -32600, "message": "No session"}})
        if "id" not in message:
            return exchange.answer(202)
        return exchange.answer(200, envelope | self._outcome(message["method"], message.get("params") or {}, exchange))

    def _outcome(self, method, params, exchange):
        if method == "tools/list":
            start = int(params.get("cursor") or 0)
            more = {"nextCursor": str(start + 100)} if start + 100 < len(self.tools) else {}
            return {"result": {"tools": self.tools[start : start + 100], **more}}
        arguments = params.get("arguments") or {}
        self.calls.append((params["name"], arguments))
        scripted = self.on.get(key := str(arguments.get("key")))
        return (scripted(exchange) if callable(scripted) else scripted) or text_result(f"value of {key}")


class OAuthMcpServer(McpServer):
    """Its own authorization server too. Visiting the authorization URL consents at once."""

    def __init__(self):
        super().__init__()
        self.access_tokens, self.refresh_tokens, self.grants, self._codes = set(), set(), [], {}
        self.resource = None

    def handle(self, exchange):
        path, query = urlsplit(exchange.path).path, dict(parse_qsl(urlsplit(exchange.path).query))
        if path == "/metadata":
            return exchange.answer(200, {"resource": self.resource or self.url, "authorization_servers": [self.origin]})
        if path == "/.well-known/oauth-authorization-server":
            endpoints = {
                f"{name}_endpoint": f"{self.origin}/{name}" for name in ("authorization", "token", "registration")
            }
            return exchange.answer(200, {"issuer": self.origin, **endpoints})
        if path == "/registration":
            return exchange.answer(201, {**json.loads(exchange.body), "client_id": "client-1"})
        if path == "/authorization":
            self._codes[code := uuid.uuid4().hex] = query
            back = f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"
            return exchange.answer(302, headers={"location": back})
        if path == "/token":
            return self._issue(exchange, dict(parse_qsl(exchange.body.decode())))
        if exchange.headers.get("authorization", "").removeprefix("Bearer ") not in self.access_tokens:
            return exchange.answer(401, {}, {"www-authenticate": f'Bearer resource_metadata="{self.origin}/metadata"'})
        return super().handle(exchange)

    def _issue(self, exchange, form):
        self.grants.append(form)
        if form["grant_type"] == "refresh_token":
            valid = form["refresh_token"] in self.refresh_tokens
            self.refresh_tokens.discard(form["refresh_token"])
        else:
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
            valid = self._codes.pop(form["code"], {}).get("code_challenge") == proof.decode()
        if not valid or form["resource"] != self.url:
            return exchange.answer(400, {"error": "invalid_grant"})
        access, refresh = (f"planted-{uuid.uuid4().hex}" for _ in range(2))
        self.access_tokens.add(access)
        self.refresh_tokens.add(refresh)
        return exchange.answer(
            200, {"access_token": access, "token_type": "bearer", "refresh_token": refresh, "expires_in": 3600}
        )


def read(key):
    return Call("lab__read", {"key": key})


def write(key):
    return Call("lab__write", {"key": key})
