"""Plays many seeds of the fault simulation, and says which broke an invariant."""

import argparse
import gc
import time
import traceback

import tests.conftest  # noqa: F401  It shuts out real credentials.
from tests.support.simulation import Simulation


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("local", "aws"), default="local")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=10_000, help="how many")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop early, after this long")
    options = parser.parse_args()

    simulation, began, played, broken = Simulation(), time.monotonic(), 0, []
    gc.freeze()
    while played < options.seeds and time.monotonic() - began < options.seconds:
        seed, played = options.first + played, played + 1
        try:
            simulation.play(options.backend, seed)
        except Exception:
            broken.append(seed)
            print(traceback.format_exc(-1), flush=True)
        if played % 1000 == 0:
            print(f"{played} seeds so far", flush=True)
    print(", ".join(f"{count} {what}" for what, count in sorted(simulation.tally.items())))
    print(f"{played} seeds on {options.backend}, in {time.process_time():.0f} s of CPU. Broken: {broken or 'none'}")
    raise SystemExit(bool(broken))


if __name__ == "__main__":
    main()
