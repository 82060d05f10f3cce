"""Sees every commit as it lands, and objects to one that no correct engine makes."""

import json
from datetime import datetime

from parley.backends.table import Delete, Put
from parley.core import clock


class Witness:
    def __init__(self, outside):
        self._outside = outside
        self.items, self.runs, self.dues, self.objections = {}, {}, {}, []
        self.recorded = {}
        """By run and round, how many times the model had been asked anything when a generation recorded its answer."""
        self.trace = []

    @property
    def unfinished(self):
        return [run_id for run_id, run in self.runs.items() if not run.get("ended_at")]

    def approvals(self):
        runs = [self.runs[run_id] for run_id in self.unfinished]
        return [(run["id"], run["approval"]) for run in runs if run.get("approval")]

    def next_due_in(self):
        return max(0, min(((at - clock.now()).total_seconds() for at in self.dues.values()), default=0))

    def saw(self, writes):
        self.trace.append((clock.now(), [write.key for write in writes]))
        for write in writes:
            if isinstance(write, Delete):
                self.items.pop(write.key, None)
                self.dues.pop(write.key.partition, None)
            elif isinstance(write, Put):
                self._saw_put(write.key, write.item.body)

    def _saw_put(self, key, body):
        if key.sort.startswith("LOG#") and key in self.items:
            self.objections.append(f"the row {key.sort} was overwritten")
        self.items[key] = body
        if key.sort == "DUE":
            self.dues[key.partition] = datetime.fromisoformat(json.loads(body)["at"])
        elif key.sort.startswith("RUN#"):
            self._saw_run(json.loads(body))

    def _saw_run(self, run):
        before, generation = self.runs.get(run["id"], run), run.get("generation", 0)
        self.runs[run["id"]] = run
        if generation < before.get("generation", 0):
            self.objections.append(f"a stale driver wrote {run['id']}")
        if before.get("ended_at") and (run["status"], run.get("ended_at")) != (before["status"], before["ended_at"]):
            self.objections.append(f"{run['id']} ended twice")
        if run.get("answered") or run.get("calls_pending"):
            asks = self._outside.asks
            if rounds := [ask[1] for ask in asks if (ask[0], ask[2]) == (run["id"], generation)]:
                self.recorded.setdefault((run["id"], rounds[-1]), (len(asks), generation))
