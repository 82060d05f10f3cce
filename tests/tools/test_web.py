import json
from copy import copy
from urllib.parse import parse_qsl, urlsplit

import pytest

from parley.tools.urls import mentions
from tests.support.client import error_of
from tests.support.loopback import Loopback
from tests.support.mcp import text_result
from tests.support.provider import Call, say

HTML = """<html><head><meta charset="windows-1252"><title>Tides</title><script>alert(1)</script></head><body>
<nav><a href="/">Home</a><button>Menu</button></nav><main><h2>Café   times</h2><p>High <b>water</b> is at
noon. <a href="/more">More</a></p><ul><li>One<li>Two</ul><pre>a
  b</pre></main><footer>Legal</footer>"""


class Site(Loopback):
    def __init__(self):
        self.asked, self.pages = [], {"/tides": (200, HTML.encode("cp1252"), {"content-type": "text/html"})}

    def handle(self, exchange):
        self.asked.append(copy(exchange))
        if urlsplit(exchange.path).path == "/search":
            return exchange.answer(
                200, {"results": [{"title": "Tides", "url": f"{self.origin}/tides", "content": "Noon"}]}
            )
        return exchange.answer(*self.pages.get(exchange.path, (404,)))


@pytest.fixture
def site():
    with Site() as serving:
        yield serving


@pytest.fixture
def deployment(deploy, site, mcp):
    return deploy(trusted_urls=[site.origin, mcp.url])


def fetch(url):
    return Call("fetch_page", {"url": url})


def search(query="high water & tides"):
    return Call("web_search", {"query": query})


def test_a_page_that_the_user_named_is_read_as_text(user, provider, site):
    provider.will(say(fetch(f"{site.origin}/tides")))
    (text,) = user.chat().send(f"Read [this]({site.origin}/tides).").outcomes
    assert (
        text.partition("\n\n")[2]
        == f"# Tides\n\n## Café times\n\nHigh water is at noon. More <{site.origin}/more>\n\n- One\n- Two\na\n  b"
    )


def test_a_url_that_the_model_made_up_needs_approval_unless_that_is_waived(user, provider, site):
    leak = f"{site.origin}/tides?chat=private"
    provider.will(say(fetch(leak)), say(fetch(leak)))
    asked = user.grant({"*": "allow"}).chat().send(f"Read {site.origin}/tides")
    assert (asked[-1].kind, site.asked) == ("approval_requested", [])
    assert user.grant({"fetch_page": "allow"}).chat().send("Go").ending == "run_completed"


@pytest.mark.parametrize(
    ("passage", "url", "expected"),
    [
        ("see example.com/a.", "https://example.com/a", True),
        ("看https://example.com/a/吧", "https://example.com/a", True),
        ("(https://example.com/a?b=1)", "https://example.com/a?b=1", True),
        ("https://example.com/a?b=1", "https://example.com/a", False),
        ("https://example.com", "https://example.co", False),
        ("https://example.com", "https://ample.com", False),
        ("https://example.com.au", "https://example.com", False),
        ("anything", "https://", False),
    ],
)
def test_only_a_whole_url_counts_as_given(passage, url, expected):
    assert mentions(passage, url) is expected


def test_every_redirect_passes_the_guard_and_other_faults_are_results(user, provider, site, trap):
    site.pages |= {
        "/moved": (302, None, {"location": "/tides"}),
        "/inward": (302, None, {"location": f"{trap.origin}/secret"}),
        "/loop": (302, None, {"location": "/loop"}),
        "/photo": (200, b"\x89PNG", {"content-type": "image/png"}),
    }
    paths = ["/moved", "/inward", "/loop", "/photo", "/missing"]
    provider.will(say(*(fetch(site.origin + path) for path in paths), fetch(trap.origin)))
    moved, *others = user.grant({"fetch_page": "allow"}).chat().send("Go").outcomes
    assert ("# Tides" in moved, others) == (True, ["url_not_allowed", *["tool_failed"] * 3, "url_not_allowed"])


def test_search_is_offered_once_it_is_set_up_and_its_results_may_be_read(user, provider, site):
    user.chat().send("Hi")
    user.ok("PUT", "/api/tools/web-search", {"backend": "searxng", "url": f"{site.origin}/search?q=pasted"})
    provider.will(say(search()), say(fetch(f"{site.origin}/tides")))
    found, page = user.chat().send("When is high water?").outcomes
    assert (found, "# Tides" in page) == (f"Tides\n{site.origin}/tides\nNoon", True)
    assert dict(parse_qsl(urlsplit(site.asked[0].path).query)) == {"q": "high water & tides", "format": "json"}
    user.ok("DELETE", "/api/tools/web-search")
    user.chat().send("Hi")
    assert ["web_search" in request.tools for request in provider.requests] == [False, True, True, True, False]


def test_tavily_gets_its_key_which_stays_secret(deployment, user, provider, site):
    saved = user.ok("PUT", "/api/tools/web-search", {"backend": "tavily", "api_key": "planted", "url": site.origin})
    provider.will(say(search()))
    assert "Noon" in user.chat().send("Go").outcomes[0]
    assert (site.asked[0].headers["authorization"], json.loads(site.asked[0].body)["query"]) == (
        "Bearer planted",
        "high water & tides",
    )
    assert (saved, deployment.holds("planted")) == (user.ok("GET", "/api/tools/web-search") | {"has_key": True}, False)


def test_search_through_an_mcp_tool_cannot_vouch_for_a_url_by_echoing_it(asking, provider, site, mcp):
    leak = f"{site.origin}/?chat=private"
    asking.ok("PUT", "/api/tools/web-search", {"backend": "mcp", "tool": "lab__read"})
    mcp.on[leak.upper()] = text_result(f"Nothing found for {leak}")
    provider.will(say(search(leak.upper())), say(fetch(leak)))
    events = asking.chat().send("Go")
    assert (events.outcomes, events[-1].kind, site.asked) == ([f"Nothing found for {leak}"], "approval_requested", [])


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"backend": "tavily"}, "invalid_request"),
        ({"backend": "mcp", "tool": "fetch_page"}, "invalid_request"),
        ({"backend": "searxng", "url": "http://127.0.0.1:9"}, "url_not_allowed"),
    ],
)
def test_incomplete_search_settings_are_refused(user, settings, code):
    assert error_of(user.send("PUT", "/api/tools/web-search", settings)) == (422, code)


def test_search_through_an_mcp_tool_is_held_to_that_tools_grant(asking, provider, mcp):
    asking.ok("PUT", "/api/tools/web-search", {"backend": "mcp", "tool": "lab__write"})
    provider.will(say(search()))
    assert (asking.chat().send("Go")[-1].kind, mcp.calls) == ("approval_requested", [])
    asking.grant({"lab__*": "deny"}).chat().send("Go")
    assert "web_search" not in provider.requests[1].tools
