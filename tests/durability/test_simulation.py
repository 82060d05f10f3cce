"""Seeded mixes of everything that a user does and everything that fails. `make simulate` plays many more."""

from contextlib import closing

import pytest

from parley.backends.due import Due
from parley.backends.store import DISCARD_BLOB
from parley.backends.table import ANY
from parley.runs.models import RunRecord
from parley.runs.writer import LogWriter
from parley.turns import tool_round
from parley.turns.accept import TurnKey
from tests.support.simulation import Simulation

SEEDS = 100
HAPPENINGS = (
    *("duplicates", "runs cancelled", "approvals", "scheduled runs", "child runs", "callbacks", "check-ins"),
    *("deletes", "crashes", "lapsed leases", "resumed streams"),
)


@pytest.fixture(scope="module")
def simulation():
    with closing(Simulation()) as made:
        yield made


def test_every_invariant_holds_on_sqlite(simulation):
    for seed in range(SEEDS):
        simulation.play("local", seed)
    assert [each for each in HAPPENINGS if not simulation.tally[each]] == [], "the seeds no longer reach these"


def test_every_invariant_holds_on_aws(simulation):
    simulation.play("aws", 1)


def test_a_seed_plays_the_same_way_twice(simulation):
    def trace(seed):
        simulation.play("local", seed)
        return simulation.story.witness.trace

    assert [trace(seed) for seed in range(5)] == [trace(seed) for seed in range(5)]


def without_the_fence(monkeypatch):
    fenced = LogWriter.next_row
    monkeypatch.setattr(LogWriter, "next_row", lambda *given: fenced(*given).model_copy(update={"version": ANY}))


def without_idempotency(monkeypatch):
    key_of = TurnKey.key_of
    monkeypatch.setattr(TurnKey, "table_key", lambda key: key_of(key.owner, "elsewhere", key.run_id))


def repeating_side_effects(monkeypatch):
    choose = tool_round._next_wave
    monkeypatch.setattr(tool_round, "_next_wave", lambda calls, scope, _: choose(calls, scope, tool_round.CallLog([])))


def never_sweeping_runs(monkeypatch):
    monkeypatch.setattr(RunRecord, "watch", lambda run, at: Due(kind=DISCARD_BLOB, owner="x", target=run.id, at=at))


@pytest.mark.parametrize(
    ("sabotage", "objection"),
    [
        (without_the_fence, "overwritten"),
        (without_idempotency, "exists once"),
        (repeating_side_effects, "ran twice"),
        (never_sweeping_runs, "stuck"),
    ],
)
def test_a_broken_engine_is_caught(simulation, monkeypatch, sabotage, objection):
    sabotage(monkeypatch)
    with pytest.raises(AssertionError, match=objection):  # noqa: PT012
        for seed in range(1000):
            simulation.play("local", seed)
