import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from parley.rooms import limits
from tests.support.client import error_of, message_of
from tests.support.faults import FaultyTable
from tests.support.loopback import eventually
from tests.support.rooms import Room, channel, dm, signed_in

local = pytest.mark.only_on("local")


def test_a_pair_always_opens_the_same_dm(ana, ben, storm):
    def opens(pair):
        return pair[0].send("POST", "/api/rooms", {"kind": "dm", "member_ids": [pair[1].id]})

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(opens, [(ana, ben), (ben, ana)] * 2))
    assert sorted(answer.status_code for answer in answers) == [200, 200, 200, 201]
    assert len({answer.json()["id"] for answer in answers}) == 1
    assert [[room["name"] for room in user.list("/api/rooms")] for user in (ana, ben)] == [["Ben"], ["Ana"]]


@local
def test_a_dm_is_always_two_people(ana, ben, cy):
    room = dm(ana, ben)
    attempts = [
        ana.send("PUT", f"{room.path}/members/{cy.id}"),
        room.remove(ben),
        room.remove(ana),
        ana.send("POST", f"{room.path}/agents", {"agent_id": "default"}),
    ]
    assert {error_of(attempt) for attempt in attempts} == {(403, "forbidden")}
    for others in ([], [ana.id], [ben.id, cy.id]):
        assert ana.send("POST", "/api/rooms", {"kind": "dm", "member_ids": others}).status_code == 422
    assert [(each["name"], each["participant_type"]) for each in ben.list(f"{room.path}/members")] == [
        ("Ana", "user"),
        ("Ben", "user"),
    ]


def test_the_creator_manages_members_and_hands_over_on_leaving(deployment, ana, ben, cy, storm):
    room = channel(ana, ben)
    file_id = room.upload(b"planted bytes")
    room.say("planted words", file_ids=[file_id])
    assert ben.send("PUT", f"{room.path}/members/{cy.id}").status_code == 403
    assert [ana.send("PUT", f"{room.path}/members/{cy.id}").status_code for _ in range(2)] == [204, 204]
    assert room.by(cy).texts() == ["planted words"]
    assert room.by(ben).remove(cy).status_code == ben.send("PATCH", room.path, {"name": "Mine"}).status_code == 403
    room.remove(ana)
    renamed = ben.ok("PATCH", room.path, {"name": "Mine"})
    assert (renamed["name"], renamed["creator_id"], renamed["member_count"]) == ("Mine", ben.id, 2)
    room.by(cy).remove(cy)
    assert room.by(ben).member_names() == ["Ben"]
    room.by(ben).remove(ben)
    eventually(lambda: not deployment.holds("planted"))


@local
def test_to_an_outsider_every_route_of_a_room_is_absent(ana, ben, operator):
    room = channel(ana, ben)
    ids = {"room_id": room.id, "user_id": ana.id, "participant_id": room.add_agent()["id"]}
    ids["file_id"] = ids["upload_id"] = room.upload(b"plan")
    room.say("", file_ids=[ids["file_id"]])
    room.remove(ben)
    bodies = {
        "rename_room": {"name": "x"},
        "mark_room_read": {"seq": 1},
        "send_room_message": {"client_message_id": "x", "text": "x"},
        "add_room_agent": {"agent_id": "default"},
        "begin_room_upload": {"name": "x"},
    }
    paths = {path: each for path, each in ana.ok("GET", "/openapi.json")["paths"].items() if "{room_id}" in path}
    assert len(paths) >= 11
    for path, methods in paths.items():
        for method, operation in methods.items():
            for outsider in (ben, operator):
                answer = outsider.send(method.upper(), path.format_map(ids), bodies.get(operation["operationId"]))
                assert re.match("There is no room", message_of(answer)), (method, path)
    assert ben.list("/api/rooms") == []


