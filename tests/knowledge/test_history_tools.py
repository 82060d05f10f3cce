import json

import pytest

from parley.tools.tool import Occasion
from tests.knowledge.seeding import seeded_chat
from tests.support.provider import Call, refuse, say

pytestmark = pytest.mark.only_on("local")
TOOLS = {"history_search", "history_read", "history_failures", "submit_lesson"}


def call(user, name, **arguments):
    user.provider.will(say(Call(name, arguments)), say("Done"))
    (outcome,) = user.chat().send("Look into teal").outcomes
    return json.loads(outcome) if outcome.startswith("{") else outcome


def test_they_are_off_until_granted_and_never_offered_where_others_read(deployment, user, provider):
    user.chat().send("Hi")
    user.grant({"history_*": "allow", "submit_lesson": "allow"}).chat().send("Hi")
    assert [TOOLS & request.tools.keys() for request in provider.requests] == [set(), TOOLS]
    agent = deployment.call(deployment.services.agents.get(user.id, "default"))
    for kind in ("room", "loop", "browser"):
        assert not TOOLS & set(deployment.services.toolbox.policy(agent, None, Occasion(kind, "web_chat", [])).built_in)


def test_an_agent_finds_a_failure_and_reads_what_happened(user, provider):
    provider.will(say("Checking.", Call("get_current_datetime", {"nonsense": 1})), refuse(401))
    chat = user.grant({"history_*": "allow"}).chat()
    run_id = chat.send("What time is it?").run_id
    listed = call(user, "history_failures")
    (failure,) = listed["failures"]
    assert (failure["run_id"], failure["error"]["code"]) == (run_id, "provider_key_rejected")
    assert (failure["failed_tools"], listed["coverage"]["complete"]) == (["get_current_datetime"], True)
    assert failure["link"] == f"/chats/{chat.id}?message={chat.messages()[0]['id']}"
    report = call(user, "history_read", id=run_id)["report"]
    for part in ("provider_key_rejected", "What time is it?", '{"nonsense":1}', "FAILED", "Replied: Checking."):
        assert part in report
    user.ok("DELETE", chat.path)
    assert user.list("/api/failures") == []


def test_an_agent_searches_and_reads_bounded_excerpts(deployment, user):
    texts = ["x" * 50_000] * 12
    texts[5] = f"{'y ' * 30_000}I like teal{' z' * 30_000}"
    chat = seeded_chat(deployment, user.grant({"history_*": "allow"}), texts, title="Colours")
    found = call(user, "history_search", query="TEAL")
    (hit,) = found["results"]
    assert (hit["chat_title"], "I like teal" in hit["excerpt"], len(hit["excerpt"]) < 250) == ("Colours", True, True)
    assert (hit["link"], found["coverage"]["complete"]) == (f"/chats/{chat.id}?message={hit['message_id']}", True)
    read = call(user, "history_read", id=hit["message_id"])
    assert (read["coverage"], len(read["messages"]), len(str(read)) < 16_000) == ("Messages 3 to 9 of 12.", 7, True)


def test_another_users_records_do_not_exist(deployment, user, provider):
    theirs = deployment.add_user().connect().chat()
    provider.will(refuse(401))
    run_id = theirs.send("Secret plum").run_id
    user.grant({"history_*": "allow"})
    assert (call(user, "history_search", query="plum")["results"], call(user, "history_failures")["failures"]) == (
        [],
        [],
    )
    for record in (run_id, theirs.messages()[0]["id"], "nonsense"):
        assert call(user, "history_read", id=record) == "tool_failed"
