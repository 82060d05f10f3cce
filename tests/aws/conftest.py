import pytest


@pytest.fixture
def deployment(deploy):
    """Its sweeper and its timers wait to be called."""
    return deploy(sweeping=False)
