import json

import pytest

from tests.support.client import Chat, error_of
from tests.support.provider import Call, Gate, say
from tests.support.remote import CHECKLIST

local = pytest.mark.only_on("local")
TICKED = {"items": [{"text": "Milk", "checked": True}]}


def change(chat, message, route="state", revision=1, **fields):
    place = {"message_id": message["id"], "artifact_id": message["artifacts"][0]["id"], "revision": revision}
    return chat.user.send("POST", f"{chat.path}/artifact-{route}", place | fields)


def save(**fields):
    return Call(
        "save_artifact", {"id": "shop", "title": "Shop", "type": "Checklist", "items": [{"text": "Milk"}]} | fields
    )


@local
def test_only_envelopes_within_every_limit_are_kept(chat, agent):
    faults = [
        *({"id": name} for name in ("/a", "a/", "a//b", "a/../b", "é", "a b", "a" * 129, "a\n")),
        *({"kind": "other"}, {"version": 2}, {"presentation": "window"}, {"revision": "1"}, {"revision": -1}),
        *({"title": "x" * 201}, {"ref": "x" * 513}, {"ref": "javascript:alert(1)"}, {"schema": []}),
        *(
            {"schema": {"a": "x" * 33_000}},
            {"state": {"a": "x" * 66_000}},
            {"state": {"a": json.loads("[" * 20 + "]" * 20)}},
        ),
        *({"schema": {"html": "<b>"}}, {"schema": {"a": [{"onClick": "go()"}]}}, {"state": {"a": "<SCRIPT>"}}),
        *({"state": {"a": "<img src=x onerror=go()>"}}, {"state": {"a": '<a href="javascript:go()">'}}),
    ]
    plain = CHECKLIST | {"state": {"script": "Learn JavaScript: 1 < 2, and on = off"}}
    sent = [*(CHECKLIST | {"id": f"bad{n}"} | fault for n, fault in enumerate(faults)), 7, plain | {"extra": 1}]
    assert agent.answers(chat, "A list", text="", artifacts=sent)["artifacts"] == [plain]
    assert len(agent.answers(chat, "Many", artifacts=[CHECKLIST | {"id": f"a{n}"} for n in range(9)])["artifacts"]) == 8


def test_an_edit_goes_to_the_agent_first_and_a_stale_one_is_refused(chat, agent):
    message = agent.answers(chat, "A list", artifacts=[CHECKLIST])
    for status, expected in [(503, (502, "agent_unavailable")), (409, (409, "stale_revision"))]:
        agent.on["PUT artifact"] = (status,)
        assert (error_of(change(chat, message, state=TICKED)), chat.messages()[1]) == (expected, message)
    agent.on["PUT artifact"] = (204,)
    assert change(chat, message, state=TICKED).json() == CHECKLIST | {"revision": 2, "state": TICKED}
    assert (agent.requests[-1]["revision"], chat.messages()[1]["artifacts"][0]["state"]) == (1, TICKED)
    assert error_of(change(chat, message, state={})) == (409, "stale_revision")
    assert error_of(change(chat, message, revision=2, state={"a": "<script>"})) == (422, "invalid_request")


@local
def test_an_action_is_scoped_to_its_artifact_and_fails_closed(chat, agent):
    other = CHECKLIST | {"id": "other", "schema": {"actions": [{"name": "wipe"}]}}
    message = agent.answers(chat, "A list", artifacts=[CHECKLIST, other])
    assert [change(chat, message, "actions", action=name).status_code for name in ("wipe", "rm -rf")] == [404, 404]
    assert agent.got("POST artifact-action") == []
    agent.on["POST artifact-action"] = (200, {"state": {"note": "<script>"}})
    assert change(chat, message, "actions", action="sort").status_code == 409
    agent.on["POST artifact-action"] = (200, {"state": {"sorted": True}})
    assert change(chat, message, "actions", action="sort").json()["state"] == CHECKLIST["state"] | {"sorted": True}
    assert (agent.requests[-1]["ref"], chat.messages()[1]["artifacts"][1]) == (CHECKLIST["ref"], other)


def test_parleys_own_agent_makes_an_artifact_sees_the_edit_and_builds_on_it(user, provider):
    provider.will(say(save()), say("Here."), say(save(revision=1)), say(save(revision=2, items=[])), say("Emptied."))
    chat = user.chat()
    chat.send("A list")
    first = chat.messages()[1]
    assert change(chat, first, state=TICKED).status_code == 200
    assert chat.send("Empty it").outcomes[0] == "tool_failed"
    assert '"checked":true' in provider.requests[2].instructions
    (latest,) = chat.messages()[3]["artifacts"]
    assert (latest["revision"], latest["schema"], latest["state"]) == (3, {"type": "Checklist"}, {"items": []})
    assert error_of(change(chat, first, revision=2, state={})) == (409, "stale_revision")
    fork = user.ok("POST", f"{chat.path}/fork", {"before_message_id": chat.messages()[2]["id"]})
    Chat(user, fork["id"]).send("What is left?")
    assert '"checked":true' in provider.requests[-1].instructions


@local
def test_the_tool_refuses_what_a_remote_agent_could_not_send(user, provider):
    calls = [save(id="a/../b"), save(title="<script>"), save(type="Table"), *(save(id=f"a{n}") for n in range(9))]
    provider.will(say(*calls), say("Done"))
    chat = user.chat()
    assert (chat.send("Lists").outcomes.count("tool_failed"), len(chat.messages()[1]["artifacts"])) == (4, 8)


@local
def test_an_edit_made_while_the_model_answers_is_kept(user, provider):
    provider.will(say(save()), say("Here."), say(save(revision=1, items=[])), say("Emp", gate := Gate(), "tied."))
    chat = user.chat()
    chat.send("A list")
    with chat.stream("Empty it") as stream:
        stream.until("Emp")
        change(chat, chat.messages()[1], state=TICKED)
        gate.open()
        stream.rest()
    assert [artifact["state"] for message in chat.messages() for artifact in message["artifacts"]] == [TICKED]
    assert "left as you have it" in chat.texts()[-1]
