import argparse
import logging
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.simulation.guarantees import simulate
from tests.simulation.scenario import story_of


def main():
    parser = argparse.ArgumentParser(description="Run the control code under seeded faults.")
    parser.add_argument("--seeds", type=int, default=25_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--processes", type=int, help="default: one for each core")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.seeds)
    struck, violated = Counter(), 0
    with ProcessPoolExecutor(arguments.processes, initializer=logging.disable) as pool:
        for seed, (violations, faults) in zip(
            seeds, pool.map(simulate, seeds, chunksize=20), strict=True
        ):
            struck += faults
            violated += bool(violations)
            for violation in violations:
                print(f"seed {seed} ({story_of(seed)}): {violation}", flush=True)
            if (done := seed + 1 - seeds.start) % 1_000 == 0:
                print(f"{done:,} seeds so far, {violated} with a violation", flush=True)
    for fault, count in sorted(struck.items()):
        print(f"{count:>9,} {fault}")
    print(f"{len(seeds):,} seeds, {violated} with a violation")
    return bool(violated)


if __name__ == "__main__":
    sys.exit(main())
