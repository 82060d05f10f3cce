"""Who may use the browser, with which account, model and skills."""

import json

import pytest

from tests.support.client import error_of, message_of
from tests.support.provider import Call, say
from tests.support.sites import COOKIE, browse, do

pytestmark = pytest.mark.only_on("local")
PROFILES, SKILLS = "/api/browser/profiles", "/api/skills"


def test_it_is_denied_until_granted_and_only_for_root_runs(deployment, provider, utility):
    user = deployment.add_user().connect()
    profile = user.ok("POST", PROFILES, utility.profile())["id"]
    provider.will(browse(start_url=utility.origin))
    assert user.chat().send("Go").outcomes == ["unknown_tool"]
    assert {"use_browser", "open", "read_skill"} & provider.requests[0].tools.keys() == set()
    assert profile not in provider.requests[0].instructions

    provider.requests.clear()
    provider.will(say(Call("delegate_agent_task", {"task_prompt": "Look"})))
    (child,) = user.grant({"*": "allow"}).chat().send("Go").of("subagent_started")
    user.events(child["child_run_id"])
    parent, childs = provider.requests[0], next(each for each in provider.requests if each.conversation == ["Look"])
    offered = [("use_browser" in each.tools, profile in each.instructions) for each in (parent, childs)]
    assert offered == [(True, True), (False, False)]
    arguments = parent.tools["use_browser"]["parameters"]["properties"]
    assert arguments.keys() == {"instruction", "start_url", "profile", "mode", "skills"}


def test_a_handle_is_good_only_for_its_user_and_its_agents_and_once_it_is_ready(deployment, user, provider, utility):
    agent = user.ok("POST", "/api/agents", {"name": "Bills"})["id"]
    handles = [
        deployment.add_user().ok("POST", PROFILES, utility.profile())["id"],
        user.ok("POST", PROFILES, utility.profile(agent_ids=[agent]))["id"],
        user.ok("POST", PROFILES, utility.profile(login=None))["id"],
        "Eon",
    ]
    provider.will(*(browse(profile=handle) for handle in handles))
    assert user.chat().send("Go").outcomes == ["tool_unavailable"] * 4
    assert ("Eon" in provider.requests[0].instructions, utility.seen) == (False, [])


def test_authority_is_checked_again_after_the_approval(user, provider, utility):
    for withdraw in (
        lambda path: user.ok("PATCH", path, {"agent_ids": []}),
        lambda path: user.ok("DELETE", path),
        lambda _: user.grant({"use_browser": "deny"}),
    ):
        profile = user.ok("POST", PROFILES, utility.profile())["id"]
        provider.will(browse(profile=profile, mode="state_changes_allowed"), say("Sorry"))
        asked = user.chat().send("Go")
        withdraw(f"{PROFILES}/{profile}")
        assert (user.decide(asked, True).outcomes, utility.seen) == (["tool_unavailable"], [])


def test_a_start_url_is_public_and_cannot_widen_a_profile(user, provider, profile, elsewhere, trap):
    provider.will(browse(start_url=trap.origin), browse(profile=profile, start_url=elsewhere.origin), browse())
    assert user.chat().send("Go").outcomes == ["url_not_allowed", "url_not_allowed", "invalid_arguments"]


def test_a_task_has_a_compatible_model_and_the_skills_for_its_site_or_by_name(deployment, provider, site):
    user = deployment.add_user().connect("nvidia").grant({"use_browser": "allow"})
    for name, fields in {
        "Site": {"sites": [site.origin]},
        "Named": {},
        "Later": {"sites": ["https://www.Example.com/bills"]},
        "Foreign": {"sites": ["127.0.0.1"], "agent_ids": []},
    }.items():
        user.ok("POST", SKILLS, {"name": name, "instructions": f"Runbook of {name}", **fields})
    provider.will(browse(start_url=site.origin, skills=["named"]), do("read_skill", name="Later"), say("Done"))
    assert user.chat().send("Go").outcomes == ["Done"]
    chat, task, later, _ = provider.requests
    assert (chat["model"], task["model"]) == ("openai/gpt-oss-20b", "minimaxai/minimax-m3.1-flash")
    given = [name for name in ("Site", "Named", "Later", "Foreign") if f"Runbook of {name}" in task.instructions]
    assert (given, later.results) == (["Site", "Named"], ["Runbook of Later"])
    assert "- Later (for example.com)" in task.instructions


