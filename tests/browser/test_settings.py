"""Each settings screen changes what the API then reports."""

import os
import subprocess

from playwright.sync_api import expect

from parley.providers.catalog import ModelCard
from parley.providers.connections import STARTER, Connection
from tests.support.client import User
from tests.support.provider import say


def test_a_server_is_added_tested_and_removed(tab, user, provider):
    tab.link("Settings").click()
    tab.button("Add a server").click()
    tab.field("Name").fill("desk")
    tab.field("Base URL").fill(provider.url)
    tab.field("Models").fill("llama3.2, qwen3")
    tab.button("Connect").click()
    tab.shows("llama3.2 and 1 more")
    tab.button("Test desk").click()
    expect(tab.page.get_by_role("status")).to_have_text("desk works.")
    tab.is_accessible()
    tab.button("Remove desk").click()
    tab.button("Remove").click()
    expect(tab.button("Test desk")).to_have_count(0)
    assert "desk" not in [each["id"] for each in user.list("/api/providers")]


def test_the_starter_model_states_its_limits_until_a_provider_takes_over(deployment, newcomer, provider, new_tab):
    starter = Connection.to_server(STARTER, provider.url, [ModelCard(id="tiny")], "starter")
    deployment.services.providers.ambient.starter = starter
    tab = new_tab(deployment.url).visit(key=newcomer.key)
    tab.shows("cannot call tools, and often gets facts wrong")
    tab.is_accessible()
    tab.link("Connect a provider").click()
    tab.button("Connect OpenAI").click()
    tab.field("API key").fill("sk-test")
    tab.button("Connect").click()
    tab.shows("OpenAI works.")
    tab.link("New chat").click()
    expect(tab.button("Model: gpt-5.4-mini")).to_be_visible()
    expect(tab.link("Connect a provider")).to_have_count(0)


def test_a_new_agent_answers_with_its_instructions(tab, user, provider):
    tab.visit("/settings/agents").button("New agent").click()
    tab.field("Name").fill("Poet")
    tab.field("Instructions").fill("Answer in verse.")
    tab.field("Temperature").fill("0")
    tab.field("Voice instructions").fill("Whisper.")
    tab.field("Voice model").select_option("fake")
    tab.is_accessible()
    tab.button("Save").click()
    expect(tab.button("Edit Poet")).to_be_visible()
    poet = user.list("/api/agents")[1]
    assert [poet[f"voice_{part}"] for part in ("instructions", "provider", "model")] == [
        "Whisper.",
        "openai_compatible",
        "fake",
    ]
    tab.link("New chat").click()
    tab.choose("Agent:", "Poet")
    tab.send("Hi")
    tab.settles_on(["Hi"], ["ok"])
    assert ("Answer in verse." in provider.requests[0].instructions, provider.requests[0]["temperature"]) == (True, 0)


def test_a_new_key_comes_with_a_snippet_that_runs(tab, user, provider):
    provider.will(say("Hello, shell"))
    tab.visit("/settings/keys").button("New key").click()
    tab.field("Name").fill("Script")
    tab.button("Make the key").click()
    snippet = tab.dialog.locator("pre").nth(1).text_content()
    tab.is_accessible()
    environment = {"PATH": os.environ["PATH"]}
    assert "Hello, shell" in subprocess.run(snippet, shell=True, env=environment, capture_output=True, text=True).stdout
    tab.button("Done").click()
    tab.button("Revoke Script").click()
    tab.button("Revoke").click()
    expect(tab.button("Revoke Script")).to_have_count(0)
    assert "Script" not in [key["name"] for key in user.list("/api/keys")]


def test_usage_is_charted_by_model(tab, user):
    user.ok("PUT", "/api/providers/openai_compatible", {"models": ["free", {"id": "dear", "input_price": 500}]})
    for model in ("dear", "dear", "free"):
        user.chat(model=model).send("Hi")
    chart = tab.visit("/settings/usage").page.get_by_role("figure")
    expect(chart).to_contain_text("dear 2.4K free 1.2K")
    tab.page.get_by_role("radio", name="Cost").check()
    expect(chart).to_contain_text("dear $1.00")
    tab.is_accessible()
    expect(tab.link("Users")).to_have_count(0)


def test_an_operator_manages_users_and_shares_a_key(deployment, operator, newcomer, new_tab):
    tab = new_tab(deployment.url, color_scheme="dark").visit("/settings/users", key=operator.key)
    tab.button("Add a user").click()
    tab.field("Email").fill("new@example.com")
    tab.button("Save").click()
    tab.button("Edit new@example.com").click()
    tab.page.get_by_label("Disabled").check()
    tab.button("Save").click()
    expect(tab.page.get_by_role("listitem").filter(has_text="new@example.com")).to_contain_text("Disabled")
    tab.is_accessible()
    tab.link("Shared keys").click()
    tab.button("Connect xAI").click()
    tab.field("API key").fill("xai-shared")
    tab.button("Connect").click()
    tab.shows("xAI works.")
    assert newcomer.chat().send("Hi").text == "ok"


def test_the_time_zone_and_a_webhook_are_saved(tab, user, provider):
    tab.visit("/settings/account").field("Time zone").select_option("Europe/Lisbon")
    tab.button("Save").click()
    tab.shows("Your time zone is saved.")
    tab.button("Set up: Your messages").click()
    tab.field("URL").fill(f"{provider.url}/hook")
    tab.field("URL").press("Enter")
    tab.shows("whsec_")
    assert user.ok("GET", "/api/me")["timezone"] == "Europe/Lisbon"
    assert user.ok("GET", "/api/webhook")["url"] == f"{provider.url}/hook"


def set_limit(tab, name, period, dollars):
    tab.button(f"Set limit: {name}").click()
    tab.field(f"US dollars a {period}").fill(dollars)
    tab.button("Save").click()
    expect(tab.dialog).to_have_count(0)


def test_spending_limits_are_set_in_dollars(deployment, operator, user, tab, new_tab):
    email = user.ok("GET", "/api/me")["email"]
    spending = new_tab(deployment.url).visit("/settings/spending", key=operator.key)
    set_limit(spending, "Each user", "month", "20")
    set_limit(spending, email, "day", "0")
    assert user.ok("GET", "/api/budget")["shared"] == {"daily_micros": 0, "monthly_micros": None}
    spending.button(f"Use the default: {email}").click()
    expect(spending.page.get_by_text("$0.00 a day")).to_have_count(0)

    user.ok("PUT", "/api/providers/openai_compatible", {"models": [{"id": "dear", "input_price": 500}]})
    script = user.ok("POST", "/api/keys", {"name": "Script", "scope": "run"})
    User(deployment.url, script["key"], None).chat().send("Hi")
    tab.visit("/settings/usage").shows("$20.00 a month")
    set_limit(tab, "Script", "month", "4.10")
    tab.shows("$4.10 a month · $0.50 spent in 30 days")
    set_limit(tab, "All that you spend", "day", "0.25")
    assert user.chat().send("Hi").error["code"] == "budget_exceeded"
