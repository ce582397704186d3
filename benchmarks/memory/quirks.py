"""Whether memory helps: learn on one task for each quirk of an API, then score others with and without it.

    python -m benchmarks.memory.quirks [--passes learn,score] [--rounds 1 2 3] [--home FOLDER] [--verbose]

A round is one new task for each of the eight quirks, and two plain tasks. Nothing is learned while tasks are scored,
and nobody tells memory which answers were right. A first try is a right answer after one model call. A task that was
told no guideline has the same prompt without memory, so its one run counts for both. With --home, a later call goes
on where the last one stopped.
"""

import argparse
import math
import os
import statistics
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from agent.values import leaves
from benchmarks.memory import depot
from benchmarks.memory.setup import configure, product

TURNS = 3


def is_right(result, expected):
    """The value, or the one record that holds it."""
    found = [value for _, value in leaves(result)]
    if isinstance(expected, str) or isinstance(result, dict):
        return expected in found
    return len(found) == 1 and type(found[0]) in (int, float) and math.isclose(found[0], expected, abs_tol=0.051)


def attempt(user, task, expected, verbose):
    from agent import background
    from cuga_site.runs.start import start_task

    run = user.runs.filter(task=task, ended_at__isnull=False).last() or start_task(user, task)
    background.drain()
    run.refresh_from_db()
    right = run.status == "succeeded" and is_right(run.result, expected)
    told = len(run.details.get("guidelines", ()))
    print(f"{'right' if right else 'WRONG'} {run.model_calls} calls, {told} guidelines, {run.seconds:3.0f} s  {task}")
    if verbose and not (right and run.model_calls == 1):
        for step in run.steps.filter(kind="code"):
            print(f"      {step.input!r} {step.error}")
    return right, run.model_calls, told


def learn(user, verbose):
    from django.utils import timezone

    from memory.learning_queue import learn_due
    from memory.models import Guideline, Trajectory

    for tasks in depot.QUIRKS.values():
        attempt(user, *tasks[0], verbose)
        Trajectory.objects.filter(state="queued").update(due_at=timezone.now())
        learn_due()
    for guideline in Guideline.objects.order_by("pk"):
        print(f"[{guideline.status}, support {guideline.support}, {guideline.stage}] {guideline.content}")


def score(settings, user, rounds, verbose):
    from cuga_site.cli.preparation import user_named
    from memory.models import Trajectory, Use

    rows = defaultdict(list)
    for number in rounds:
        chosen = [("quirky", tasks[-number]) for tasks in depot.QUIRKS.values()]
        chosen += [("plain", task) for task in depot.PLAIN[number - 1 :: 3]]
        for group, (task, expected) in chosen:
            told = True
            for memory, who in (("with", user), ("without", user_named("control"))):
                configure(settings, evolve={"enabled": memory == "with"})
                if told:
                    print(f"{memory:8}", end="")
                    right, calls, told = attempt(who, task, expected, verbose)
                rows[group, memory].append((right, calls))
                Trajectory.objects.filter(state="queued").delete()
                Use.objects.all().delete()  # so that no scored task retires a guideline
        for (group, memory), scored in rows.items():
            first, right = scored.count((True, 1)), sum(right for right, _ in scored)
            print(
                f"After round {number}, {group} tasks {memory} memory: first try {first}/{len(scored)}, "
                f"right in the end {right}, {statistics.mean(calls for _, calls in scored):.2f} model calls a task"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--passes", default="learn,score", choices=["learn", "score", "learn,score"])
    parser.add_argument("--rounds", type=int, nargs="+", default=[1, 2, 3], choices=[1, 2, 3])
    parser.add_argument("--home", type=Path, help="keep what is learned in this folder")
    parser.add_argument("--verbose", action="store_true", help="show the code of tasks that took more than one try")
    options = parser.parse_args()
    os.environ.pop("DATABASE_URL", None)
    with product(options.home) as settings, closing(depot.serve()) as service:
        from cuga_site.cli.preparation import user_named

        settings.CUGA_EXTRA_SERVERS = {"depot": {"url": f"{service.url}/openapi.json"}}
        configure(settings, limits={"turns": TURNS}, memory={"recall_seconds": 10})
        if "learn" in options.passes:
            learn(user_named("benchmark"), options.verbose)
        if "score" in options.passes:
            score(settings, user_named("benchmark"), options.rounds, options.verbose)


if __name__ == "__main__":
    main()
