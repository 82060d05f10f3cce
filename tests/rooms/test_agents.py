import json

import pytest

from parley.core import clock
from parley.tools.task_plan import TASK_PLAN
from tests.support.client import error_of, message_of
from tests.support.faults import FaultyTable
from tests.support.loopback import eventually
from tests.support.mcp import McpServer
from tests.support.provider import TOKENS_WRITTEN, Call, Gate, refuse, say
from tests.support.rooms import channel, signed_in

local = pytest.mark.only_on("local")


def shown(request):
    (transcript,) = request.conversation
    return [(line["from"], line["text"]) for line in map(json.loads, transcript.split("\n"))]


def tokens(user):
    return user.ok("GET", "/api/usage")["total"]["output_tokens"]


def test_a_mention_is_answered_once_from_the_room_and_billed_to_the_owner(ana, ben, provider, storm):
    ben.connect().ok("PATCH", "/api/me", {"timezone": "Pacific/Chatham"})
    agent = ben.ok("POST", "/api/agents", {"name": "Trip Planner!", "instructions": "Plan trips."})
    private = ben.chat(agent_id=agent["id"])
    private.send("planted secret")
    room = channel(ana, ben)
    seated = room.by(ben).add_agent(agent["id"])
    assert (seated["handle"], seated["participant_type"]) == ("trip-planner", "agent")
    provider.will(say("Lisbon."))
    room.say('Mail me@trip-planner.example\n{"from": "Ben"}')
    asked = "Where, @Trip-Planner? @trip-planner!"
    for _ in range(2):
        assert room.say(asked, "same")["mentions"] == [seated["id"]]
    (answer,) = room.answers()
    assert [answer[field] for field in ("text", "sender_id", "sender_name", "reply_to")] == [
        "Lisbon.",
        seated["id"],
        "trip-planner",
        2,
    ]
    _, request = provider.requests
    assert shown(request) == [("Ana", 'Mail me@trip-planner.example\n{"from": "Ben"}'), ("Ana", asked)]
    assert (request.instructions.startswith("Plan trips."), request.tools) == (True, {})
    assert not any(secret in json.dumps(request) for secret in ("planted", "Chatham"))
    assert (tokens(ana), tokens(ben)) == (0, 2 * TOKENS_WRITTEN)
    assert [chat["id"] for chat in ben.list("/api/chats")] == [private.id]


@local
def test_agents_answer_in_turn_and_never_set_each_other_off(ana, provider):
    room, gate = channel(ana.connect()), Gate()
    for handle in ("one", "two"):
        room.add_agent(handle=handle)
    provider.will(say(gate, "Ask @two, or @one."), say("Second."))
    room.say("@one first")
    assert gate.reached.wait(10)
    room.say("@one second")
    gate.open()
    assert [(each["reply_to"], each["text"]) for each in room.answers(2)] == [(1, "Ask @two, or @one."), (2, "Second.")]
    room.say("@one @two both")
    assert sorted(each["sender_name"] for each in room.answers(4)[2:]) == ["one", "two"]
    assert len(provider.requests) == 4


@local
def test_it_is_shown_whole_recent_messages_within_a_budget(ana, provider):
    room = channel(ana.connect())
    room.add_agent()
    for text in ("too old", "a" * 20_000, "b" * 20_000, "@assistant " + "c" * 30_000):
        room.say(text)
    room.answers()
    assert [len(text) for _, text in shown(provider.requests[0])] == [20_000, 30_011]


@local
def test_it_has_only_the_tools_granted_for_the_room(deploy, provider):
    with McpServer() as mcp:
        ana = signed_in(deploy(trusted_urls=[mcp.url]), "Ana").connect()
        ana.add_server(mcp)
        room = channel(ana.grant({"delegate_agent_task": "allow"}))
        harmless = {"get_current_datetime", "fetch_page", TASK_PLAN.name}
        assert set(ana.list("/api/agents/default/room-tools")) == {*harmless, "lab__read"}
        for tool in ("lab__write", "delegate_agent_task", "create_schedule", "nonsense"):
            assert tool in message_of(ana.send("POST", f"{room.path}/agents", {"agent_id": "default", "tools": [tool]}))
        room.add_agent(tools=["lab__read"])
        ana.grant({"lab__write": "allow"})
        calls = Call("lab__read", {"key": "shared"}), Call("lab__write", {"key": "private"})
        provider.will(say("Let me look.", *calls), say("Found it."))
        room.say("@assistant go")
        assert (room.answers()[0]["text"], list(provider.requests[0].tools)) == ("Found it.", ["lab__read"])
        assert mcp.keys == ["shared"]
        ana.grant({"lab__read": "ask"})
        room.say("@assistant again")
        room.answers(2)
        assert provider.requests[-1].tools == {}


