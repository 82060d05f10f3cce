import json

import pytest

from parley.core import clock
from parley.tools.location import Location
from tests.support.client import error_of
from tests.support.loopback import eventually
from tests.support.mcp import places, read, tool, write
from tests.support.provider import CUT, Call, say


def here(age=0, **fields):
    position = {"latitude": 38.7139, "longitude": -9.1394, "horizontal_accuracy_m": 20}
    return position | {"captured_at": clock.after(-age).isoformat()} | fields


def knows_location(request):
    return "-9.1394" in request.instructions


def test_a_location_reaches_one_turn_and_only_while_it_is_fresh(deployment, user, provider):
    chat = user.chat()
    provider.will(say("Hm", CUT))
    failed = chat.send("Fresh", location=here(14 * 60))
    user.events(user.ok("POST", f"/api/runs/{failed.run_id}/retry")["run_id"])
    chat.send("Next turn")
    chat.send("Stale", location=here(16 * 60))
    chat.send("From the future", location=here(-3600))
    user.events(chat.send_in_background("Background", location=here()))
    assert [knows_location(request) for request in provider.requests] == [True, False, False, False, False, True]
    assert not deployment.holds("-9.139")


@pytest.mark.parametrize(
    "fault",
    [{"latitude": 91}, {"longitude": -181}, {"horizontal_accuracy_m": -1}, {"captured_at": "2027-01-02T10:00:00"}],
)
def test_an_impossible_location_is_refused(user, fault):
    chat = user.chat()
    assert (error_of(chat.try_send("Hi", location=here(**fault))), chat.texts()) == ((422, "invalid_request"), [])


def test_a_location_passed_to_a_tool_reaches_the_tool_and_no_record(deployment, asking, provider, mcp, pass_time):
    provider.will(say(Call("lab__read", {"key": "near 38.71,-9.139", "at": {"lng": -9.1394}}), write("-9.1394")))
    asked = asking.chat().send("Go", location=here())
    assert asked.of("tool_call_started")[0]["arguments"] == {
        "key": "near [location],[location]",
        "at": {"lng": "[location]"},
    }
    assert not deployment.holds("-9.139")
    pass_time(16 * 60)
    asking.decide(asked, True)
    assert provider.requests[1].results == ["value of near 38.71,-9.139", "value of -9.1394"]
    assert (knows_location(provider.requests[1]), deployment.holds("-9.139")) == (False, False)


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("q=38.7139%2C-9.1394&lat38.7139", "q=[location]%2C[location]&lat[location]"),
        ({"lat": 38.7, "lng": -9.1}, {"lat": "[location]", "lng": "[location]"}),
        ({"amount": 38.7, "total": "138.7139"}, {"amount": 38.7, "total": "138.7139"}),
    ],
)
def test_coordinates_are_hidden_however_they_are_written_and_a_price_is_not(value, shown):
    assert Location(**here()).hidden_in(value) == shown


def test_a_location_is_kept_out_of_schedules_and_childrens_tasks(deployment, user, provider):
    weather = "The weather at 38.7139, -9.1394"
    scheduling = Call("create_schedule", {"instruction": weather, "interval_seconds": 3600})
    provider.will(say(scheduling, Call("delegate_agent_task", {"task_prompt": weather})))
    events = user.grant({"delegate_agent_task": "allow"}).chat().send("Go", location=here())
    assert (events.outcomes[0], len(events.of("subagent_started")), deployment.holds("-9.139")) == (
        "tool_failed",
        1,
        False,
    )


def find(key):
    return Call("lab__search_places", {"key": key})


@pytest.fixture
def maps(user, mcp):
    mcp.tools = [tool("search_places"), tool("read")]
    user.add_server(mcp)
    return user


def titles(events):
    return [card["title"] for card in events.of("message_completed")[0]["place_cards"]]


def test_cards_follow_the_answer_are_live_only_and_are_never_stored(deployment, maps, provider, mcp, pass_time):
    mcp.on |= {"planted-cafes": places("Alba", "Planted", "Cork"), "bars": places("Cork", "Duna")}
    provider.will(
        say(find("planted-cafes"), find("bars"), read("planted-route")), say("Try cork, then Alba. Not Dunas.")
    )
    events = maps.chat().send("Where to?")
    assert titles(events) == ["Cork", "Alba"]
    assert events.of("message_completed")[0]["place_cards"][0] == {
        "provider": "google_maps",
        "label": "Google Maps",
        "place_id": "id-Cork",
        "title": "Cork",
        "attribution": "Cork - Google Maps",
        "url": "https://maps.google.com/?cid=Cork",
    }
    assert "Alba: https://maps.google.com/?cid=Alba" in provider.requests[1].results[0]
    assert not any(deployment.holds(word) for word in ("Planted", "planted", "maps.google.com"))
    assert (titles(maps.events(events.run_id)), titles(maps.events(events.run_id, after=events[0].id))) == (
        [],
        ["Cork", "Alba"],
    )
    pass_time(61)
    assert titles(maps.events(events.run_id, after=events[0].id)) == []
    eventually(lambda: deployment.sweep() or not deployment.holds("transient/"))


def test_an_answer_that_names_no_place_gets_six_from_the_last_search(maps, provider, mcp):
    names = [f"Place{n}" for n in range(9)]
    mcp.on |= {"first": places("Early"), "last": places(*names)}
    provider.will(say(find("first")), say(find("last")), say("Here are some."))
    assert titles(maps.chat().send("Where to?")) == names[:6]


def test_only_plain_https_links_to_google_maps_become_cards(maps, provider, mcp):
    bad = [
        *("http://maps.google.com/", "https://me:pw@maps.google.com/", "https://maps.google.com.evil.example/"),
        *(
            "https://maps.google.com@evil.example/",
            "https://www.google.com/url?q=",
            "https://www.google.com/maps/../url?q=",
        ),
        "javascript:alert(1)//",
    ]
    found = [places(f"Bad{n}", url=url)["result"]["structuredContent"]["places"][0] for n, url in enumerate(bad)]
    found += [
        *places("Good", url="https://www.google.com/maps/place/")["result"]["structuredContent"]["places"],
        {"id": 5},
    ]
    mcp.on["all"] = {"result": {"content": [{"type": "text", "text": json.dumps({"places": found})}]}}
    provider.will(say(find("all")), say("Here."))
    assert titles(maps.chat().send("Where to?")) == ["Good"]
