"""How often the agent solves demo tasks, and what each piece of the help for a small model is worth.

    python -m benchmarks.agent [--set choosing|scoring] [--leave-out PIECE ...] [--verbose]

It uses the configured model, or else the local one (CUGA_MODEL__LOCAL, CUGA_MODEL__LOCAL_BITS), in dry runs with memory
off. The default model was chosen on the set "choosing", so only "scoring" says what to expect. --leave-out does each
task again without such a piece, if it had a part in it.
"""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from unittest.mock import patch

import django

from benchmarks.agent.pieces import PIECES
from benchmarks.agent.tasks import TODAY, tasks


def solve(user, task, check, before=None, left_out="", verbose=False):
    """Whether it was right, its run, and the pieces that had a part in it."""
    from agent import background
    from agent.assist import small_model
    from agent.models import Conversation, Run, Step
    from agent.runs.result_in_words import answer_from
    from cuga_site.runs.start import start_task

    chat, used = Conversation.objects.create(owner=user), set()
    if before:
        said = {"task": before[0], "result": before[1], "answer": answer_from(before[1])}
        Run.objects.create(owner=user, conversation=chat, status="succeeded", **said)

    def watched(name, piece, without):
        def call(*arguments):
            if name != left_out and (given := piece(*arguments)) != without(*arguments):
                used.add(name)
                return given
            return without(*arguments)

        return call

    with ExitStack() as patches:
        for name, without in PIECES.items():
            patches.enter_context(patch.object(small_model, name, watched(name, getattr(small_model, name), without)))
        run = start_task(user, task, chat, dry=True)
        background.drain()
    run.refresh_from_db()
    writes = list(run.steps.filter(writes=True, state=Step.State.DRY))
    right = run.status == "succeeded" and check(run.result, writes) and (hasattr(check, "writes") or not writes)
    verdict = "right" if right else "WRONG" if run.status == "succeeded" else "failed"
    print(f"  {verdict:6} {run.model_calls} calls {run.seconds:3.0f} s  {task}  {sorted(used)}", flush=True)
    for step in run.steps.filter(kind="code") if verbose and not right else ():
        print(step.input, "\n->", step.error)
    return right, run, used


def summary(outcomes):
    right, runs, _ = zip(*outcomes, strict=True)
    wrong = sum(run.status == "succeeded" for run in runs) - sum(right)
    calls, seconds = sum(run.model_calls for run in runs), statistics.median(run.seconds for run in runs)
    return f"{sum(right)} of {len(runs)} right, {wrong} wrong with no error, {calls} calls, median {seconds:.1f} s"


def measure(options):
    from django.contrib.auth.models import User

    from agent.solver.solve import warm_up
    from agent.tools.registry import toolbox_for
    from cuga_site.demo import samples, seed

    samples.write_sample_files()
    user, started = User.objects.create(username="benchmark"), time.perf_counter()
    warm_up(toolbox_for(user))
    print(f"Warmed up in {time.perf_counter() - started:.0f} s", flush=True)
    chosen = tasks(seed.seed_records(TODAY), samples.FILES)[options.set]
    outcomes = [solve(user, *task, verbose=options.verbose) for task in chosen]
    print("All pieces:", summary(outcomes))
    for name in options.leave_out:
        if touched := [(task, outcome) for task, outcome in zip(chosen, outcomes, strict=True) if name in outcome[2]]:
            without = summary([solve(user, *task, left_out=name) for task, _ in touched])
            print(f"{name}: with it {summary([outcome for _, outcome in touched])}; without it {without}", flush=True)
        else:
            print(f"{name}: no part in any task")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--set", choices=["choosing", "scoring"], default="scoring")
    parser.add_argument("--leave-out", nargs="+", choices=PIECES, default=[])
    parser.add_argument("--verbose", action="store_true", help="show the code of tasks that went wrong")
    options = parser.parse_args()
    with ExitStack() as stack:
        os.environ.pop("DATABASE_URL", None)
        os.environ.pop("REDIS_URL", None)
        os.environ.update(
            DJANGO_SETTINGS_MODULE="cuga_site.settings",
            CUGA_HOME=stack.enter_context(tempfile.TemporaryDirectory()),
            CUGA_CLOCK__FIXED_AT=f"{TODAY}T12:00:00",
            CUGA_ADVANCED_FEATURES__ENABLE_MEMORY="false",
        )
        django.setup()
        from django.conf import settings

        from agent.llm.endpoint import uses_local_model
        from agent.llm.local.supervisor import serving_local_model
        from cuga_site.cli.preparation import migrate
        from cuga_site.demo.service import serving_demo

        migrate()
        if uses_local_model():
            stack.enter_context(serving_local_model())
        print("Model:", settings.CUGA.model.local if uses_local_model() else os.environ.get("MODEL_NAME"))
        stack.enter_context(serving_demo("demo_crm"))
        measure(options)


if __name__ == "__main__":
    main()
