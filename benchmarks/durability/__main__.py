"""Run one durability check at length, on throwaway SQLite stores. It ends with an error at the first fault.

A kill is SIGKILL, which leaves the operating system's cache intact, so loss of power is not simulated. `kills` and
`model` take about ten minutes each on two cores, the second with its stores in RAM (`TMPDIR=/dev/shm`).
"""

import argparse
import time
from importlib import import_module

from benchmarks.durability.stores import throwaway

COUNTS = {
    "kills": (200, "kills"),
    "model": (100_000, "operations"),
    "faults": (300, "records in each import and compaction"),
    "retries": (50, "restarts"),
    "races": (1_000, "rounds"),
    "upgrades": (50, "kills and double starts"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.durability", description=__doc__)
    checks = parser.add_subparsers(dest="check", required=True)
    for name, (count, unit) in COUNTS.items():
        check = checks.add_parser(name, help=f"{count:,} {unit}")
        check.add_argument("--count", type=int, default=count, help=f"how many {unit}")
        check.add_argument("--seed", type=int, default=0)
    options, started = parser.parse_args(), time.monotonic()
    if not __debug__:
        parser.error("the checks are assertions, which -O turns off")
    tally = import_module(f"{__package__}.{options.check}").run(throwaway, count=options.count, seed=options.seed)
    for name, number in sorted(tally.items()):
        print(f"{number:>10,}  {name}")
    print(f"No fault in {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
