"""Import recorded runs twice, check that nothing is lost or doubled, and show what some of them teach.

    python -m benchmarks.memory.trajectories FILE.jsonl [--learn 10]

The runs to learn from are spread evenly over the file.
"""

import argparse
import json
import os
import time
from pathlib import Path

from benchmarks.memory.setup import product


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--learn", type=int, default=10, help="how many runs to learn from")
    options = parser.parse_args()
    os.environ.pop("DATABASE_URL", None)
    with product(model=options.learn > 0):
        from cuga_site.cli.preparation import user_named
        from memory import import_export, learning_queue, namespaces
        from memory.learning import screening
        from memory.learning.events import events_in
        from memory.learning.fixes import fixes_in

        namespace, data = namespaces.personal(user_named("benchmark")), options.file.read_bytes()
        print("First import:", import_export.import_file(data, namespace))
        back = "".join(import_export.exported(namespace.trajectories.all())).splitlines()
        records = [json.loads(line) for line in data.splitlines() if line.strip()]
        print(
            f"Exported unchanged: {sum(json.loads(a) == b for a, b in zip(back, records, strict=True))}/{len(records)}"
        )
        runs = list(namespace.trajectories.order_by("created_at"))
        fixes = {tip.content for run in runs for tip in fixes_in(events_in(run.messages), run.outcome != "failed")}
        print(f"Fixes found by program in all of them: {sorted(fixes)}")
        chosen = runs[:: max(1, len(runs) // options.learn)][: options.learn] if options.learn else []
        namespace.trajectories.exclude(pk__in=[run.pk for run in chosen]).update(state="skipped")
        objection = screening.objection

        def showing(content, *others):
            print("The model wrote:", content)
            return objection(content, *others)

        screening.objection = showing
        for run in chosen:
            started = time.perf_counter()
            learning_queue.learn(run)
            run.refresh_from_db()
            print(f"Run {runs.index(run) + 1} ({run.outcome}, {time.perf_counter() - started:.0f} s): {run.analysis}")
        before = namespace.guidelines.count()
        print("Second import:", import_export.import_file(data, namespace))
        learning_queue.learn_due()
        print(f"Guidelines: {before} before it, {namespace.guidelines.count()} after")


if __name__ == "__main__":
    main()