@local
def test_rooms_are_listed_by_activity_with_previews_and_unread_counts(ana, ben, cy):
    quiet, team, pair = channel(ana, ben, name="Quiet"), channel(ana, ben), dm(ana, ben)
    pair.say("", file_ids=[pair.upload(b"x", "plan.txt")])
    team.say("one")
    team.say("two\n\n" + "long " * 100)

    def listed(user):
        return [(room["name"], room["unread"]) for room in user.list("/api/rooms", limit=1)]

    assert (listed(ben), listed(ana)) == (
        [("Team", 2), ("Ana", 1), ("Quiet", 0)],
        [("Team", 0), ("Ben", 0), ("Quiet", 0)],
    )
    long, files, none = (room["last_message"] for room in ben.list("/api/rooms"))
    assert (long["text"][:8], len(long["text"]) <= 100, long["sender_name"]) == ("two long", True, "Ana")
    assert (files["text"], none) == ("plan.txt", None)
    for room, seq in ((team, 1), (team, 0), (quiet, 99)):
        ben.ok("PUT", f"{room.path}/read", {"seq": seq})
    quiet.say("now")
    ana.ok("PUT", f"{team.path}/members/{cy.id}")
    assert (listed(ben), listed(cy)) == ([("Quiet", 1), ("Team", 1), ("Ana", 1)], [("Team", 0)])
    assert ben.send("GET", "/api/rooms", cursor="nonsense").status_code == 422


@local
def test_joining_and_a_dm_move_the_change_cursor(ana, ben):
    cursors = [ben.ok("GET", "/api/changes")["cursor"]]
    for act in (lambda: dm(ana, ben), lambda: dm(ana, ben).say("Hi"), lambda: channel(ana, ben)):
        act()
        cursors.append(ben.ok("GET", "/api/changes")["cursor"])
    assert len(set(cursors)) == 4


@local
def test_a_large_channel_fills_despite_a_crash_and_a_send_costs_no_more(deploy, pass_time):
    table = FaultyTable()
    deployment = deploy(wrap_table=table.wrap)
    ana, *others = (signed_in(deployment, f"P{number}") for number in range(27))
    table.fail_at(2, landed=False, fatal=False, then=lambda: None)
    large = channel(ana, *others)
    assert (table.faulted, len(large.member_names())) == (True, 24)
    large.remove(others[-1])
    pass_time(31)
    eventually(lambda: len(large.member_names()) > 24)
    assert (ana.ok("GET", large.path)["member_count"], others[-1].list("/api/rooms")) == (26, [])

    def cost(room):
        table.commits.clear()
        room.say("Hi", "same")
        (writes,) = [commit for commit in table.commits if any(room.id in write.key.partition for write in commit[:1])]
        return len(writes), round(sum(len(write.item.body) for write in writes) / 100)

    assert cost(large) == cost(channel(ana))


@local
def test_limits_name_themselves_and_leaving_makes_room(ana, ben, cy, monkeypatch):
    monkeypatch.setattr(limits, "MEMBERS_PER_CHANNEL", 2)
    monkeypatch.setattr(limits, "ROOMS_PER_USER", 1)
    room = channel(ana, ben)
    assert "2 members" in message_of(ana.send("PUT", f"{room.path}/members/{cy.id}"))
    body = {"kind": "channel", "name": "More", "member_ids": [ben.id]}
    assert "Ben is in 1 rooms" in message_of(cy.send("POST", "/api/rooms", body))
    assert cy.list("/api/rooms") == []
    room.by(ben).remove(ben)
    assert Room(cy, cy.ok("POST", "/api/rooms", body)["id"]).member_names() == ["Cy", "Ben"]


@local
def test_a_deleted_account_leaves_its_rooms(ana, ben):
    team, pair = channel(ana, ben), dm(ana, ben)
    team.add_agent()
    pair.say("Goodbye")
    ana.ok("DELETE", "/api/me", confirm=ana.id)
    eventually(lambda: ben.ok("GET", pair.path)["name"] == "Deleted user")
    assert pair.by(ben).messages()[0]["sender_name"] == "Deleted user"
    assert (ben.ok("GET", team.path)["creator_id"], ben.list(f"{team.path}/agents")) == (ben.id, [])
    assert (pair.by(ben).texts(), error_of(pair.by(ben).try_say("Wait"))) == (["Goodbye"], (409, "wrong_state"))
    assert pair.by(ben).remove(ben).status_code == 204
