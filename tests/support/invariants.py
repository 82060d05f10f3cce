"""What must hold of a chat after any crash, once Parley has recovered."""

from itertools import pairwise

from tests.support.client import Events
from tests.support.loopback import eventually

STATUS_OF = {"run_completed": "succeeded", "run_failed": "failed", "run_cancelled": "cancelled"}
_POSTSCRIPT = "subagent_completed"
"""The one event that may follow a run's end."""


def check_invariants(deployment, chat, questions):
    user = chat.user
    eventually(lambda: user.ok("GET", chat.path)["active_run_id"] is None)
    messages, runs = chat.messages(), chat.runs()
    assert [m["text"] for m in messages if m["role"] == "user"] == questions, "each accepted message exists once"
    assert [m["id"].rpartition("_")[2] for m in messages] == [str(n + 1) for n in range(len(messages))]
    owner = user.ok("GET", "/api/me")["id"]
    for run in runs:
        rows = deployment.call(deployment.services.engine.runs.rows(owner, run["id"]))
        check_run(run, user.events(run["id"]), messages, rows)
        assert not deployment.holds(f"watch_run#{owner}#{run['id']} "), "an ended run is no longer watched"


def check_run(run, events, messages, rows):
    events = Events(event for event in events if event.kind != _POSTSCRIPT)
    assert (events[0].kind, STATUS_OF[events.ending]) == ("run_started", run["status"]), "one terminal state"
    replies = [m for m in messages if m["role"] == "assistant" and m["run_id"] == run["id"]]
    assert [m["text"] for m in replies] == [events.text] * bool(events.text), "the reply is what the log says"
    assert all(m["interrupted"] == (run["status"] != "succeeded") for m in replies)
    results = events.of("tool_call_completed") + events.of("tool_call_failed")
    called = sorted(call["call_id"] for call in events.of("tool_call_started"))
    assert sorted(result["call_id"] for result in results) == called, "every tool call has one result"

    assert [row.number for row in rows] == list(range(len(rows))), "the log has no gaps"
    after_the_end = rows[[row.state for row in rows].index("ended") + 1 :]
    assert all([event.kind for event in row.events] == [_POSTSCRIPT] for row in after_the_end), "the end is the end"
    for earlier, later in pairwise(rows):
        assert later.start == earlier.end
        assert later.generation >= earlier.generation, "a stale driver wrote nothing"
