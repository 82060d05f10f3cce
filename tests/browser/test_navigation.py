"""The sidebar, the pickers, the keyboard and small screens."""

from playwright.sync_api import expect

from tests.browser.tab import PHONE
from tests.support.provider import say


def test_chats_are_listed_searched_renamed_and_deleted(tab, user):
    tab.shows("No chats yet")
    for title in ["Café in Lisbon", *(f"Filler {number}" for number in range(60))]:
        user.chat(title=title)
    tab.page.reload()
    titles = tab.sidebar.get_by_role("listitem").get_by_role("link")
    expect(titles.first).to_have_text("Filler 59")
    tab.page.keyboard.press("Control+k")
    expect(tab.field("Search chats")).to_be_focused()
    tab.page.keyboard.type("lisbon cafe")
    expect(titles).to_have_text(["Café in Lisbon"])
    for key in ("ArrowDown", "Tab", "Enter"):
        tab.page.keyboard.press(key)
    expect(tab.page.get_by_role("menuitem", name="Rename")).to_be_focused()
    tab.page.keyboard.press("Enter")
    expect(tab.field("Title")).to_be_focused()
    tab.page.keyboard.type("Lisbon cafes\n")
    expect(titles).to_have_text(["Lisbon cafes"])
    titles.click()
    tab.choose("Options for Lisbon cafes", "Delete")
    tab.is_accessible()
    tab.expects_failed_requests("404")
    tab.button("Delete").click()
    tab.shows("No title matches")
    expect(tab.page).to_have_url(f"{tab.url}/")
    assert len(user.list("/api/chats")) == 60


def test_each_chat_keeps_its_draft(tab, user):
    user.chat(title="Other")
    tab.composer.fill("For a new chat")
    tab.page.reload()
    tab.link("Other").click()
    expect(tab.composer).to_have_value("")
    tab.composer.fill("For the other")
    tab.page.reload()
    expect(tab.composer).to_have_value("For the other")
    tab.page.keyboard.press("Control+Shift+o")
    expect(tab.composer).to_have_value("For a new chat")


def test_the_picker_shows_prices_and_capabilities_and_chooses_the_model(tab, user, provider):
    models = ["small", {"id": "large", "input_price": 3, "output_price": 15, "context_length": 128_000}]
    user.ok("PUT", "/api/providers/openai_compatible", {"models": models})
    tab.page.reload()
    tab.button("Model: small").click()
    option = tab.page.get_by_role("option", name="large")
    for fact in ("$3.00 in · $15.00 out", "Tools", "128K context"):
        expect(option).to_contain_text(fact)
    tab.is_accessible()
    tab.page.keyboard.type("lar\n")
    tab.send("One")
    tab.settles_on(["One"], ["ok"])
    tab.button("Model: large").click()
    tab.page.get_by_role("option", name="Use the default").click()
    expect(tab.button("Model: small")).to_be_visible()
    tab.send("Two")
    tab.settles_on(["One", "Two"], ["ok", "ok"])
    assert [request["model"] for request in provider.requests] == ["large", "small"]


def test_a_list_that_fails_says_so_and_tries_again(tab):
    tab.expects_failed_requests("403|404")
    refusal = {"error": {"code": "forbidden", "message": "Not today."}}
    tab.page.route("**/api/chats", lambda route: route.fulfill(status=403, json=refusal), times=1)
    tab.visit("/chats/chat_gone")
    tab.shows("This chat does not exist")
    tab.shows("Not today.")
    tab.button("Try again").click()
    tab.shows("No chats yet")


def test_a_phone_has_a_drawer_and_nothing_spills_over(deployment, user, provider, new_tab):
    provider.will(
        say(f"{'wide' * 60}\n\n```\n{'code ' * 60}\n```\n\n|{'heading|' * 12}\n|{'-|' * 12}\n|{'cell|' * 12}")
    )
    phone = new_tab(deployment.url, color_scheme="dark", **PHONE).visit(key=user.key)
    phone.send("long" * 60)
    expect(phone.button("Copy reply")).to_be_visible()
    expect(phone.sidebar).to_have_count(0)
    phone.fits_its_screen()
    phone.is_accessible()
    phone.button("Show chats").tap()
    phone.choose("Account", "Light")
    expect(phone.page.locator("html")).to_have_css("color-scheme", "light")
    phone.is_accessible()
    phone.link("Settings").tap()
    expect(phone.sidebar).to_have_count(0)
    for section in phone.page.get_by_role("navigation", name="Settings").get_by_role("link").all():
        section.tap()
        expect(phone.field("Loading")).to_have_count(0)
        phone.fits_its_screen()


def test_the_page_can_be_installed(tab):
    session = tab.page.context.new_cdp_session(tab.page)
    manifest = session.send("Page.getAppManifest")
    assert (manifest["errors"], manifest["manifest"]["display"]) == ([], "kStandalone")
    assert [tab.page.request.get(icon["url"]).ok for icon in manifest["manifest"]["icons"]] == [True] * 3
