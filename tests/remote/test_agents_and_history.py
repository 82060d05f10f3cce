import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.client import Chat, error_of
from tests.support.loopback import eventually, free_port
from tests.support.provider import CUT, Gate, say
from tests.support.remote import CHECKLIST, call_back

local = pytest.mark.only_on("local")
EXAMPLE = Path(__file__).parents[2] / "examples/remote_agent/agent.py"


def test_an_agent_is_sent_its_secret_which_no_read_gives_back(newcomer, agent, trap, deployment):
    new = {"name": "kb", "kind": "remote", "url": agent.origin}
    assert error_of(newcomer.send("POST", "/api/agents", new | {"url": trap.origin})) == (422, "url_not_allowed")
    made = newcomer.ok("POST", "/api/agents", new)
    path, secret = f"/api/agents/{made['id']}", made["secret"]
    assert (secret in str(newcomer.list("/api/agents")), deployment.holds(secret), agent.requests) == (False, False, [])
    assert newcomer.ok("POST", f"{path}/check")["ok"]
    assert agent.requests[0]["headers"]["authorization"] == f"Bearer {secret}"
    agent.on["GET health"] = (401,)
    assert "401" in newcomer.ok("POST", f"{path}/check")["error"]["message"]
    assert error_of(newcomer.send("PATCH", "/api/agents/default", {"url": agent.origin})) == (422, "invalid_request")


@local
def test_a_shared_agent_answers_everyone_and_only_an_operator_changes_it(operator, newcomer, agent):
    new = {"name": "kb", "kind": "remote", "url": agent.origin, "secret": "s"}
    shared = [operator.ok("POST", "/api/operator/agents", new)["id"] for _ in range(2)]
    own = newcomer.ok("POST", "/api/agents", {"name": "Mine"})["id"]
    for limit in (1, 2, 3):
        assert [each["id"] for each in newcomer.list("/api/agents", limit=limit)] == ["default", own, *sorted(shared)]
    assert agent.answers(newcomer.chat(agent_id=shared[0]), "Question")["text"] == "Answer"
    assert agent.requests[-1]["user_id"] == newcomer.ok("GET", "/api/me")["id"]
    assert [newcomer.send(how, f"/api/agents/{shared[0]}", {}).status_code for how in ("PATCH", "DELETE")] == [403, 403]
    operator.ok("DELETE", f"/api/operator/agents/{shared[0]}")
    assert len(newcomer.list("/api/agents")) == 3


def test_a_sync_mends_the_copy_once_and_earlier_turns_come_by_cursor(chat, agent):
    agent.answers(chat, "One", text="Drft")
    _, lost = agent.next_ask(lambda: chat.send("Two"))
    assert chat.user.send("POST", f"{chat.path}/remote/sync").status_code == 409
    call_back(chat.user, lost, status="failed")
    ids = [message["id"] for message in chat.messages()]
    turns = [
        {"message_id": ids[0], "status": "answered", "text": "One", "answer": "Draft", "artifacts": [CHECKLIST, {}]},
        {"message_id": ids[2], "status": "answered", "text": "Two", "answer": "Late"},
        {"message_id": "elsewhere", "status": "answered", "text": "Three", "answer": "Third"},
        {"message_id": "busy", "status": "pending", "text": "Four"},
    ]
    archive = {"messages": [{"message_id": "old", "status": "answered", "text": "Zero", "answer": "Old"}, *turns[:3]]}
    agent.on["GET conversations"] = lambda got: (
        200,
        archive if "before=a%26b" in got["path"] else {"messages": turns, "before": "a&b"},
    )
    syncs = [chat.user.ok("POST", f"{chat.path}/remote/sync") for _ in range(2)]
    assert syncs == [{"changed": 3, "earlier_cursor": "a&b"}, {"changed": 0, "earlier_cursor": "a&b"}]
    assert (chat.texts(), chat.messages()[1]["artifacts"]) == (
        ["One", "Draft", "Two", "Late", "Three", "Third"],
        [CHECKLIST],
    )
    assert [turn["answer"] for turn in chat.user.ok("GET", f"{chat.path}/remote/earlier", cursor="a&b")["items"]] == [
        "Old"
    ]
    agent.on["GET conversations"] = (200, {"messages": [{}]})
    assert (error_of(chat.user.send("POST", f"{chat.path}/remote/sync")), len(chat.texts())) == (
        (502, "agent_unavailable"),
        6,
    )


@local
def test_an_import_or_a_fork_hands_over_its_history_and_a_deletion_is_told_until_it_is_heard(chat, agent, pass_time):
    user, agent_id = chat.user, chat.user.ok("GET", chat.path)["agent_id"]
    said = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    imported = Chat(user, user.ok("POST", "/api/chats/import", {"messages": said}, agent_id=agent_id)["items"][0]["id"])
    (handed,) = eventually(lambda: agent.got("PUT conversations"))
    assert [(turn["text"], turn["answer"]) for turn in handed["messages"]] == [("Hi", "Hello")]
    agent.answers(imported, "More")
    fork = Chat(
        user, user.ok("POST", f"{imported.path}/fork", {"before_message_id": imported.messages()[2]["id"]})["id"]
    )
    agent.answers(fork, "Otherwise")
    assert [len(got["messages"]) for got in agent.got("PUT conversations") if fork.id in got["path"]] == [1]
    agent.on["DELETE conversations"] = (503,)
    user.ok("DELETE", fork.path)
    eventually(lambda: agent.got("DELETE conversations"))
    agent.on["DELETE conversations"] = (204,)
    assert (
        eventually(lambda: pass_time(20) or agent.got("DELETE conversations")[1:])[0]["path"]
        == f"/conversations/{fork.id}"
    )