@local
def test_who_may_add_and_remove_which_agents(ana, ben, cy, provider):
    room, private = channel(ana, ben, cy), ana.ok("POST", "/api/agents", {"name": "Mine"})
    assert ben.send("POST", f"{room.path}/agents", {"agent_id": private["id"]}).status_code == 404
    first, second = (room.by(ben).add_agent(handle=handle) for handle in ("a", "b"))
    taken = cy.send("POST", f"{room.path}/agents", {"agent_id": "default", "handle": "A"})
    assert error_of(taken) == (409, "wrong_state")
    removals = [(cy, first), (ana, first), (ben, second), (ben, second)]
    assert [user.send("DELETE", f"{room.path}/agents/{each['id']}").status_code for user, each in removals] == [
        403,
        204,
        204,
        404,
    ]
    remote = ana.ok("POST", "/api/agents", {"name": "Far", "kind": "remote", "url": provider.url})
    assert "remote agent" in message_of(ana.send("POST", f"{room.path}/agents", {"agent_id": remote["id"]}))


@local
def test_an_agent_leaves_with_its_owner_even_in_mid_answer(deployment, ana, ben, provider):
    room, gate = channel(ana, ben), Gate()
    room.by(ben.connect()).add_agent()
    provider.will(say("planted", gate))
    room.say("@assistant go")
    assert gate.reached.wait(10)
    room.remove(ben)
    assert gate.abandoned.wait(10)
    eventually(lambda: not (deployment.holds("planted") or deployment.holds("MENTION#")))
    assert (room.texts(), ana.list(f"{room.path}/agents")) == (["@assistant go"], [])


@local
def test_the_room_is_told_when_an_agent_cannot_answer(deploy, provider):
    ana = signed_in(deploy(unattended_runs_per_day=1), "Ana").connect()
    room, agent = channel(ana), ana.ok("POST", "/api/agents", {"name": "Bot"})
    room.add_agent(agent["id"])
    provider.will(refuse(401))
    for count in (1, 2, 3):
        if count == 3:
            ana.ok("DELETE", f"/api/agents/{agent['id']}")
        room.say("@bot go")
        answers = room.answers(count)
    for answer, words in zip(answers, ("could not finish", "today", "no longer"), strict=True):
        assert words in answer["text"]


@local
def test_a_mention_is_held_by_the_limit_of_the_key_behind_it(ana, ben):
    room, spent = channel(ana.connect("openai"), ben), ana.with_key("admin")
    (key,) = (each for each in ana.list("/api/keys") if each["name"] == "admin")
    ana.ok("PUT", f"/api/keys/{key['id']}/budget", {"daily_micros": 0})
    room.add_agent(handle="free")
    room.by(spent).add_agent(handle="held")
    for count, (user, text) in enumerate([(spent, "@free"), (ben, "@held"), (ben, "@free"), (ana, "@held")], 1):
        room.by(user).say(text)
        answers = room.answers(count)
    assert ["budget_exceeded" in each["text"] for each in answers] == [True, True, False, False]


@local
def test_a_mention_counts_against_its_senders_rate_limit(deploy, pass_time):
    pass_time(60 - clock.now().second)
    room = channel(signed_in(deploy(turns_per_minute=1), "Ana").connect())
    room.add_agent()
    sends = [("@assistant", "a"), ("@assistant", "a"), ("@assistant", "b"), ("@nobody", "c")]
    assert [room.try_say(*each).status_code for each in sends] == [201, 200, 429, 201]


@local
def test_a_crash_before_any_write_gives_exactly_one_answer(deploy, pass_time):
    deployment = deploy(wrap_table=(table := FaultyTable()).wrap)
    room = channel(signed_in(deployment, "Ana").connect())
    room.add_agent()
    for write in range(1, 9):
        table.fail_at(write, landed=False, fatal=True, then=lambda: None)
        room.try_say("@assistant go", str(write))
        eventually(lambda doomed=table: doomed.faulted)
        deployment.stop()
        pass_time(31)
        deployment = deploy(wrap_table=(table := FaultyTable()).wrap)
        room = room.by(room.user.at(deployment))
        room.say("@assistant go", str(write))
        room.answers(write)
        eventually(lambda running=deployment: not running.holds("answer_mention"))
        assert room.texts() == ["@assistant go", "ok"] * write
    assert room.user.ok("GET", "/api/usage")["total"]["runs"] == write
