"""Whether memory helps: learn on 16 tasks against a quirky API, then score 22 others with and without it.

    python -m benchmarks.memory.quirks [--passes learn,with,without] [--home FOLDER] [--verbose]

Nothing is learned while tasks are scored, and nobody tells memory which answers were right. A first try is a right
answer after one model call. With --home, the passes can be run one at a time.
"""

import argparse
import math
import os
import statistics
from contextlib import closing
from pathlib import Path

from agent.values import leaves
from benchmarks.memory import depot
from benchmarks.memory.setup import configure, product

TURNS = 4


def is_right(result, expected):
    found = [value for _, value in leaves(result)]
    if isinstance(expected, str):
        return expected in found
    return len(found) == 1 and type(found[0]) in (int, float) and math.isclose(found[0], expected, abs_tol=0.051)


def attempt(user, task, expected, verbose):
    from agent import background
    from cuga_site.chat.runs import start_task

    run = start_task(user, task)
    background.drain()
    run.refresh_from_db()
    right = run.status == "succeeded" and is_right(run.result, expected)
    told = len(run.details.get("guidelines", ()))
    print(f"{'right' if right else 'WRONG'} {run.model_calls} calls, {told} guidelines, {run.seconds:3.0f} s  {task}")
    if verbose and not (right and run.model_calls == 1):
        for step in run.steps.filter(kind="code"):
            print(f"      {step.input!r} {step.error}")
    return right, run.model_calls


def learn(user, verbose):
    from django.utils import timezone

    from memory.learning.worker import learn_due
    from memory.models import Guideline, Trajectory

    for tasks in depot.QUIRKS.values():
        for task, expected in tasks[:2]:
            attempt(user, task, expected, verbose)
            Trajectory.objects.filter(state="queued").update(due_at=timezone.now())
            learn_due()
    for guideline in Guideline.objects.order_by("pk"):
        print(f"[{guideline.status}, support {guideline.support}, {guideline.stage}] {guideline.content}")


def score(name, user, verbose):
    from memory.models import Trajectory, Use

    groups = {"with quirks": [task for tasks in depot.QUIRKS.values() for task in tasks[2:]], "plain": depot.PLAIN}
    for group, tasks in groups.items():
        rows = []
        for task, expected in tasks:
            rows.append(attempt(user, task, expected, verbose))
            Trajectory.objects.filter(state="queued").delete()
            Use.objects.all().delete()  # so that no scored task retires a guideline
        first, right = sum(row == (True, 1) for row in rows), sum(right for right, _ in rows)
        print(
            f"== {name} memory, {group}: first try {first}/{len(rows)} ({first / len(rows):.0%}), "
            f"right in the end {right}/{len(rows)}, {statistics.mean(calls for _, calls in rows):.2f} model calls"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--passes", default="learn,with,without")
    parser.add_argument("--home", type=Path, help="keep what is learned in this folder")
    parser.add_argument("--verbose", action="store_true", help="show the code of tasks that took more than one try")
    options = parser.parse_args()
    if unknown := set(passes := options.passes.split(",")) - {"learn", "with", "without"}:
        parser.error(f"unknown pass {unknown.pop()}")
    os.environ.pop("DATABASE_URL", None)
    with product(options.home) as settings, closing(depot.serve()) as service:
        from cuga_site.cli.preparation import user_named

        settings.CUGA_EXTRA_SERVERS = {"depot": {"url": f"{service.url}/openapi.json"}}
        for name in passes:
            memory = {"evolve": {"enabled": name != "without"}, "memory": {"recall_seconds": 10}}
            configure(settings, limits={"turns": TURNS}, **memory)
            if name == "learn":
                learn(user_named("benchmark"), options.verbose)
            else:
                score(name, user_named("benchmark"), options.verbose)


if __name__ == "__main__":
    main()
