"""Counts what a map over a mapped task reads from the table, at one size and at ten times that.

.venv/bin/python -m benchmarks.map_growth
"""

from tests.scale.chained_maps import SHAPES, used_by_a_run

SMALL, LARGE = 20, 200


def main() -> None:
    print(f"| Items read | {SMALL} instances | {LARGE} instances | Times as many |")
    print("|---|---|---|---|")
    for shape in SHAPES:
        small, large = (used_by_a_run(shape, size)["items read"] for size in (SMALL, LARGE))
        print(f"| {shape} | {small:,} | {large:,} | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
