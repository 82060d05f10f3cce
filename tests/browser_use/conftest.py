from contextlib import ExitStack

import pytest

from tests.support.sites import Site, Utility, chromium_program, running_chromium


@pytest.fixture(scope="session")
def cdp_url():
    with running_chromium() as url:
        yield url


@pytest.fixture
def sites():
    with ExitStack() as stack:
        yield [stack.enter_context(each) for each in (Site(), Site(), Utility())]


@pytest.fixture
def site(sites):
    return sites[0]


@pytest.fixture
def elsewhere(sites):
    """Another site that the address guard allows."""
    return sites[1]


@pytest.fixture
def utility(sites):
    return sites[2]


@pytest.fixture
def deployment(request, deploy, sites):
    """A test that asks for `own_chromium` has Parley start one. The others share one over CDP, which is cheaper."""
    browser = chromium_program() if "own_chromium" in request.fixturenames else request.getfixturevalue("cdp_url")
    return deploy(trusted_urls=[each.origin for each in sites], browser=browser, browser_sandbox=False)


@pytest.fixture
def own_chromium():
    pass


@pytest.fixture
def user(user):
    return user.grant({"use_browser": "allow"})


@pytest.fixture
def profile(user, utility):
    return user.ok("POST", "/api/browser/profiles", utility.profile())["id"]
