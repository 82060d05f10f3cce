import re
from contextlib import suppress

import httpx
import pytest

from parley.providers.exchange import estimate_tokens
from tests.knowledge.seeding import lengthen, seeded_chat
from tests.support.faults import FaultyTable
from tests.support.loopback import eventually
from tests.support.provider import Gate, refuse, say

local = pytest.mark.only_on("local")


def facts_in(text):
    return {int(number) for number in re.findall(r"fact(\d+)", text)}


def keep_the_facts(request):
    return say("Known: " + " ".join(f"fact{number}" for number in sorted(facts_in(request.conversation[0]))))


def summarized(chat):
    return chat.user.ok("GET", chat.path)["summarized_through"]


def settle(deployment):
    """Until no summary is due, under way or being cleared away."""
    eventually(lambda: not any(re.search("ASIDE#|compact_chat#|purge_chat#", name) for name in deployment.stored()))


def facts(count, padding=""):
    return [f"fact{number} {padding}" for number in range(1, count + 1)]


def test_turns_that_leave_the_window_reach_later_ones_and_leave_no_other_trace(deployment, user, provider):
    provider.will_for_asides(say("The user likes teal."))
    chat = seeded_chat(deployment, user, facts(44))
    chat.send("Next")
    before = user.ok("GET", chat.path)
    assert eventually(lambda: summarized(chat)) == 36
    settle(deployment)
    (aside,) = provider.asides
    assert (facts_in(aside.conversation[0]), aside.tools) == (set(range(1, 37)), {})
    assert user.list("/api/chats") == [before | {"summarized_through": 36}]
    assert (chat.texts(), len(chat.runs())) == ([*facts(44), "Next", "ok"], 1)
    assert {name.split()[0] for name in deployment.stored() if name.startswith("CHAT#")} == {
        f"CHAT#{user.id}#{chat.id}"
    }
    assert user.ok("GET", "/api/usage")["total"]["runs"] == 2
    assert user.list("/api/search", q="teal") == []

    chat.send("Which colour?")
    user.chat().send("Elsewhere")
    assert ["likes teal" in request.instructions for request in provider.requests] == [False, True, False]
    user.ok("DELETE", chat.path)
    eventually(lambda: not deployment.holds("teal"))


@local
@pytest.mark.parametrize(
    ("model", "padding", "most_summaries"),
    [
        ("fake", 0, 2),
        ("fake", 7000, 4),
        ({"id": "small", "context_length": 16_384}, 2500, 8),
    ],
    ids=["by count", "by characters", "by the model's room"],
)
def test_nothing_is_ever_in_neither_the_window_nor_the_summary(
    deployment, newcomer, provider, model, padding, most_summaries
):
    provider.will_for_asides(*[keep_the_facts] * 40)
    chat = newcomer.connect(model=model).chat()
    for turn, text in enumerate(facts(32, "x" * padding), 1):
        chat.send(text)
        request = provider.requests[-1]
        assert facts_in(" ".join([request.instructions, *request.conversation])) == set(range(1, turn + 1))
        settle(deployment)
    assert 1 not in facts_in(" ".join(request.conversation))
    assert 0 < len(provider.asides) <= most_summaries


@local
def test_a_summary_takes_in_attached_files_and_is_written_by_the_model_that_the_turn_named(deployment, user, provider):
    chat = seeded_chat(deployment, user.connect("openai"), facts(2), provider="openai")
    form = {"data": {"session_id": chat.id}, "files": {"file": ("notes.txt", b"It is fact99.")}}
    chat.send("See", attachment_ids=[user.http.post("/v1/chat/attachments", **form).json()["id"]])
    lengthen(deployment, chat, facts(40))
    user.ok("POST", "/v1/chat", {"session_id": chat.id, "message": "Next", "model": "fake"})
    eventually(lambda: summarized(chat))
    (aside,) = provider.asides
    assert (aside["model"], 99 in facts_in(aside.conversation[0])) == ("fake", True)


@local
def test_a_short_chat_and_a_tiny_model_are_never_summarized(deployment, user, newcomer, provider):
    seeded_chat(deployment, user, facts(32)).send("Next")
    newcomer.connect(model={"id": "tiny", "context_length": 2048, "tool_calling": False})
    seeded_chat(deployment, newcomer, facts(60)).send("Next")
    settle(deployment)
    assert provider.asides == []


@local
def test_a_slow_summary_delays_no_turn_and_goes_with_its_chat(deployment, user, provider):
    gate = Gate()
    provider.will_for_asides(say("So far ", gate))
    chat = seeded_chat(deployment, user, facts(44))
    chat.send("One")
    assert gate.reached.wait(10)
    assert (chat.send("Two").ending, len(user.list("/api/chats"))) == ("run_completed", 1)
    user.ok("DELETE", chat.path)
    assert gate.abandoned.wait(10)
    eventually(lambda: not any(name.startswith("CHAT#") for name in deployment.stored()))
    assert len(provider.asides) == 1


@local
def test_a_failed_summary_harms_nothing_and_is_tried_again_after_a_wait(deployment, user, provider, pass_time):
    provider.will_for_asides(refuse(400), keep_the_facts)
    chat = seeded_chat(deployment, user, facts(44))
    for text in ("One", "Two"):
        assert chat.send(text).ending == "run_completed"
        settle(deployment)
    assert (len(provider.asides), summarized(chat), user.list("/api/failures")) == (1, 0, [])
    pass_time(61)
    chat.send("Three")
    assert eventually(lambda: summarized(chat)) == 40


@local
def test_a_long_imported_chat_catches_up_in_bounded_steps(deployment, newcomer, provider):
    provider.will_for_asides(*[keep_the_facts] * 40)
    texts = facts(150, "word " * 200)
    texts[4] = f"fact5 {'長' * 150_000} end"
    chat = seeded_chat(deployment, newcomer.connect(model={"id": "small", "context_length": 12_000}), texts)
    chat.send("One")
    settle(deployment)
    assert (len(provider.asides), 0 < summarized(chat) < 130) == (8, True)
    chat.send("Two")
    settle(deployment)
    chat.send("Three")
    request = provider.requests[-1]
    assert facts_in(" ".join([request.instructions, *request.conversation])) == set(range(1, 151))
    for aside in provider.asides:
        assert sum(estimate_tokens(message["content"]) for message in aside.messages) <= 6000


@local
def test_a_crash_after_any_write_still_ends_in_one_summary_and_no_litter(deploy, provider, pass_time):
    provider.will_for_asides(*[keep_the_facts] * 12)
    deployment = deploy(wrap_table=(table := FaultyTable()).wrap)
    for write in range(3, 9):  # The turn itself makes two.
        chat = seeded_chat(deployment, deployment.add_user().connect(), facts(44))
        table.fail_at(write, landed=True, fatal=True, then=lambda: pass_time(60))
        with suppress(httpx.TransportError):
            chat.send("One")
        eventually(lambda doomed=table: doomed.faulted)
        deployment.stop()
        deployment = deploy(wrap_table=(table := FaultyTable()).wrap)
        chat = chat.at(deployment)
        settle(deployment)
        assert (summarized(chat), chat.user.ok("GET", "/api/usage")["total"]["runs"]) == (36, 2)
        assert not deployment.holds("subagent_task")
        chat.send("Two")
        assert facts_in(provider.requests[-1].instructions) == set(range(1, 37))
