"""Saving an account and a skill in the page, and watching a task use them."""

import pytest
from playwright.sync_api import expect

from tests.browser.tab import PHONE
from tests.support.provider import say
from tests.support.sites import PASSWORD, USERNAME, Utility, browse, chromium_program, do, on


@pytest.fixture
def utility():
    with Utility() as site:
        yield site


@pytest.fixture
def deployment(deploy, utility):
    return deploy(trusted_urls=[utility.origin], browser=chromium_program(), browser_sandbox=False)


def fill(tab, fields):
    for label, value in fields.items():
        tab.field(label).fill(value)


def test_an_account_and_a_skill_are_saved_and_a_task_shows_its_steps(tab, user, provider, utility):
    tab.visit("/settings/skills").button("New skill").click()
    fill(tab, {"Name": "Tariffs", "Instructions": "Press <b>Switch</b>", "Sites": utility.origin})
    tab.button("Save").click()
    tab.shows("127.0.0.1 · Press <b>Switch</b>")

    tab.link("Browser").click()
    tab.button("Allow it").click()
    tab.button("New account").click()
    fill(tab, {"Label": "Eon", "Sites": utility.origin, "Sign-in page": f"{utility.origin}/login"})
    fill(tab, {"Username": USERNAME, "Site password": PASSWORD})
    tab.is_accessible()
    tab.button("Save").click()
    tab.button("Edit Eon").click()
    fill(tab, {"Label": "Energy"})
    tab.button("Save").click()
    expect(tab.page.get_by_role("listitem").filter(has_text="Energy")).to_contain_text("Ready")

    (profile,) = user.list("/api/browser/profiles")
    task = browse("Switch to Green", profile=profile["id"], mode="state_changes_allowed")
    provider.will(task, do("sign_in"), on("Switch"), say("Switched"), say("You are on Green."))
    tab.visit("/").send("Switch my tariff")
    expect(tab.page.get_by_role("region", name="Approval needed")).to_contain_text(f"Energy · {utility.origin}")
    tab.button("Approve").click()
    tab.settles_on(["Switch my tariff"], ["You are on Green."])
    steps = tab.page.get_by_role("region", name="Browser task").get_by_role("listitem")
    expect(steps).to_have_text(["Signed in", 'Clicked button "Switch"'])
    assert "Press <b>Switch</b>" in provider.requests[1].instructions
    tab.page.set_viewport_size(PHONE["viewport"])
    tab.fits_its_screen()
    tab.is_accessible()
