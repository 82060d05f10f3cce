"""Registering a remote agent, and chatting with one."""

from threading import Event

import pytest
from playwright.sync_api import expect

from tests.support.remote import call_back


@pytest.fixture
def deployment(deploy, agent):
    return deploy(trusted_urls=[agent.origin])


def turn(message_id, text, answer):
    return {"message_id": message_id, "status": "answered", "text": text, "answer": answer}


def test_an_operator_shares_an_agent_that_a_user_with_no_provider_can_ask(
    deployment, operator, newcomer, agent, new_tab
):
    settings = new_tab(deployment.url).visit("/settings/agents", key=operator.key)
    settings.button("Add a remote agent").click()
    settings.field("Name").fill("Docs")
    settings.field("URL").fill(agent.origin)
    settings.field("Share it with every user").check()
    settings.button("Save").click()
    secret = settings.dialog.locator("pre").text_content()
    settings.button("Done").click()
    settings.button("Edit Docs").click()
    settings.field("Name").fill("Manual")
    settings.button("Save").click()
    settings.button("Check Manual").click()
    settings.shows("It is up")
    assert agent.got("GET health")[0]["headers"]["authorization"] == f"Bearer {secret}"
    agent.on["GET health"] = (401,)
    settings.button("Check Manual").click()
    expect(settings.page.get_by_role("alert")).to_contain_text("401")
    settings.is_accessible()

    tab = new_tab(deployment.url).visit(key=newcomer.key)
    tab.choose("Agent:", "Manual")
    expect(tab.page.get_by_role("button", name="Model")).to_have_count(0)
    agent.on["POST ask"] = (503,)
    tab.send("Hello")
    tab.shows("Not answered · Retry")
    accept = Event()
    agent.on["POST ask"] = lambda _: accept.wait(4) and (202,)
    tab.button("Retry").click()
    expect(tab.replies).to_have_text(["Sending"])
    accept.set()
    expect(tab.replies).to_have_text(["Thinking"])
    tab.page.reload()
    expect(tab.replies).to_have_text(["Thinking"])
    assert call_back(newcomer, agent.got("POST ask")[-1], text="Hello back") == 200
    tab.settles_on(["Hello"], ["Hello back"])


def test_a_chat_shows_before_its_sync_and_then_offers_the_archive(tab, user, agent):
    chat = agent.chat_of(user)
    agent.answers(chat, "Stored", text="Copy")
    awake = Event()
    pages = {
        "": {"messages": [turn("elsewhere", "Asked elsewhere", "Missed")], "before": "2"},
        "2": {"messages": [turn("b", "Second", "Old")], "before": "1"},
        "1": {"messages": [turn("a", "First", "Oldest")]},
    }
    agent.on["GET conversations"] = lambda asked: awake.wait(20) and (200, pages[asked["path"].partition("=")[2]])
    tab.visit(f"/chats/{chat.id}").settles_on(["Stored"], ["Copy"])
    awake.set()
    tab.shows("Earlier messages were summarized")
    tab.button("Show earlier messages").click()
    tab.shows("Second")
    tab.button("Show earlier messages").click()
    tab.settles_on(["First", "Second", "Stored", "Asked elsewhere"], ["Oldest", "Old", "Copy", "Missed"])
    expect(tab.button("Show earlier messages")).to_have_count(0)


def test_a_decision_is_offered_until_it_is_picked(tab, user, agent):
    chat = agent.chat_of(user)
    options = [{"value": "train", "label": "By train"}, {"value": "bus"}]
    agent.answers(chat, "Book it", text="How?", decision={"id": "how", "question": "Which way?", "options": options})
    offered = tab.visit(f"/chats/{chat.id}").page.get_by_role("group", name="Which way?").get_by_role("button")
    expect(offered).to_have_text(["By train", "bus"])
    tab.is_accessible()
    tab.button("By train").click()
    tab.shows("Thinking")
    tab.shows("Chose: By train")
    expect(offered).to_have_count(0)
    asked = agent.got("POST ask")[-1]
    assert (asked["text"], asked["decision"]["value"]) == ("Book it", "train")
    call_back(user, asked, text="Booked")
    tab.settles_on(["Book it", "Book it"], ["How?", "Booked"])
    expect(offered).to_have_count(0)
