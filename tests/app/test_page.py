"""How the built page is served. `make web` builds it."""

import gzip
import re

import pytest

from parley.app import page
from tests.browser.issuer import CLIENT, HostedIssuer
from tests.support.client import error_of, message_of
from tests.support.issuer import Issuer

HTML = {"accept": "text/html"}


@pytest.fixture
def http(deployment):
    return deployment.bearing(None).http


def first_scripts(http):
    return re.findall(r'"(/assets/[^"]+\.js)"', http.get("/", headers=HTML).text)


@pytest.fixture
def upload_origins(backend_name):
    return {"https://parley-bucket.s3.amazonaws.com"} if backend_name == "aws" else set()


def test_every_screen_gets_the_page_under_a_strict_policy(http, upload_origins):
    home, deep = http.get("/", headers=HTML), http.get("/chats/chat_1", headers=HTML)
    assert (deep.status_code, deep.text, deep.headers["cache-control"]) == (200, home.text, "no-cache")
    policy, _, reachable = deep.headers["content-security-policy"].partition("connect-src ")
    assert set(reachable.split()) == {"'self'", *upload_origins}
    assert policy.startswith("default-src 'none'")
    assert not re.search(r"unsafe|http|\*|data:", policy)


def test_what_is_not_a_screen_keeps_its_json_404(http):
    paths = ["/api", "/api/nothing", "/v1/nothing", "/assets/gone.js", "/assets/%2e%2e/%2e%2e/page.py"]
    answers = [*(http.get(path, headers=HTML) for path in paths), http.get("/nothing"), http.post("/", headers=HTML)]
    assert {error_of(answer) for answer in answers} == {(404, "not_found")}


def test_assets_are_compressed_and_cached_for_good(http):
    script = first_scripts(http)[0]
    plain, packed = (http.get(script, headers={"accept-encoding": each}) for each in ("identity", "gzip"))
    assert (plain.headers.get("content-encoding"), packed.headers["content-encoding"]) == (None, "gzip")
    assert packed.content == plain.content
    assert packed.headers["content-type"].startswith("text/javascript")
    assert "immutable" in packed.headers["cache-control"]
    assert http.head(script, headers={"accept-encoding": "gzip, br"}).headers["content-encoding"] == "br"


def test_the_first_load_is_within_its_budget(http):
    assert 0 < sum(len(gzip.compress(http.get(script).content)) for script in first_scripts(http)) <= 250_000


def test_a_page_that_was_not_built_says_how_to_build_it(http, monkeypatch, tmp_path):
    monkeypatch.setattr(page, "STATIC", tmp_path)
    assert "make web" in message_of(http.get("/", headers=HTML))


def test_the_page_learns_of_the_issuer_and_may_reach_its_token_endpoint(deploy, upload_origins):
    with HostedIssuer() as issuer:
        http = deploy(**issuer.settings("anyone")).bearing(None).http
        assert http.get("/config.json").json() == {"oidc": {"issuer": issuer.origin, "client_id": CLIENT}}
    reachable = http.get("/", headers=HTML).headers["content-security-policy"].partition("connect-src ")[2].split()
    assert set(reachable) == {"'self'", issuer.origin, issuer.hosted.origin, *upload_origins}


def test_an_issuer_with_no_sign_in_page_is_not_offered(deploy):
    with Issuer() as issuer:
        assert deploy(**issuer.settings("anyone")).bearing(None).ok("GET", "/config.json") == {"oidc": None}
