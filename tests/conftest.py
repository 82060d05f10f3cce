import gc
import os
from datetime import timedelta
from functools import partial

import pytest
import time_machine
from hypothesis import settings

from parley.core import clock
from tests.support.deployment import LocalDeployment
from tests.support.loopback import Trap
from tests.support.mcp import McpServer
from tests.support.process import ServerProcess
from tests.support.provider import ScriptedProvider
from tests.support.remote import ScriptedAgent

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")

# With moto and every test loaded, a full collection takes a second. By default there is one every few tests.
gc.set_threshold(50_000)

# No test may find a real credential, reach a real service, or report on itself.
for name in [name for name in os.environ if name.startswith(("PARLEY_", "AWS_")) or name.endswith("_API_KEY")]:
    del os.environ[name]
os.environ |= {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "NO_PROXY": "127.0.0.1",
}

BACKENDS = ("local", "aws")
_LOCAL_ONLY = (
    "tests/browser/",
    "test_a_disconnect_cancels_unless_the_client_says_otherwise",  # Lambda is not told when a client leaves.
)


def pytest_configure(config):
    config.addinivalue_line("markers", "only_on(backend): the test does not apply to the other backend")


def pytest_generate_tests(metafunc):
    """A test that deploys Parley runs on each backend. `-k local` or `-k aws` picks one."""
    if "backend_name" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("only_on")
        local_only = any(part in metafunc.definition.nodeid for part in _LOCAL_ONLY)
        metafunc.parametrize("backend_name", marker.args if marker else ["local"] if local_only else BACKENDS)


def pytest_collection_modifyitems(items):
    """A crash just before a write leaves what a crash just after the one before does, so slow moto is spared them."""

    def repeats_another(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        return given.get("backend_name") == "aws" and given.get("landed") is False

    items[:] = [item for item in items if not repeats_another(item)]


@pytest.fixture
def cloud():
    """An empty stack in moto."""
    from tests.support.aws.cloud import the_cloud

    with the_cloud().fresh() as account:
        yield account


@pytest.fixture
def provider():
    with ScriptedProvider() as scripted:
        yield scripted
    assert scripted.objections == [], "a real provider would have refused a request"


@pytest.fixture
def mcp():
    with McpServer() as server:
        yield server


@pytest.fixture
def agent():
    with ScriptedAgent() as scripted:
        yield scripted


@pytest.fixture
def trap():
    with Trap() as listener:
        yield listener
    assert listener.hits == [], "an address that should have been refused was contacted"


@pytest.fixture
def deploy(request, backend_name, tmp_path, provider):
    """Starts Parley with these settings. A second call starts another process on the same store."""
    started, launch = [], partial(LocalDeployment, tmp_path / "data")
    if backend_name == "aws":
        from tests.support.aws.deployment import AwsDeployment

        launch = partial(AwsDeployment, request.getfixturevalue("cloud"))

    def start(**options):
        urls = {f"{vendor}_url": provider.url for vendor in ("openai", "xai", "nvidia")}
        started.append(launch(provider, **{**urls, **options}))
        return started[-1]

    yield start
    for deployment in started:
        deployment.stop()


@pytest.fixture
def deployment(deploy):
    return deploy()


@pytest.fixture
def newcomer(deployment):
    """A user with no provider."""
    return deployment.add_user()


@pytest.fixture
def user(deployment):
    return deployment.add_user().connect()


@pytest.fixture
def operator(deployment):
    return deployment.add_user(operator=True)


@pytest.fixture
def process(tmp_path, provider):
    """The real `parley` command. It is not yet started."""
    server = ServerProcess(tmp_path, provider)
    yield server
    server.kill()


@pytest.fixture
def pass_time():
    """Moves the wall clock on, for every thread."""
    with time_machine.travel(clock.now()) as traveller:
        yield lambda seconds: traveller.shift(timedelta(seconds=seconds))


@pytest.fixture
def anyio_backend():
    return "asyncio"
