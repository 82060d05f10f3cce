"""Tool calls in a chat, and the settings behind them."""

import pytest
from playwright.sync_api import expect

from tests.support.mcp import OAuthMcpServer, places, read, tool, write
from tests.support.provider import Call, Gate, say


@pytest.fixture
def guarded():
    with OAuthMcpServer() as server:
        yield server


@pytest.fixture
def deployment(deploy, mcp, guarded):
    return deploy(trusted_urls=[mcp.url, guarded.origin])


def grant(tab, name, choice):
    return tab.page.get_by_role("radiogroup", name=name).get_by_role("radio", name=choice)


def test_calls_show_as_steps_where_they_were_made_also_after_a_reload(tab, user, provider, mcp):
    user.add_server(mcp)
    mcp.hold("<b>weather</b>", gate := Gate())
    provider.will(say("Looking.", read("<b>weather</b>")), say("Sunny."))
    tab.send("Weather?")
    step = tab.replies.locator("summary")
    expect(step).to_contain_text("Running")
    gate.open()
    tab.settles_on(["Weather?"], ["Looking.", "Sunny."])
    tab.page.reload()
    expect(tab.replies.locator(".markdown, summary")).to_contain_text(["Looking.", "lab / read", "Sunny."])
    step.press("Enter")
    tab.shows("value of <b>weather</b>")
    tab.button("Run activity").click()
    for fact in ("2,000 in · 400 out", "lab / read"):
        expect(tab.page.get_by_role("complementary", name="Run activity")).to_contain_text(fact)
    tab.is_accessible()


def test_a_call_waits_for_approval_through_a_reload_and_in_every_tab(tab, new_tab, user, provider, mcp):
    user.add_server(mcp)
    gate = Gate()
    provider.will(say(write("wanted"), write("unwanted")), say("One ", gate, "done."))
    tab.send("Write")
    card = tab.page.get_by_role("region", name="Approval needed")
    expect(card).to_contain_text('"wanted"')
    tab.page.reload()
    expect(card).to_contain_text('"wanted"')
    tab.is_accessible()
    assert mcp.keys == []
    other = new_tab(tab.page.url, beside=tab).visit("")
    other.button("Approve").click()
    expect(card).to_contain_text('"unwanted"')
    tab.button("Decline").click()
    for each in (tab, other):
        expect(each.answers).to_have_text(["One"])
    gate.open()
    tab.settles_on(["Write"], ["One done."])
    expect(tab.replies.locator("summary")).to_contain_text(["Done", "Declined"])
    assert mcp.keys == ["wanted"]


def test_location_goes_only_while_it_is_on_and_places_come_as_cards(deployment, new_tab, user, provider, mcp):
    mcp.tools, mcp.on["cafes"] = [tool("search_places")], places("Alba", "Cork")
    user.add_server(mcp)
    provider.will(say("Where?"), say(Call("lab__search_places", {"key": "cafes"})), say("Try Alba."))
    here = {"geolocation": {"latitude": 38.7123, "longitude": -9.1399}, "permissions": ["geolocation"]}
    tab = new_tab(deployment.url, **here).visit(key=user.key)
    tab.send("Coffee")
    tab.settles_on(["Coffee"], ["Where?"])
    tab.button("Share my location").click()
    expect(tab.button("Share my location")).to_have_attribute("aria-pressed", "true")
    tab.send("Near me")
    expect(tab.link("Alba Google Maps")).to_have_attribute("href", "https://maps.google.com/?cid=Alba")
    tab.settles_on(["Coffee", "Near me"], ["Where?", "Try Alba."])
    expect(tab.field("Places").get_by_role("link")).to_have_count(1)
    tab.button("Share my location").click()
    tab.send("Thanks")
    expect(tab.answers).to_have_count(3)
    assert ["38.71" in request.instructions for request in provider.requests] == [False, True, True, False]


def test_a_server_is_added_granted_reviewed_and_used_for_search(tab, user, mcp):
    tab.visit("/settings/tools").button("Add a server").click()
    tab.field("Name").fill("lab")
    tab.field("URL").fill(mcp.url)
    tab.field("Headers (optional)").fill("X-Key: a:b")
    tab.button("Add").click()
    expect(grant(tab, "lab__write", "Ask")).to_be_checked()
    assert mcp.headers["x-key"] == "a:b"
    tab.button("Allow all of lab").click()
    expect(grant(tab, "lab__write", "Allow")).to_be_checked()
    for name, choice in [("lab__read", "Deny"), ("fetch_page", "Ask"), ("fetch_page", "Allow")]:
        grant(tab, name, choice).click()
        expect(grant(tab, name, choice)).to_be_checked()
    assert user.ok("GET", "/api/agents/default")["grants"] == {"lab__*": "allow", "lab__read": "deny"}

    mcp.tools.append(tool("find", description="Finds pages"))
    tab.choose("Options for lab", "Refresh tools")
    expect(grant(tab, "lab__find", "Ask")).to_be_checked()
    tab.is_accessible()
    tab.button("Review them").click()
    expect(tab.dialog).to_contain_text("Finds pages")
    tab.button("Accept").click()
    expect(grant(tab, "lab__find", "Allow")).to_be_checked()

    tab.button("Set up web search").click()
    tab.field("An MCP tool").check()
    tab.field("Tool").select_option("lab__find")
    tab.button("Save").click()
    expect(grant(tab, "web_search", "Allow")).to_be_checked()


def test_a_server_is_authorized_by_oauth(tab, user, guarded):
    user.add_server(guarded)
    tab.visit("/settings/tools").button("Authorize lab").click()
    tab.button("Continue").click()
    tab.shows("lab is authorized.")
    expect(grant(tab, "lab__read", "Allow")).to_be_checked()
    assert tab.page.url == f"{tab.url}/settings/tools"
