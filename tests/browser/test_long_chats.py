"""Editing, regenerating, keeping and finding one's way in chats."""

import re

from playwright.sync_api import expect

from tests.knowledge.seeding import seeded_chat
from tests.support.provider import say


def test_editing_and_regenerating_ask_again_in_a_copy(tab, user, provider):
    provider.will(say("One"), say("Two"), say("Deux"), say("Zwei"))
    chat = user.chat()
    chat.send("First")
    chat.send("Second")
    tab.visit(f"/chats/{chat.id}").button("Edit message").nth(1).click()
    tab.field("Your message").fill("Second, translated")
    tab.dialog.get_by_role("button", name="Send").click()
    tab.settles_on(["First", "Second, translated"], ["One", "Deux"])
    tab.button("Regenerate").nth(1).click()
    tab.settles_on(["First", "Second, translated"], ["One", "Zwei"])
    assert provider.requests[-1].conversation == ["First", "One", "Second, translated"]
    assert chat.texts() == ["First", "One", "Second", "Two"]


def test_a_chat_is_pinned_shared_exported_and_archived(tab, user):
    chat = user.chat(title="Kept")
    chat.send("Remember this")
    user.chat(title="Newer")
    titles = tab.sidebar.get_by_role("listitem").get_by_role("link")
    tab.visit(f"/chats/{chat.id}").choose("Options for Kept", "Pin")
    expect(tab.sidebar.get_by_role("heading")).to_have_text(["Pinned", "Today"])
    expect(titles).to_have_text(["Kept", "Newer"])
    tab.choose("Chat options", "Share")
    tab.button("Create link").click()
    expect(tab.field("Link")).to_have_value(re.compile("/shared/."))
    tab.button("Close").click()
    with tab.page.expect_download() as download:
        tab.choose("Chat options", "Export as Markdown")
    assert "Remember this" in download.value.path().read_text()
    tab.choose("Chat options", "Archive")
    expect(titles).to_have_text(["Newer"])
    tab.visit("/settings/account").button("Unarchive: Kept").click()
    expect(titles).to_have_text(["Kept", "Newer"])


def test_a_link_opens_a_long_chat_at_its_message_near_the_summarys_edge(deployment, tab, user):
    chat = seeded_chat(deployment, user, [f"Message {number}." for number in range(1, 301)])

    async def summarize():
        record = await deployment.services.chats.get(user.id, chat.id)
        record.summarized_through = 22
        await deployment.services.store.commit(record)

    deployment.call(summarize())
    (sought,) = [message["id"] for message in chat.messages() if message["text"] == "Message 21."]
    tab.visit(f"/chats/{chat.id}?message={sought}")
    expect(tab.page.get_by_text("Message 21.")).to_be_in_viewport()
    expect(tab.page.locator(".summarized + article")).to_contain_text("Message 23.")
    tab.send("Back to the end")
    expect(tab.answers.last).to_have_text("ok")
    expect(tab.answers.last).to_be_in_viewport()
