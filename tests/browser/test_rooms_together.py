"""Two people talking, on each backend."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.chromium import launch
from tests.support.rooms import POSTS, dm, signed_in


@pytest.fixture
def people(deployment):
    return signed_in(deployment, "Ana"), signed_in(deployment, "Ben")


@pytest.fixture
def browser(people):
    """Started after the stack and stopped before it, since both need this thread's event loop."""
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.mark.only_on("local", "aws")
def test_two_people_talk_and_share_a_file(deployment, people, new_tab):
    ana, ben = people
    hers, his = new_tab(deployment.url).visit("/people", ana.key), new_tab(deployment.url).visit(key=ben.key)
    hers.button("Message Ben").click()
    greeting = "<b>Hi</b> **Ben**, see https://example.com/plan."
    hers.send(greeting)
    his.sidebar.get_by_role("link", name="1 unread").click()
    expect(his.link("https://example.com/plan")).to_be_visible()
    his.send("Hello, Ana")
    for tab in (hers, his):
        expect(tab.page.locator(POSTS)).to_have_text([greeting, "Hello, Ana"])
    room = dm(ben, ana)  # The stand-in for the bucket is not at the address that the page may upload to.
    room.say("", file_ids=[room.upload(b"<h1>Plan</h1>", "plän 1.html")])
    hers.shows("plän 1.html")
    hers.is_accessible()
    hers.link("Files").click()
    with hers.page.expect_download() as download:
        hers.dialog.get_by_role("button", name="Download plän 1.html").click()
    assert download.value.path().read_bytes() == b"<h1>Plan</h1>"
    assert download.value.suggested_filename == "plän 1.html"
