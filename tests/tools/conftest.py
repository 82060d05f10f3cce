import pytest


@pytest.fixture
def deployment(deploy, mcp):
    return deploy(trusted_urls=[mcp.url])


@pytest.fixture
def asking(user, mcp):
    """A user with the server `lab`, whose writes ask for approval."""
    user.add_server(mcp)
    return user


@pytest.fixture
def lab(asking):
    """A user who has allowed all of its tools."""
    return asking.grant({"lab__*": "allow"})
