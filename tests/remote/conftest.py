import pytest

from tests.support.remote import ScriptedAgent


@pytest.fixture
def agent():
    with ScriptedAgent() as scripted:
        yield scripted


@pytest.fixture
def deployment(deploy, agent):
    return deploy(trusted_urls=[agent.origin])


@pytest.fixture
def chat(newcomer, agent):
    return agent.chat_of(newcomer)
