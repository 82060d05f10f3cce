"""Schedules, child runs and plans, as an open page shows them."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.mcp import write
from tests.support.provider import Call, Gate, say


@pytest.fixture
def deployment(deploy, mcp):
    return deploy(trusted_urls=[mcp.url])


def test_a_schedule_is_made_and_managed_and_posts_in_an_open_page(deployment, user, provider, new_tab):
    tab = new_tab(deployment.url, timezone_id="Asia/Tokyo").visit("/schedules", key=user.key)
    tab.button("New schedule").click()
    tab.field("Instruction").fill("Stretch")
    tab.field("When").fill("2020-01-01T08:00")
    tab.expects_failed_requests("400|422")
    tab.button("Schedule").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("give a time in the next ten years")
    tab.field("Daily").check()
    tab.field("On").select_option("Monday to Friday")
    tab.button("Schedule").click()
    tab.shows("At 08:00 AM, Monday through Friday")
    (schedule,) = user.list("/api/schedules")
    assert (schedule["cron"], schedule["timezone"], len(user.list("/api/chats"))) == ("0 8 * * 1-5", "Asia/Tokyo", 1)
    assert user.ok("GET", "/api/me")["timezone"] == "Asia/Tokyo"
    tab.button("Pause: Stretch").click()
    tab.shows("Paused")
    tab.is_accessible()
    tab.button("Resume: Stretch").click()
    tab.shows("Active")

    reader = new_tab(deployment.url, beside=tab)
    reader.page.route(
        "**/api/chats?limit=10", lambda route: route.fulfill(json={"items": []})
    )  # Only the cursor tells.
    expect(reader.visit(f"/chats/{schedule['chat_id']}").page).to_have_title("Stretch · Parley")
    provider.will(say("Time to stretch."))
    tab.button("Run now: Stretch").click()
    reader.settles_on([], ["Time to stretch."])
    expect(reader.replies).to_contain_text("Scheduled")
    tab.button("Delete: Stretch").click()
    tab.button("Delete").click()
    tab.shows("Nothing is scheduled")


def test_a_quiet_monitor_shows_only_its_approval(tab, user, provider, mcp):
    user.add_server(mcp)
    tab.send("Hello")
    tab.settles_on(["Hello"], ["ok"])
    watch = {"chat_id": tab.page.url.rpartition("/")[2], "instruction": "Watch", "interval_seconds": 3600}
    monitor = user.ok("POST", "/api/schedules", watch | {"monitor": True})
    provider.will(say("Looking.", write("note")), say("NO_UPDATE", gate := Gate()))
    user.ok("POST", f"/api/schedules/{monitor['id']}/run")
    tab.shows("waiting for you to approve")
    tab.button("Approve").click()
    assert gate.reached.wait(20)
    tab.button("Run activity").click()
    expect(tab.page.get_by_role("complementary").locator(".step-state")).to_have_text("Done")
    expect(tab.replies.last).to_have_text("Monitor")
    gate.open()
    expect(tab.button("Send")).to_be_visible()
    expect(tab.replies).to_have_text([re.compile("^ok"), re.compile("Update.*approve")])


def test_a_child_runs_on_the_chosen_model_and_its_card_leads_to_its_chat(tab, user, provider, mcp):
    user.grant({"delegate_agent_task": "allow"}).add_server(mcp)
    user.ok("PUT", "/api/providers/openai_compatible", {"models": ["large", "small"]})
    tab.visit("/settings/agents").button("Edit Assistant").click()
    tab.page.get_by_label("Subagents may use any model").uncheck()
    tab.field("Subagent model").select_option("small")
    expect(tab.field("small")).to_be_checked()
    tab.button("Save").click()
    expect(tab.dialog).to_have_count(0)
    assert user.ok("GET", "/api/agents/default")["subagent_models"] == ["small"]

    def answer(request):
        if request["model"] == "small":
            return say("Nine sheep" if request.results else write("tally"))
        return say("Started" if request.results else Call("delegate_agent_task", {"task_prompt": "Count sheep"}))

    provider.will(*[answer] * 4)
    tab.link("New chat").click()
    tab.send("Delegate")
    card = tab.page.get_by_role("link", name="Delegated task Count sheep")
    expect(card).to_contain_text("Waiting")
    tab.shows("waiting for you to approve")
    tab.is_accessible()
    tab.button("Approve").click()
    tab.settles_on(["Delegate"], ["Started", re.compile("waiting for you to approve"), "Nine sheep"])
    expect(card).to_contain_text("Done")
    card.click()
    expect(tab.page.get_by_role("article", name="Delegated task")).to_contain_text("Count sheep")
    tab.settles_on([], ["Nine sheep"])
    tab.link("Parent chat").click()
    expect(tab.replies.last.get_by_role("link", name="Open its chat")).to_be_visible()


def test_a_plan_is_one_checklist_and_only_runs_with_calls_are_replayed(tab, provider):
    def plan(*statuses):
        steps = [{"text": text, "status": status} for text, status in zip(("Pack", "Go"), statuses, strict=True)]
        return Call("update_plan", {"steps": steps})

    provider.will(say("Hi"), say(plan("doing", "pending")), say(gate := Gate(), plan("done", "doing")), say("Packed"))
    tab.send("Hello")
    tab.settles_on(["Hello"], ["Hi"])
    tab.send("Travel")
    checklist = tab.page.get_by_role("region", name="Plan")
    expect(checklist).to_contain_text("0 of 2 done")
    gate.open()
    tab.settles_on(["Hello", "Travel"], ["Hi", "Packed"])
    replays = []
    tab.page.on("request", lambda request: request.url.endswith("/events") and replays.append(request.url))
    tab.page.reload()
    expect(checklist).to_contain_text("1 of 2 done")
    expect(checklist.get_by_role("listitem").last.get_by_role("img")).to_have_accessible_name("In progress")
    assert len(replays) == 1
