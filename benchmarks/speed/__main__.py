"""Measure the real server over loopback, on SQLite or on the PostgreSQL server in DATABASE_URL. Linux only.

    python -m benchmarks.speed [MEASURE ...] [--batch-rows 1000 10000]

Only `first_run` uses a real model: the configured one, or else the local one.
"""

import argparse
import os
from functools import partial

from benchmarks.speed import measures
from benchmarks.speed.schedules import schedules
from benchmarks.speed.stage import staged

STAGED = ("overhead", "throughput", "open_chats", "warm_start", "memory", "batch", "growth", "schedules")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "measures", nargs="*", metavar="MEASURE", help=f"first_run, {', '.join(STAGED)}; by default all"
    )
    parser.add_argument("--batch-rows", nargs="+", type=int, default=[1000, 10_000])
    options = parser.parse_args()
    known = {name: getattr(measures, name, None) for name in STAGED} | {
        "schedules": schedules,
        "batch": partial(measures.batch, sizes=options.batch_rows),
    }
    if unknown := set(options.measures) - {"first_run", *known}:
        parser.error(f"unknown measure {unknown.pop()}")
    database = "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite"
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, {database}")
    for name in options.measures or [*STAGED, "first_run"]:
        if name == "first_run":
            measures.against_first_run()
            continue
        with staged() as stage:
            known[name](stage)


if __name__ == "__main__":
    main()
