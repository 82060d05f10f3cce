import pytest

from tests.faults.household import neighbours


@pytest.fixture
def near():
    with neighbours() as services:
        yield services
