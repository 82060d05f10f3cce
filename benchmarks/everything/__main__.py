"""Times every feature through each interface, on small and large inputs: `python -m benchmarks.everything [WORD]`.

The text is drawn afresh for each run, so nothing can be tuned to it. A word picks the rows that have it.
"""

import statistics
import sys

from benchmarks.everything import chats, clients, compatible, people  # noqa: F401 (they add their cases)
from benchmarks.everything.case import CASES, Bench
from benchmarks.harness import now, run, running

SECONDS, LEAST_TIMES, MOST_TIMES = 0.7, 3, 15


async def typical_ms(server, case, size):
    await server.prepare()
    async with case.prepare(server, size) as action:
        await action()
        times, began = [], now()
        while len(times) < LEAST_TIMES or (now() - began < SECONDS and len(times) < MOST_TIMES):
            started = now()
            await action()
            times.append(now() - started)
    return statistics.median(times) * 1000


async def main():
    print("| Interface | Action | Small | ms | Large | ms |\n|---|---|---|--:|---|--:|")
    async with running(Bench) as server:
        for case in CASES:
            if all(word.lower() in f"{case.interface} {case.action}".lower() for word in sys.argv[1:]):
                cells = [f"{size:,} {case.unit} | {await typical_ms(server, case, size):,.1f}" for size in case.sizes]
                print(f"| {case.interface} | {case.action} | {' | '.join(cells)} |", flush=True)


run(main)
