import pytest


@pytest.fixture
def deployment(deploy, agent):
    return deploy(trusted_urls=[agent.origin])


@pytest.fixture
def chat(newcomer, agent):
    return agent.chat_of(newcomer)