def test_the_example_agent_keeps_a_list(deploy):
    port = free_port()
    deployment = deploy(trusted_urls=[url := f"http://127.0.0.1:{port}"])
    user, environment = deployment.add_user(), os.environ | {"PARLEY_URL": deployment.url, "AGENT_SECRET": "s"}
    with subprocess.Popen([sys.executable, EXAMPLE, str(port)], env=environment, stdout=subprocess.DEVNULL) as running:
        try:
            agent_id = user.ok("POST", "/api/agents", {"name": "List", "kind": "remote", "url": url, "secret": "s"})[
                "id"
            ]
            eventually(lambda: user.ok("POST", f"/api/agents/{agent_id}/check")["ok"])
            chat = user.chat(agent_id=agent_id)

            def reply(number):
                return eventually(lambda: chat.messages()[number - 1 :])[0]

            chat.send_in_background("milk")
            user.ok("POST", f"{chat.path}/decisions", {"decision_id": reply(2)["decision"]["id"], "value": "oat milk"})
            place = {"message_id": reply(4)["id"], "artifact_id": "local/shopping"}
            ticked = {"items": [{"text": "oat milk", "checked": True}, {"text": "tea"}]}
            user.ok("POST", f"{chat.path}/artifact-state", place | {"revision": 1, "state": ticked})
            user.ok("POST", f"{chat.path}/artifact-actions", place | {"revision": 2, "action": "clear"})
            chat.send_in_background("eggs")
            assert [item["text"] for item in reply(6)["artifacts"][0]["state"]["items"]] == ["tea", "eggs"]
            assert user.ok("POST", f"{chat.path}/remote/sync")["changed"] == 0
        finally:
            running.kill()


@local
def test_a_bare_history_erases_nothing_and_a_synced_answer_cannot_be_retried(chat, agent):
    first = agent.answers(chat, "One", artifacts=[CHECKLIST], decision={"id": "a", "options": [{"value": "b"}]})
    agent.on["POST ask"] = (503,)
    run_id, ids = chat.send("Two").run_id, [message["id"] for message in chat.messages()]
    turns = [{"message_id": each, "status": "answered", "answer": "Answer"} for each in ids[::2]]
    agent.on["GET conversations"] = (200, {"messages": turns})
    assert (chat.user.ok("POST", f"{chat.path}/remote/sync")["changed"], chat.messages()[1]) == (1, first)
    assert error_of(chat.user.send("POST", f"/api/runs/{run_id}/retry")) == (409, "wrong_state")


@local
def test_a_history_that_was_handed_over_syncs_back_unchanged(user, provider, agent):
    provider.will(say("Half", CUT), say(gate := Gate(), "Whole"))
    chat = user.chat()
    chat.send("One")
    with chat.stream("Two") as stream:
        user.ok("POST", f"{chat.path}/updates", {"job": "a", "stage": "b", "text": "Update"})
        gate.open()
        stream.rest()
    user.ok("PATCH", chat.path, {"agent_id": user.ok("GET", agent.chat_of(user).path)["agent_id"]})
    agent.answers(chat, "Three")
    (handed,) = agent.got("PUT conversations")
    assert [(turn["text"], turn["answer"]) for turn in handed["messages"]] == [
        ("One", ""),
        ("Two", "Whole"),
        ("", "Update"),
    ]
    agent.on["GET conversations"] = (200, {"messages": handed["messages"]})
    assert user.ok("POST", f"{chat.path}/remote/sync")["changed"] == 0


@local
def test_a_link_shows_a_reply_as_it_was_before_a_sync_rewrote_it(chat, agent):
    agent.answers(chat, "One", text="First")
    tokens, turn = [], {"message_id": chat.messages()[0]["id"], "status": "answered"}
    for answer in ("Second", "Private"):
        tokens.append(chat.user.ok("POST", f"{chat.path}/shares")["token"])
        agent.on["GET conversations"] = (200, {"messages": [turn | {"answer": answer}]})
        chat.user.ok("POST", f"{chat.path}/remote/sync")
    shown = [[each["text"] for each in chat.user.list(f"/api/shared/{token}")] for token in tokens]
    assert (shown, chat.texts()) == ([["One", "First"], ["One", "Second"]], ["One", "Private"])


@pytest.mark.only_on("local")
def test_two_purges_of_one_chat_tell_its_agent_once(deployment, chat, agent):
    agent.answers(chat, "Hi")
    deleter = deployment.services.engine.deleter

    async def purge_twice():
        due = await deleter.hide(chat.user.id, chat.id)
        await asyncio.gather(deleter.purge(due), deleter.purge(due))

    deployment.call(purge_twice())
    assert len(eventually(lambda: agent.got("DELETE conversations"))) == 1
