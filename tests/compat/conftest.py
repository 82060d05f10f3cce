import openai
import pytest

MODELS = {"chat_completions": "fake", "responses": "gpt-5.4-mini"}


@pytest.fixture
def user(deployment):
    """With a provider for each protocol."""
    return deployment.add_user().connect().connect("openai")


@pytest.fixture
def client(user):
    with openai.OpenAI(base_url=f"{user.http.base_url}/v1", api_key=user.key, max_retries=0) as sdk:
        yield sdk


@pytest.fixture(params=MODELS)
def model(request):
    """One of each upstream protocol."""
    return MODELS[request.param]
