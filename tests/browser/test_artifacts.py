"""Lists, forms and tables in replies, and the user's edits to them."""

import pytest
from playwright.sync_api import expect

from tests.browser.tab import PHONE
from tests.support.provider import Call, say
from tests.support.remote import CHECKLIST

SAVE = "**/artifact-state"


@pytest.fixture
def deployment(deploy, agent):
    return deploy(trusted_urls=[agent.origin])


def items(*texts, checked=()):
    return [{"text": text, "checked": text in checked} for text in texts]


def made(provider, chat, *artifacts):
    calls = [Call("save_artifact", {"id": each["title"].lower(), **each}) for each in artifacts]
    provider.will(say(*calls), say("Here"))
    chat.send("Make it")
    return chat


def groceries(provider, user):
    return made(provider, user.chat(), {"title": "Groceries", "type": "Checklist", "items": items("Milk", "Eggs")})


def saved(tab, chat):
    expect(tab.page.get_by_text("Saving")).to_have_count(0)
    return [artifact["state"] for message in chat.messages() for artifact in message["artifacts"]]


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def test_quick_edits_to_a_checklist_are_queued_and_survive_a_reload(tab, user, provider):
    chat, held = groceries(provider, user), []
    tab.visit(f"/chats/{chat.id}").page.route(SAVE, lambda route: held.append(route), times=1)
    tab.field("Milk").check()
    enter(tab.field("Add an item"), "Tea")
    enter(tab.field("Item 2"), "Six eggs")
    tab.button("Move Tea up").focus()
    for _ in range(3):
        tab.page.keyboard.press("Enter")
    expect(tab.button("Move Tea up")).to_be_focused()
    tab.field("Item 1").fill("Green tea")
    held[0].continue_()
    assert saved(tab, chat) == [{"items": items("Tea", "Milk", "Six eggs", checked=["Milk"])}]
    tab.is_accessible()
    tab.field("Item 1").press("Enter")
    assert saved(tab, chat)[0]["items"][0]["text"] == "Green tea"
    tab.page.reload()
    expect(tab.field("Milk")).to_be_checked()

    made(provider, chat, {"title": "Groceries", "type": "Checklist", "revision": 4, "items": items("Jam")})
    tab.page.reload()
    expect(tab.field("Jam")).to_be_enabled()
    expect(tab.field("Milk")).to_be_disabled()


def test_an_edit_joins_one_made_elsewhere_and_a_lost_answer_doubles_nothing(tab, user, provider):
    chat = groceries(provider, user)
    tab.expects_failed_requests("409|ERR_FAILED")

    def overtaken_by(*texts):
        def overtake(route):
            user.ok(
                "POST",
                f"{chat.path}/artifact-state",
                route.request.post_data_json | {"state": {"items": items(*texts)}},
            )
            route.continue_()

        tab.page.route(SAVE, overtake, times=1)

    tab.visit(f"/chats/{chat.id}")
    overtaken_by("Tea", "Eggs", "Milk")
    tab.field("Milk").check()
    assert saved(tab, chat) == [{"items": items("Tea", "Eggs", "Milk", checked=["Milk"])}]
    overtaken_by("Tea")
    tab.button("Remove Eggs").click()
    tab.shows("was changed elsewhere")

    tab.page.route(SAVE, lambda route: route.fetch() and route.abort(), times=1)
    enter(tab.field("Add an item"), "Jam")
    tab.button("Try again").click()
    assert saved(tab, chat) == [{"items": items("Tea", "Jam")}]


def test_every_other_type_is_edited_on_a_phone(deployment, user, provider, new_tab):
    fields = [
        {"name": "guests", "label": "Guests", "type": "number"},
        {"name": "room", "type": "select", "options": ["Single", "Double"]},
        {"name": "breakfast", "type": "boolean"},
    ]
    chat = made(
        provider,
        user.chat(),
        {"title": "Ideas", "type": "List", "items": [{"text": "long" * 40}, {"text": "Swim"}]},
        {"title": "Bags", "type": "GroupedChecklist", "groups": [{"title": "Cabin", "items": items("Book")}]},
        {"title": "Hotel", "type": "Form", "fields": fields},
        {"title": "Costs", "type": "Table", "columns": [{"key": "what"}, {"key": "eur"}], "rows": [{"eur": 90}]},
    )
    phone = new_tab(deployment.url, **PHONE).visit(f"/chats/{chat.id}", key=user.key)
    phone.button("Move Swim up").tap()
    phone.fits_its_screen()
    phone.button(f"Remove {'long' * 40}").tap()
    phone.field("Book").tap()
    enter(phone.field("Add a group"), "Hold")
    enter(phone.field("Hold").get_by_label("Add an item"), "Boots")
    phone.button("Move Hold up").tap()
    phone.field("Guests").fill("2")
    phone.field("breakfast").tap()
    phone.field("room").select_option("Double")
    phone.button("Add a row").tap()
    phone.field("what, row 2").fill("Tram")
    enter(phone.field("eur, row 2"), "3.5")
    phone.button("Move row 1 down").tap()
    phone.is_accessible()
    groups = [{"title": "Hold", "items": items("Boots")}, {"title": "Cabin", "items": items("Book", checked=["Book"])}]
    assert saved(phone, chat) == [
        {"items": [{"text": "Swim"}]},
        {"groups": groups},
        {"values": {"guests": 2, "breakfast": True, "room": "Double"}},
        {"rows": [{"what": "Tram", "eur": 3.5}, {"eur": 90}]},
    ]


def test_a_remote_agent_acts_or_refuses_and_what_is_unknown_is_inert(tab, user, agent):
    chat = agent.chat_of(user)
    unknown = CHECKLIST | {"id": "map", "title": "Map", "schema": {"type": "Map"}, "state": {"pin": "<b>Here</b>"}}
    malformed = CHECKLIST | {"id": "odd", "title": "Odd", "state": {"items": [None, {"text": {}}]}}
    agent.answers(chat, "Show me", artifacts=[CHECKLIST, unknown, malformed])
    agent.on["POST artifact-action"] = (200, {"state": {"items": items("Apples", "Milk")}})
    tab.visit(f"/chats/{chat.id}").button("Sort").click()
    expect(tab.field("Item 1")).to_have_value("Apples")
    expect(tab.field("Map").locator("pre")).to_contain_text('"pin": "<b>Here</b>"')
    expect(tab.field("Odd").locator("pre")).to_contain_text("null")

    agent.on["PUT artifact"] = (500,)
    tab.expects_failed_requests("50[23]")
    tab.field("Milk").check()
    tab.shows("Not saved")
    tab.button("Discard").click()
    expect(tab.field("Milk")).not_to_be_checked()
