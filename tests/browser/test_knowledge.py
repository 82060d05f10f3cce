"""Knowledge > Improvements changes what later turns are given."""

from playwright.sync_api import expect

from parley.knowledge.analysis import DELAY_SECONDS
from tests.browser.tab import PHONE
from tests.support.loopback import eventually
from tests.support.provider import Call, refuse, say


def test_an_agent_cites_a_chat_and_its_lesson_is_reviewed(tab, user, provider):
    earlier = user.chat()
    earlier.send("No miles, please")
    message_id = earlier.messages()[0]["id"]
    tab.visit("/settings/knowledge")
    tab.field("Let the default agent look through my chats").check()
    tab.field("Let the default agent propose lessons").check()
    eventually(lambda: len(user.ok("GET", "/api/agents/default")["grants"]) == 4)

    link = f"/chats/{earlier.id}?message={message_id}"
    provider.will(
        say(Call("history_search", {"query": "miles"})),
        say(Call("submit_lesson", {"lesson": "Use <b>km</b>.", "evidence": [message_id]})),
        say(f"You [said so]({link})."),
    )
    tab.link("New chat").click()
    tab.send("What should you have learnt?")
    tab.link("said so").click()
    expect(tab.questions).to_have_text(["No miles, please"])

    tab.visit("/settings/knowledge")
    tab.shows("may have shaped this")
    expect(tab.link("Evidence")).to_have_attribute("href", link)
    tab.is_accessible()
    tab.button("Accept: Use <b>km</b>.").click()
    tab.shows("In use")
    tab.button("Edit: Use <b>km</b>.").click()
    tab.field("Lesson").fill("Use kilometres.")
    tab.button("Save").click()
    tab.shows("They take 15 of 4,000 characters")
    user.chat().send("How far?")
    assert "Use kilometres." in provider.requests[-1].instructions


def test_an_analysis_is_read_and_switched_off_on_a_phone(deployment, user, provider, new_tab, pass_time):
    provider.will(refuse(400))
    provider.will_for_asides(say("Finding: The request was too large.\nLesson: Take one chapter at a time."))
    user.chat().send("Translate my novel")
    pass_time(DELAY_SECONDS + 1)
    eventually(lambda: user.list("/api/lessons"))
    tab = new_tab(deployment.url, **PHONE).visit("/settings/knowledge", key=user.key)
    tab.shows("The request was too large.")
    tab.fits_its_screen()
    tab.button("Reject: Take one chapter at a time.").click()
    tab.shows("Rejected")
    tab.field("Analyze failed turns").uncheck()
    eventually(lambda: not user.ok("GET", "/api/improvements")["analyze_failures"])
