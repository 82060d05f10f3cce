"""Fails before and after each write of a turn with tools. No side effect may ever run twice."""

from contextlib import suppress

import httpx
import pytest

from tests.support.faults import FaultyTable
from tests.support.invariants import check_invariants
from tests.support.loopback import eventually
from tests.support.mcp import read, write
from tests.support.provider import say

MESSAGE = {"text": "Pay", "client_turn_id": "turn-1", "on_disconnect": "continue"}
WRITES = 14
"""Accept and hand over; claim, start and end the read, and wait; approve; claim, start and end the write, and record;
claim and record the model round; finish."""


def model(request):
    return say("Paid.") if request.results else say("Paying.", read("balance"), write("invoice"))


def converse(chat):
    """What a client does, whether or not it has tried before."""
    events = chat.send(**MESSAGE)
    if events[-1].kind == "approval_requested":
        chat.user.decide(events, True)


def prepare(deploy, provider, mcp, table):
    deployment = deploy(trusted_urls=[mcp.url], wrap_table=table.wrap)
    user = deployment.add_user().connect()
    user.add_server(mcp)
    provider.will(*[model] * 5)
    return deployment, user.chat()


@pytest.fixture(autouse=True)
def no_beats(monkeypatch):
    """Beats come with the clock, and would shift the count. The sweep of a plain turn covers them."""
    monkeypatch.setattr("parley.runs.lease.Lease._beat", lambda self: None)


def test_the_sweep_covers_every_write(deploy, provider, mcp):
    table = FaultyTable()
    _, chat = prepare(deploy, provider, mcp, table)
    table.commits.clear()
    converse(chat)
    assert (len(table.commits), chat.texts()) == (WRITES, ["Pay", "Paying.\n\nPaid."])


@pytest.mark.parametrize("landed", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("number", range(1, WRITES + 1))
def test_a_crash_at_any_write_never_repeats_a_side_effect(deploy, provider, mcp, pass_time, number, landed):
    table = FaultyTable()
    crashing, chat = prepare(deploy, provider, mcp, table)
    table.fail_at(number, landed=landed, fatal=True, then=lambda: pass_time(16))
    with suppress(httpx.TransportError, AssertionError, IndexError):
        converse(chat)
    eventually(lambda: table.faulted)
    crashing.stop()
    deployment = deploy(trusted_urls=[mcp.url])
    chat = chat.at(deployment)
    converse(chat)

    check_invariants(deployment, chat, ["Pay"])
    (run,) = chat.runs()
    events, writes_landed = chat.user.events(run["id"]), number - (not landed)
    if writes_landed == 1:
        assert (events.error["code"], mcp.calls) == ("interrupted", [])
    else:
        assert (events.ending, events.text) == ("run_completed", "Paying.\n\nPaid.")
        assert events.outcomes == ["value of balance", "outcome_unknown" if writes_landed == 9 else "value of invoice"]
        assert mcp.keys.count("invoice") == (0 if (number, landed) == (9, True) else 1)
        assert mcp.keys.count("balance") == (2 if (number, landed) == (5, False) else 1)
    pass_time(61)
    eventually(lambda: deployment.sweep() or not deployment.holds("transient/"))
