import pytest

from parley.knowledge.analysis import DELAY_SECONDS
from tests.support.loopback import eventually
from tests.support.provider import refuse

pytestmark = pytest.mark.only_on("local")


@pytest.fixture
def deployment(deploy, agent):
    return deploy(trusted_urls=[agent.origin])


def test_search_follows_a_reply_that_a_sync_has_rewritten(user, agent):
    chat = agent.chat_of(user)
    agent.answers(chat, "Fruit?", text="Plum")
    assert len(user.list("/api/search", q="plum")) == 1
    turn = {"message_id": chat.messages()[0]["id"], "status": "answered", "answer": "Pear"}
    agent.on["GET conversations"] = (200, {"messages": [turn]})
    user.ok("POST", f"{chat.path}/remote/sync")
    assert [len(user.list("/api/search", q=word)) for word in ("plum", "pear")] == [0, 1]


def test_a_remote_agents_failure_is_listed_and_not_analyzed(user, agent):
    agent.on["POST ask"] = (503,)
    run_id = agent.chat_of(user).send("Hi").run_id
    assert [(each["run_id"], each["analysis"]) for each in user.list("/api/failures")] == [(run_id, None)]


def test_a_remote_agent_is_never_sent_an_analysis(deployment, user, agent, provider, pass_time):
    provider.will(refuse(400))
    chat = user.chat()
    chat.send("Hi")
    user.ok("PATCH", chat.path, {"agent_id": user.ok("GET", agent.chat_of(user).path)["agent_id"]})
    pass_time(DELAY_SECONDS + 1)
    deployment.sweep()
    eventually(lambda: user.list("/api/failures")[0]["analysis"]["status"] != "queued")
    assert (user.list("/api/failures")[0]["analysis"]["status"], agent.requests) == ("skipped", [])
