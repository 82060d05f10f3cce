"""Small HTTP servers on loopback, for the services that Parley calls."""

import email
import json
import secrets
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def free_port():
    """Below the range that the system hands out, or another test's server could take it before its own binds it."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", 10_000 + secrets.randbelow(20_000))) as probe:
            return probe.getsockname()[1]


def eventually(probe, seconds=15):
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.02)
    return value


def fields_of(exchange):
    """A JSON body, or a form's fields, with each file as a list of (name, bytes)."""
    kind = exchange.headers["content-type"]
    if kind == "application/json":
        return json.loads(exchange.body)
    fields = {}
    for part in email.message_from_bytes(f"content-type: {kind}\r\n\r\n".encode() + exchange.body).get_payload():
        name, data = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
        fields[name] = [*fields.get(name, []), (part.get_filename(), data)] if part.get_filename() else data.decode()
    return fields


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            self.server.owner.handle(self)
        except ConnectionError:
            self.close_connection = True

    do_GET = do_PUT = do_DELETE = do_POST  # noqa: N815

    def answer(self, status, body=None, headers=None):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        pass


class Loopback:
    """Subclasses answer in `handle(exchange)`."""

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), Exchange)
        self._server.owner = self
        self.port = self._server.server_port
        self.origin = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Trap(Loopback):
    """A listener that Parley has no right to contact."""

    def __init__(self):
        self.hits = []

    def handle(self, exchange):
        self.hits.append(exchange.path)
        exchange.answer(200, {})
