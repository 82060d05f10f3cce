"""Check-ins during a turn, and suggestions after it."""

from playwright.sync_api import expect

from tests.support.loopback import eventually
from tests.support.provider import Call, Gate, refuse, say


def test_a_message_sent_during_a_turn_steers_it(tab, provider):
    gate = Gate()
    listing = Call("save_artifact", {"id": "trip", "title": "Trip", "type": "List"})
    provider.will(say("Planning", gate, listing), say("By train"))
    tab.send("Plan a trip")
    tab.shows("Planning")
    tab.composer.fill("No flights")
    tab.button("Send now").click()
    tab.shows("Sent during the reply")
    gate.open()
    expect(tab.button("Copy reply")).to_be_visible()
    expect(tab.page.get_by_role("article")).to_contain_text(["Plan a trip", "No flights", "By train"])
    expect(tab.questions).to_have_count(2)
    assert ["No flights" in str(request.messages) for request in provider.requests] == [False, True]


def test_a_check_in_that_comes_too_late_begins_the_next_turn(tab, user, provider):
    gate = Gate()
    provider.will(say("Done", gate), say("Noted"))
    chat = user.chat()

    def after_the_turn(route):
        gate.open()
        eventually(chat.is_free)
        route.continue_()

    tab.expects_failed_requests("409")
    tab.visit(f"/chats/{chat.id}").page.route("**/check-in", after_the_turn)
    tab.send("Go")
    tab.composer.fill("One more thing")
    tab.button("Send now").click()
    tab.settles_on(["Go", "One more thing"], ["Done", "Noted"])


def test_a_suggestion_comes_only_when_asked_for_and_a_providers_401_signs_nobody_out(tab, provider):
    provider.will(say("Lisbon"), refuse(401), say("What about Porto?"), say("Also good"), say("And Faro?"))
    tab.send("Where?")
    tab.settles_on(["Where?"], ["Lisbon"])
    assert len(provider.requests) == 1
    tab.expects_failed_requests("401")
    tab.button("Suggest a follow-up").click()
    expect(tab.replies.get_by_role("alert")).to_contain_text("key")
    tab.button("Suggest a follow-up").click()
    tab.button("What about Porto?").click()
    tab.field("Suggest after every reply").check()
    tab.is_accessible()
    tab.page.reload()
    tab.button("Send").click()
    expect(tab.button("And Faro?")).to_be_visible()
    tab.settles_on(["Where?", "What about Porto?"], ["Lisbon", "Also good"])
