"""What must hold once a story has settled, whatever happened in it."""

import json
from collections import Counter

from parley.core.ids import token_of
from tests.support.client import Events
from tests.support.invariants import check_run

_LAST_SECOND = 1.25
"""With the time that a write takes."""


async def check(story):
    witness = story.witness
    assert witness.objections == []
    logs = {}
    for chat in story.chats:
        if chat.deleted:
            left = [key for key in witness.items if token_of(chat.id) in key.partition]
            assert (left, (await story.ask("GET", chat.path)).status_code) == ([], 404), "a deleted chat is gone"
        else:
            logs |= await _check_chat(story, chat)
    for answer, rest in story.streams:
        if log := logs.get(answer.events().run_id):
            _check_stream(answer, rest, log, story.cluster.troubles)
    _check_nothing_ran_again(story)
    for chat, schedule_id in story.reminders:
        runs = [run for run in witness.runs.values() if run.get("origin_id") == schedule_id]
        assert len(runs) == 1 or (chat.deleted and not runs), "a reminder runs once"
    for run in witness.runs.values():
        story.tally.update([f"{run.get('kind', 'turn')} runs", f"runs {run['status']}"])
        story.tally["lapsed leases"] += run.get("recoveries", 0)
    story.tally.update(approvals=len(story.decisions), crashes=story.cluster.crashes)


async def _check_chat(story, chat):
    messages, logs = await _check_runs(story, chat.id)
    counts = Counter(message["text"] for message in messages)
    for text, runs in chat.accepted.items():
        stored = [message["run_id"] for message in messages if message["text"] == text]
        assert stored == list(runs) and len(runs) == 1, f"{text} exists once, with the run that its senders were told"  # noqa: PT018
    assert not chat.refused & counts.keys(), "a refused message is not stored"
    children = [run for run in story.witness.runs.values() if run.get("origin_id") in logs and run["kind"] == "child"]
    for child in children:
        logs |= (await _check_runs(story, child["chat_id"]))[1]
        told = [each["child_run_id"] for each in logs[child["origin_id"]].of("subagent_completed")]
        posted = [message for message in messages if message["run_id"] == child["id"]]
        reports = told.count(child["id"]), len(posted)
        assert reports == (1, child["status"] != "cancelled"), f"a child reports once, not {reports}: {child}"
    return logs


async def _check_runs(story, chat_id):
    path, logs = f"/api/chats/{chat_id}", {}
    messages = (await story.ok("GET", f"{path}/messages?limit=100"))["items"]
    assert [m["id"].rpartition("_")[2] for m in messages] == [str(n + 1) for n in range(len(messages))]
    assert (await story.ok("GET", path))["active_run_id"] is None, "the chat is free"
    for run in [run for run in story.witness.runs.values() if run["chat_id"] == chat_id]:
        events = logs[run["id"]] = (await story.ask("GET", f"/api/runs/{run['id']}/events")).events()
        rows = await story.cluster.spawn(lambda at, run=run: at.services.engine.runs.rows(story.owner, run["id"]))
        check_run(run, events, messages, rows)
        if run["status"] == "succeeded":
            _check_reply(story.outside, run, events.text.split())
    return messages, logs


def _check_reply(outside, run, words):
    """It is one whole answer for each round, however many times a round was tried."""
    if run.get("handoff") is not None:
        assert words == [outside.remote_answers[run.get("message_id") or run["id"]]]
        return
    used = [(turn, said) for run_id, turn, _, said in outside.asks if run_id == run["id"] and said[0] in words]
    assert words == [word for _, said in used for word in said], "the reply is whole answers"
    assert [turn for turn, _ in used] == sorted({ask[1] for ask in outside.asks if ask[0] == run["id"]}), "one a round"


def _check_stream(answer, rest, log, troubles):
    seen = Events(answer.events() + (rest.events() if rest else []))
    words, stored = _words_in(seen), _words_in(log)
    assert len(set(words)) == len(words), "no word is shown twice"
    others = [[each.id for each in events if each.kind != "message_delta"] for events in (seen, log)]
    assert others[0] == others[1][: len(others[0])], "a follower misses no event, and gets none twice"
    for word in set(words) - set(stored):
        at = next(at for part in (answer, rest) if part for at, data in part.parts if f"{word} ".encode() in data)
        assert any(start - _LAST_SECOND <= at <= end + _LAST_SECOND for start, end in troubles), f"{word} was lost"


def _words_in(events):
    return "".join(event["delta"] for event in events.of("message_delta")).split()


def _check_nothing_ran_again(story):
    for key, uses in story.outside.uses.items():
        assert uses == 1 or key.startswith("look"), f"the side effect {key} ran twice"
        if key.startswith("pay"):
            assert story.decisions.get(key, key in story.maybe_approved), f"{key} ran without approval"
    for number, (run_id, turn, generation, _) in enumerate(story.outside.asks):
        asked, by = story.witness.recorded.get((run_id, turn), (number + 1, 0))
        assert number < asked or generation < by, "a recorded model round ran again"
    tasks = [json.loads(body)["task"] for key, body in story.witness.items.items() if key.sort.startswith("CHILD#")]
    assert len(set(tasks)) == len(tasks), "a task was delegated twice"