def test_skills_reach_the_ordinary_turns_of_their_agents(deploy, provider):
    user = deploy(browser="off").add_user().connect()
    skill = user.ok("POST", SKILLS, {"name": "Minutes", "description": "For meetings", "instructions": "Use bullets"})
    path, other = f"{SKILLS}/{skill['id']}", user.ok("POST", "/api/agents", {"name": "Other"})["id"]
    assert error_of(user.send("POST", SKILLS, {"name": "MINUTES", "instructions": "x"})) == (422, "invalid_request")
    edited = user.ok("PATCH", path, {"instructions": "Use a table"})
    assert user.list(SKILLS) == [user.ok("GET", path)] == [edited] == [skill | {"instructions": "Use a table"}]
    for agent, outcome, listed in (("default", "Use a table", True), (other, "tool_failed", False)):
        provider.will(do("read_skill", name="minutes"))
        assert user.chat(agent_id=agent).send("Go").outcomes == [outcome]
        assert ("- Minutes: For meetings" in provider.requests[-1].instructions) == listed
    user.ok("DELETE", path)
    user.chat().send("Go")
    assert ("read_skill" in provider.requests[-1].tools, user.list(SKILLS)) == (False, [])


@pytest.mark.parametrize(
    ("browser", "hidden", "reason"),
    [
        ("off", None, "to off"),
        ("/no/such", None, "names neither"),
        (None, "PATH", "No Chromium"),
        (None, "", "[browser]"),
    ],
)
def test_without_a_browser_the_tool_is_not_offered_and_settings_say_why(
    deploy, provider, monkeypatch, browser, hidden, reason
):
    if hidden:
        monkeypatch.setenv("PATH", "")
    elif hidden == "":
        monkeypatch.setattr("parley.browser.sources.find_spec", lambda _: None)
    user = deploy(browser=browser).add_user().connect().grant({"use_browser": "allow"})
    user.chat().send("Go")
    status = user.ok("GET", "/api/browser")
    assert (status["available"], reason in status["reason"]) == (False, True)
    assert "use_browser" not in provider.requests[0].tools


def test_a_browser_that_does_not_start_is_a_result(deploy, provider, site, caplog):
    deployment = deploy(browser=f"{site.origin}/?token=planted", trusted_urls=[site.origin])
    provider.will(browse(start_url=site.origin))
    events = deployment.add_user().connect().grant({"use_browser": "allow"}).chat().send("Go")
    assert (events.outcomes, events.ending) == (["tool_unavailable"], "run_completed")
    assert "planted" not in str([events, [vars(record) for record in caplog.records]])


def test_a_profile_is_checked_when_it_is_saved(deployment, user, utility, elsewhere, trap, profile):
    path = f"{PROFILES}/{profile}"
    foreign = {"cookies": [{"name": "id", "value": "1", "domain": ".example.com"}]}
    for change, named in (
        ({"origins": [utility.origin, trap.origin]}, "not a public HTTPS address"),
        ({"origins": ["*.example.com"]}, "must name one host"),
        ({"origins": []}, "origins"),
        ({"origins": [elsewhere.origin]}, "must include the sign-in page's"),
        ({"login": {"sign_in_url": elsewhere.origin}}, "username"),
        ({"agent_ids": ["agent_absent"]}, "no agent"),
        ({"session": foreign}, "holds nothing for this profile"),
    ):
        assert named in message_of(user.send("PATCH", path, change))
    stranger = deployment.add_user()
    assert [stranger.send(method, path, {}).status_code for method in ("PATCH", "DELETE")] == [404, 404]

    session = {"cookies": [{"name": "session", "value": COOKIE, "domain": "127.0.0.1", "priority": "High"}]}
    saved = user.ok("PATCH", path, {"session": session, "origins": [f"{utility.origin}/bills?x=1"]})
    assert (saved["origins"], saved["has_session"], "planted" in json.dumps(saved)) == ([utility.origin], True, False)
    forgotten = user.ok("PATCH", path, {"login": None})
    assert (forgotten["ready"], forgotten["has_session"], forgotten["sign_in_url"]) == (False, False, None)
    user.ok("DELETE", path)
    assert not deployment.holds(profile)
