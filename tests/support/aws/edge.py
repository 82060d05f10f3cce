"""CloudFront, with API Gateway and the Function URL behind it. It routes by the template, and keeps their limits."""

import asyncio
import json
import queue
import threading
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import unquote

from tests.support.loopback import Exchange, Loopback

PAYLOAD_BYTES = 6 * 2**20
TRACE_ID = "1-67891233-abcdef012345678912345678"


def origin_of(stack, path):
    config = stack["Distribution"]["DistributionConfig"]
    matching = (behavior for behavior in config["CacheBehaviors"] if fnmatchcase(path, behavior["PathPattern"]))
    target = next(matching, config["DefaultCacheBehavior"])["TargetOriginId"]
    return next(origin for origin in config["Origins"] if origin["Id"] == target)


def lambda_context(seconds):
    """The header in which the Web Adapter passes it."""
    context = {"deadline": int((time.time() + seconds) * 1000), "xray_trace_id": f"Root={TRACE_ID};Sampled=1"}
    return {"x-amzn-lambda-context": json.dumps(context)}


class _AnyRequest(Exchange):
    def do_POST(self):  # noqa: N802
        if self.headers.get("transfer-encoding") != "chunked":
            return super().do_POST()
        self.body = b""
        while part := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            self.body += part
        return self.server.owner.handle(self)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_HEAD = do_POST  # noqa: N815


class Edge(Loopback):
    def __init__(self, stack, api, stream):
        self._stack, self._api, self._stream = stack, api, stream
        self.faults = []

    def __enter__(self):
        super().__enter__()
        self._server.RequestHandlerClass = _AnyRequest
        return self

    def handle(self, exchange):
        path, _, query = exchange.path.partition("?")
        origin = origin_of(self._stack, path)
        headers = {name.lower(): value for name, value in exchange.headers.items()}
        headers |= {each["HeaderName"]: each["HeaderValue"] for each in origin["OriginCustomHeaders"]}
        # The viewer's host is kept as it is, so that addresses made from it stay on plain HTTP.
        headers["content-length"] = str(len(exchange.body))
        headers.pop("transfer-encoding", None)
        if len(exchange.body) * 4 / 3 > PAYLOAD_BYTES:
            exchange.answer(413, {"error": {"code": "too_large", "message": "Lambda takes 6 MB."}})
        elif origin["Id"] == "api":
            self._through_gateway(exchange, path, query, headers)
        else:
            self._through_url(exchange, path, query, headers)

    def _through_gateway(self, exchange, path, query, headers):
        reply = self._api.invoke(
            {
                "version": "2.0",
                "rawQueryString": query,
                "headers": headers | {"x-forwarded-proto": "http"},
                "requestContext": {"http": {"method": exchange.command, "path": path, "sourceIp": "127.0.0.1"}},
                "body": b64encode(exchange.body).decode(),
                "isBase64Encoded": True,
            }
        )
        if len(json.dumps(reply)) > PAYLOAD_BYTES:
            self.faults.append(f"the reply to {path} is more than Lambda can return")
        body = b64decode(reply["body"]) if reply["isBase64Encoded"] else reply["body"].encode()
        exchange.answer(reply["statusCode"], body, reply["headers"])

    def _through_url(self, exchange, path, query, headers):
        headers |= lambda_context(self._stream.timeout)
        scope = {
            "type": "http",
            "scheme": "http",
            "method": exchange.command,
            "path": unquote(path),
            "query_string": query.encode(),
            "headers": [(name.encode(), value.encode("latin-1")) for name, value in headers.items()],
        }
        sent = queue.SimpleQueue()
        threading.Thread(target=self._invoke_stream, args=(scope, exchange.body, sent.put), daemon=True).start()
        start = sent.get()
        headers = {name.decode(): value.decode() for name, value in start["headers"] if name != b"content-length"}
        if status := headers.pop("x-parley-status", None):  # As the template's CloudFront Function does.
            return exchange.answer(int(status), b"", headers)
        exchange.send_response(start["status"])
        for name, value in {**headers, "transfer-encoding": "chunked"}.items():
            exchange.send_header(name, value)
        exchange.end_headers()
        length = 0
        while message := sent.get():
            if body := message.get("body"):
                length += exchange.wfile.write(b"%x\r\n%s\r\n" % (len(body), body))
        if not length:
            self.faults.append(f"the reply to {path} has no body, and would hang")
        return exchange.wfile.write(b"0\r\n\r\n")

    def _invoke_stream(self, scope, body, emit):
        """The function is never told that a client has left, and is frozen at its last byte."""
        unread = [{"type": "http.request", "body": body}]

        async def receive():
            return unread.pop() if unread else await asyncio.Future()

        with self._stream.instance() as instance:
            ended = instance.host.loop.create_future()

            async def send(message):
                emit(message)
                if message["type"] == "http.response.body" and not message.get("more_body"):
                    ended.set_result(None)

            request = instance.host.loop.create_task(instance.entry(scope, receive, send))
            with suppress(asyncio.CancelledError):
                instance.host.loop.run_until_complete(asyncio.wait([ended, request], return_when="FIRST_COMPLETED"))
        emit(None)
