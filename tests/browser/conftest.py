import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.chromium import launch
from tests.browser.tab import DESKTOP, Tab

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    """Playwright holds the thread's event loop while it runs, so it must stop before other modules' async tests."""
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def new_tab(browser):
    """Opens a tab in a browser of its own, or `beside` another. No tab may log an error."""
    tabs = []

    def open_tab(url, *, beside=None, **device):
        options = {"reduced_motion": "reduce", "permissions": ["clipboard-read", "clipboard-write"]} | DESKTOP | device
        context = beside.page.context if beside else browser.new_context(**options)
        tabs.append(Tab(context.new_page(), url))
        return tabs[-1]

    yield open_tab
    errors = [error for tab in tabs for error in tab.unexpected_errors]
    for tab in tabs:
        tab.page.context.close()
    assert errors == []


@pytest.fixture
def tab(deployment, user, new_tab):
    """Signed in, with a provider, on a new chat."""
    opened = new_tab(deployment.url).visit(key=user.key)
    expect(opened.composer).to_be_focused()
    return opened
