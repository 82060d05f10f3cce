"""The page, through the stand-in for the stack."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.chromium import launch
from tests.support.provider import Gate, say


@pytest.fixture
def browser(user):
    """Started after the stack and stopped before it, since both need this thread's event loop."""
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.mark.only_on("aws")
def test_the_stack_serves_the_same_page(tab, provider):
    gate = Gate()
    provider.will(say("one ", gate, "two"))
    tab.send("Count")
    expect(tab.answers).to_have_text(["one"])
    tab.page.reload()
    expect(tab.answers).to_have_text(["one"])
    gate.open()
    tab.settles_on(["Count"], ["one two"])
