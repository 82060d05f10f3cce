"""Every way in, and out."""

import mimetypes
import re

from playwright.sync_api import expect

from parley.app.page import STATIC
from tests.browser.issuer import HostedIssuer
from tests.support.loopback import Loopback
from tests.support.provider import refuse, say


def test_first_run_leads_from_the_printed_link_to_a_reply(process, provider, new_tab):
    process.start()
    link = process_link(process)
    tab = new_tab(process.url)
    requested = []
    tab.page.on("request", lambda request: requested.append(request.url))
    tab.page.goto(link)
    provider.will(refuse(401), say("OK"), say("Hello there"))
    tab.field("API key").fill("sk-wrong")
    assert tab.page.url == f"{process.url}/"
    tab.button("Connect").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("rejected")
    tab.is_accessible()
    tab.field("API key").fill("sk-right")
    tab.button("Connect").click()
    tab.shows("OpenAI works.")
    tab.send("Hi")
    tab.settles_on(["Hi"], ["Hello there"])
    assert [url for url in requested if not url.startswith(process.url) or "parley_" in url] == []

    tab.expects_failed_requests("ERR_CONNECTION|401")
    process.terminate()
    process.start()
    tab.page.reload()
    tab.settles_on(["Hi"], ["Hello there"])
    stranger = new_tab(process.url)
    stranger.expects_failed_requests("401")
    stranger.page.goto(link)
    stranger.shows("This link has expired")


def process_link(process):
    return re.search(r"http\S+#key=\S+", process.log.read_text())[0]


def key_names(user):
    return sorted(key["name"] for key in user.list("/api/keys"))


def test_a_browser_gets_one_key_of_its_own_and_signing_out_revokes_it(tab, user):
    tab.visit("/settings/keys", key=user.key).shows("This browser")
    assert key_names(user) == ["Web browser", "test"]
    tab.link("New chat").click()
    tab.composer.fill("A private draft")
    tab.choose("Account", "Sign out")
    tab.shows("Sign in to Parley")
    assert (key_names(user), tab.page.evaluate("localStorage.length")) == (["test"], 0)


def test_a_pasted_key_signs_in_until_it_is_revoked(deployment, user, new_tab):
    issued = user.ok("POST", "/api/keys", {"name": "pasted", "scope": "run"})
    tab = new_tab(deployment.url).visit()
    tab.expects_failed_requests("401")
    tab.field("API key").fill("parley_short")
    tab.button("Sign in").click()
    tab.shows("not a whole Parley API key")
    tab.is_accessible()
    tab.field("API key").fill(f" {issued['key']} ")
    tab.button("Sign in").click()
    tab.send("Hi")
    tab.settles_on(["Hi"], ["ok"])
    user.ok("DELETE", f"/api/keys/{issued['id']}")
    tab.shows("has been revoked")


def test_oidc_signs_in_with_pkce_refreshes_and_signs_out(deploy, new_tab):
    with HostedIssuer() as issuer:
        tab = new_tab(deploy(**issuer.settings("example.com")).url).visit("/settings/usage")
        tab.button("Continue with your account").click()
        tab.shows("No usage in this period")
        assert tab.page.url == f"{tab.url}/settings/usage"
        tab.page.reload()
        tab.choose("Account: person@example.com", "Sign out")
        tab.shows("Sign in to Parley")
    assert issuer.hosted.seen == [
        "/authorization",
        "authorization_code",
        "refresh_token",
        "/revocation",
        "/end_session",
    ]


class StaticHost(Loopback):
    """Somebody else's web server, with a copy of the page."""

    api_url = None

    def handle(self, exchange):
        if exchange.path == "/config.json":
            return exchange.answer(200, {"api_url": self.api_url})
        file = STATIC / exchange.path[1:]
        file = file if file.is_file() else STATIC / "index.html"
        return exchange.answer(200, file.read_bytes(), {"content-type": mimetypes.guess_type(file)[0]})


def test_the_page_works_from_a_second_allowed_origin(deploy, provider, new_tab):
    with StaticHost() as host:
        deployment = deploy(allowed_origins=host.origin)
        host.api_url = deployment.url
        provider.will(refuse(401), say("From ", "afar"))
        tab = new_tab(host.origin).visit(key=deployment.add_user().connect().key)
        tab.send("Hi")
        tab.button("Retry").click()
        tab.settles_on(["Hi"], ["From afar"])
