import pytest

from tests.support.rooms import signed_in


@pytest.fixture
def ana(deployment):
    return signed_in(deployment, "Ana")


@pytest.fixture
def ben(deployment):
    return signed_in(deployment, "Ben")


@pytest.fixture
def cy(deployment):
    return signed_in(deployment, "Cy")


@pytest.fixture
def storm(request, backend_name):
    """On AWS, the table now meets conflicts, throttles and lost replies."""
    if backend_name == "aws":
        request.getfixturevalue("cloud").weather.storm(request.node.name)
