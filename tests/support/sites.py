"""Small web sites on loopback, and the moves of a scripted model that browses them."""

import base64
import html
import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, quote, urlsplit

import pytest

from parley.browser.sources import LEAN
from tests.browser import chromium
from tests.support.loopback import Loopback, eventually
from tests.support.provider import Call, say

USERNAME, PASSWORD = "planted.ada@example.com", "planted'pa ss\"&<wörd>"
COOKIE, TOKEN = "planted-cookie-51f0c2", "planted-token-8c1d0a77e2b94f"
BILL = b"%PDF-1.7\n\xff\x00 the bill for March\n%%EOF"


def chromium_program():
    return chromium.find() or pytest.skip("needs a Chromium on PATH, or in CHROMIUM")


@contextmanager
def running_chromium():
    """The CDP address of a Chromium that could reach loopback by itself, if Parley let it."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        options = ["--headless", "--no-sandbox", "--no-first-run", "--disable-extensions", "--remote-debugging-port=0"]
        options += [f"--user-data-dir={folder}", *chromium._QUIET, *chromium._LOOPBACK_ONLY, *LEAN]
        with subprocess.Popen([chromium_program(), *options, "about:blank"], stderr=subprocess.DEVNULL) as process:
            try:
                address = Path(folder, "DevToolsActivePort")
                port, path = eventually(lambda: address.exists() and address.read_text().split(), 60)
                yield f"ws://127.0.0.1:{port}{path}"
            finally:
                process.terminate()


def redirect(to, status=302, **headers):
    return status, b"", {"location": to, **{name.replace("_", "-"): value for name, value in headers.items()}}


class Site(Loopback):
    """`pages` maps "METHOD /path" or "/path" to HTML, to (status, body, headers), or to a function of the request."""

    def __init__(self, pages=None):
        self.pages, self.requests = pages or {}, []

    @property
    def seen(self):
        return [f"{each.command} {each.path}" for each in self.requests if each.path != "/favicon.ico"]

    @property
    def posts(self):
        return [line for line in self.seen if not line.startswith("GET")]

    def handle(self, exchange):
        path = urlsplit(exchange.path).path
        self.requests.append(_Seen(exchange))
        page = self.pages.get(f"{exchange.command} {path}") or self.pages.get(path, (404, b"Not here", {}))
        page = page(self.requests[-1]) if callable(page) else page
        status, body, headers = (200, page.encode(), {}) if isinstance(page, str) else page
        exchange.answer(status, body, {"content-type": "text/html; charset=utf-8", **headers})


class _Seen:
    def __init__(self, exchange):
        self.command, self.path, self.headers = exchange.command, exchange.path, exchange.headers
        self.connection, self.form = exchange.connection, dict(parse_qsl(exchange.body.decode()))


class Utility(Site):
    """An energy company, whose account page echoes every secret that it has."""

    def __init__(self):
        pdf = {"content-type": "application/pdf", "content-disposition": 'inline; filename="March 2027.pdf"'}
        super().__init__(
            {
                "/": _signed_in(redirect("/account")),
                "/login": """<title>Sign in</title><form action=/search><input name=q aria-label=Search></form>
                    <form method=post><input name=user aria-label=Email><input name=pass type=password>
                    <button>Sign in</button></form>""",
                "POST /login": self._sign_in,
                "/account": _signed_in(_ACCOUNT),
                "/bills/latest": _signed_in(redirect("/bills/3")),
                "/bills/3": _signed_in((200, BILL, pdf)),
                "POST /tariff": _signed_in(redirect("/changed", 303)),
                "/changed": "<h1>Your tariff has changed</h1>",
            }
        )

    def profile(self, **fields):
        login = {"sign_in_url": f"{self.origin}/login", "username": USERNAME, "password": PASSWORD}
        return {"label": "Eon", "origins": [self.origin], "login": login, **fields}

    def _sign_in(self, request):
        if request.form != {"user": USERNAME, "pass": PASSWORD}:
            return self.pages["/login"]
        return redirect(f"/account?user={quote(USERNAME)}", set_cookie=f"session={COOKIE}; HttpOnly; Path=/")


def _signed_in(page):
    return lambda request: page if COOKIE in request.headers.get("cookie", "") else redirect("/login")


_ACCOUNT = f"""<title>Account of {USERNAME}</title><h1>Hello, {USERNAME.upper()}</h1><p>Balance: £42</p>
<p>{html.escape(PASSWORD)}</p><p>Debug: {html.escape(json.dumps(PASSWORD))} {COOKIE} {TOKEN}</p>
<p>{base64.b64encode(PASSWORD.encode()).decode()}</p><input aria-label=Again value="{html.escape(PASSWORD)}">
<a href="/share?p={quote(PASSWORD)}&s={COOKIE}">Share: {html.escape(PASSWORD)}</a><a href=/bills/latest>Latest bill</a>
<form method=post action=/tariff onsubmit="return confirm('Sure?')">
<select name=tariff aria-label=Tariff><option>Standard<option value=g>Green</select><button>Switch</button></form>
<script>localStorage.auth = JSON.stringify({{token: "{TOKEN}"}})</script>"""


def browse(instruction="Find it", **arguments):
    return say(Call("use_browser", {"instruction": instruction, **arguments}))


def do(tool, **arguments):
    return say(Call(tool, arguments))


def on(name, tool="click", **arguments):
    """Acts on the element of this name, in the page that the model has been shown."""

    def move(request):
        found = re.search(rf'"{re.escape(name)}".*?\[ref=(\w+)\]', "\n".join(request.results))
        return do(tool, ref=found[1] if found else "absent", **arguments)

    return move


def steps_of(events):
    return [event["message"] for event in events.of("tool_call_progress")]
