import pytest

from parley.knowledge.analysis import DELAY_SECONDS
from tests.support.loopback import eventually
from tests.support.provider import Call, refuse, say

local = pytest.mark.only_on("local")
VERDICT = say("**Finding:** The request was too large.\n**Lesson:** Ask for one chapter at a time.")


def fail(user, *first, model=None, reply=None):
    user.provider.will(*first, reply or refuse(400))
    events = user.chat(provider="openai_compatible", model=model or "fake").send("Translate my novel")
    assert events.ending == "run_failed"
    return events.run_id


@pytest.fixture
def analyses(deployment, pass_time):
    """Lets the queued analyses run, and gives each failure's, oldest first."""

    def settled(user):
        def current():
            return [failure["analysis"] for failure in reversed(user.list("/api/failures"))]

        pass_time(DELAY_SECONDS + 1)
        deployment.sweep()
        eventually(lambda: all(each["status"] not in ("queued", "running") for each in current() if each))
        return current()

    return settled


def test_a_failed_turn_is_analyzed_once_and_its_lesson_waits_for_review(deployment, user, provider, analyses):
    provider.will_for_asides(VERDICT)
    run_id = fail(user)
    assert (user.list("/api/failures")[0]["analysis"]["status"], provider.asides) == ("queued", [])
    (analysis,), (lesson,), (aside,) = analyses(user), user.list("/api/lessons"), provider.asides
    assert analysis == {"status": "done", "note": "The request was too large.", "lesson_id": lesson["id"]}
    assert (lesson["text"], lesson["status"]) == ("Ask for one chapter at a time.", "pending")
    assert (lesson["origin"], lesson["evidence"][0]["id"], aside.tools) == ("analysis", run_id, {})
    assert all(part in aside.conversation[0] for part in ("Translate my novel", "provider_rejected_request"))
    (chat,) = user.list("/api/chats")
    assert chat["message_count"] == 1
    eventually(lambda: not deployment.holds("subagent_task"))

    fail(user)
    assert (analyses(user)[1]["status"], len(provider.asides)) == ("skipped", 1)
    user.ok("DELETE", f"/api/chats/{chat['id']}")
    eventually(lambda: not deployment.holds("was too large"))


@local
def test_set_up_failures_retried_turns_and_a_switched_off_account_cost_nothing(user, provider, analyses):
    for status in (401, 402, 404):
        fail(user, reply=refuse(status))
    user.events(user.ok("POST", f"/api/runs/{fail(user)}/retry")["run_id"])
    assert [each and each["note"] for each in analyses(user)] == [None, None, None, "The turn was retried."]
    fail(user)
    user.ok("PATCH", "/api/improvements", {"analyze_failures": False})
    fail(user)
    assert [each and each["note"] for each in analyses(user)[4:]] == ["Analysis was switched off.", None]
    assert provider.asides == []


@local
def test_a_failed_analysis_is_not_analyzed(user, provider, analyses):
    provider.will_for_asides(refuse(400))
    fail(user)
    assert [each["status"] for each in analyses(user) + analyses(user)] == ["failed", "failed"]
    assert len(provider.asides) == 1


@local
def test_three_a_day_is_the_most(user, provider, analyses):
    provider.will_for_asides(say("Finding: An outage.\nLesson: None."), say("No idea"), say("Lesson: " + "x" * 501))
    for number in range(5):
        fail(user, model=f"model-{number}")
    assert sorted(each["status"] for each in analyses(user)) == ["done"] * 3 + ["skipped"] * 2
    assert (len(provider.asides), user.list("/api/lessons")) == (3, [])


@local
@pytest.mark.parametrize(("calls", "status"), [([], "accepted"), ([say(Call("get_current_datetime"))], "pending")])
def test_policy_accepts_an_analysts_lesson_unless_a_tool_had_spoken(user, provider, analyses, calls, status):
    provider.will_for_asides(VERDICT)
    user.ok("PATCH", "/api/improvements", {"auto_accept": True})
    fail(user, *calls)
    analyses(user)
    assert [lesson["status"] for lesson in user.list("/api/lessons")] == [status]
