"""Measure the real server over loopback, on SQLite or on the PostgreSQL server in DATABASE_URL. Linux only.

    python -m benchmarks.speed [MEASURE ...] [--batch-rows 5000 50000] [--n8n PROGRAM]

Only `first_run` uses a real model: the configured one, or else the local one. `two_processes` needs PostgreSQL and
Valkey on PATH, and `n8n` its program, so these two run only when they are named.
"""

import argparse
import os
from functools import partial

from benchmarks.speed import batches, measures
from benchmarks.speed.beside_n8n import beside_n8n
from benchmarks.speed.schedules import schedules
from benchmarks.speed.stage import staged

ON_REQUEST = ("two_processes", "n8n")


def on_stage(measure, **options):
    with staged() as stage:
        measure(stage, **options)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="by default all; a wrong name lists them")
    parser.add_argument("--batch-rows", nargs="+", type=int, default=[5000, 50_000])
    parser.add_argument("--n8n", default="n8n", metavar="PROGRAM")
    options = parser.parse_args()
    plain = [measures.overhead, measures.throughput, measures.open_chats, measures.warm_start, measures.memory]
    plain += [measures.growth, measures.writes_page, batches.slow_rows, batches.beside_batch, schedules]
    known = {measure.__name__: partial(on_stage, measure) for measure in plain} | {
        "batch": partial(on_stage, batches.batch, sizes=options.batch_rows),
        "queries": measures.queries,
        "two_processes": measures.two_processes,
        "n8n": partial(on_stage, beside_n8n, program=options.n8n),
        "first_run": measures.against_first_run,
    }
    if unknown := set(options.measures) - set(known):
        parser.error(f"there is no measure {unknown.pop()}. There are: {', '.join(known)}")
    print(f"{os.cpu_count()} cores, {'PostgreSQL' if os.environ.get('DATABASE_URL') else 'SQLite'}")
    for name in options.measures or [name for name in known if name not in ON_REQUEST]:
        print(f"{name}, at a load of {os.getloadavg()[0]:.1f}")
        known[name]()


if __name__ == "__main__":
    main()
