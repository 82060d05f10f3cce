"""Searching messages from the page."""

from playwright.sync_api import expect

from tests.knowledge.seeding import seeded_chat
from tests.support.provider import say


def test_a_result_is_marked_and_leads_to_its_message_and_back(deployment, tab, user, provider):
    seeded_chat(deployment, user, [f"Zurich {number}" for number in range(30)])
    provider.will(say("🎉 At the Café Zürich <img src=x>"))
    chat = user.chat()
    chat.send("Where?")
    results = tab.page.get_by_role("list", name="Results").get_by_role("link")
    tab.link("Search messages").click()
    expect(tab.field("Search messages")).to_be_focused()
    tab.page.keyboard.type("zurich")
    expect(results).to_have_count(20)
    results.last.scroll_into_view_if_needed()
    tab.shows("31 results in 32 messages")
    tab.page.keyboard.type(" cafe")
    expect(results).to_contain_text(["At the Café Zürich <img src=x>"])
    expect(results.locator("mark")).to_have_text(["Café", "Zürich"])
    tab.is_accessible()

    tab.page.keyboard.press("ArrowDown")
    tab.page.keyboard.press("Enter")
    expect(tab.page).to_have_url(f"{tab.url}/chats/{chat.id}?message={chat.messages()[1]['id']}")
    expect(tab.questions).to_have_text(["Where?"])
    tab.page.go_back()
    expect(tab.field("Search messages")).to_have_value("zurich cafe")
    tab.field("Search messages").fill("lisbon")
    tab.shows("No message matches")
