"""Whether memory helps on WorkBench's tasks that it has not seen, with flows off.

    python -m benchmarks.memory.workbench FOLDER [--part development|test] [--rows met unmet corrections] [--verbose]

Each met family has one task in the user's past, which a script solves, as a stronger model would have. Then each scored
task is done with memory and without, as a dry run, which teaches nothing. One that is told nothing has the same prompt
both ways, so it runs once.
"""

import argparse
import math
import os
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.memory.corrections import CORRECTIONS, is_right
from benchmarks.memory.setup import configure, product
from benchmarks.memory.split import parts_of
from benchmarks.workbench.__main__ import next_block, normal, published
from benchmarks.workbench.office import Office
from benchmarks.workbench.programs import blocks_for
from tests.support.scripted_model import ScriptedModel


def ask(user, task, conversation=None, dry=True, verbose=False):
    from agent import background
    from cuga_site.runs.start import start_task

    run = start_task(user, task, conversation, approve_writes=True, dry=dry)
    background.drain()
    run.refresh_from_db()
    for step in run.steps.filter(kind="code") if verbose else ():
        print(f"      {step.input!r} {step.error}")
    return run


def solves(run, row):
    writes = [(step.name.removeprefix("office_"), step.input) for step in run.steps.filter(writes=True)]
    texts = [(name, {key: str(value) for key, value in body.items() if value is not None}) for name, body in writes]
    return run.status == "succeeded" and normal(texts) == published(row)


def told(run):
    return len(run.details.get("guidelines", ())) + len(run.details.get("precedents", ()))


def live_through(user, rows, office):
    from memory.recall.precedents import of_user

    with closing(ScriptedModel()) as script, patch.dict(os.environ, script.environment):
        for row in rows:
            script.says(row["query"], partial(next_block, blocks_for(row, office)))
            ask(user, row["query"], dry=False)
    print(f"{of_user(user).count()} of {len(rows)} past tasks became precedents")


def compare(settings, user, rows, verbose):
    pairs = []
    for row in rows:
        configure(settings, evolve={"enabled": True})
        without = helped = ask(user, row["query"], verbose=verbose)
        if told(helped):
            configure(settings, evolve={"enabled": False})
            without = ask(user, row["query"], verbose=verbose)
        pairs.append((solves(without, row), solves(helped, row)))
        times = f"{without.seconds:.0f} s, {helped.seconds:.0f} s"
        print(f"without, with: {pairs[-1]}, told {told(helped)}, {times}  {row['query']!r}", flush=True)
    configure(settings, evolve={"enabled": True})
    gained, lost = pairs.count((False, True)), pairs.count((True, False))
    chance = 2 * sum(math.comb(gained + lost, k) for k in range(min(gained, lost) + 1)) / 2 ** (gained + lost)
    before, after = (share(sum(each), len(pairs)) for each in zip(*pairs, strict=True))
    print(f"Without memory {before}; with it {after}. Gained {gained}, lost {lost}; sign test p = {min(chance, 1):.3f}")


def correct(cases, office, verbose):
    """A script gives the wrong answer, and the one that is accepted. The model reads the correction, and all after."""
    from agent.errors import RunError
    from agent.models import Conversation
    from cuga_site.cli.preparation import user_named
    from memory.corrections import remarks

    applied, misapplied = [], []
    for number, case in enumerate(cases):
        user = user_named(f"corrector{number}")
        chat = Conversation.objects.create(owner=user)
        with closing(ScriptedModel()) as script, patch.dict(os.environ, script.environment):
            script.codes(case.task, case.first_answer)
            script.codes(case.correction, case.accepted_answer)
            with patch.object(remarks, "read_soon"):
                answer = [ask(user, said, chat, dry=False) for said in (case.task, case.correction)][-1]
        remarks.read_due()
        print(f"{case.correction!r} was kept as: {answer.remark.guideline}", flush=True)
        for task, expected in case.bears_on.items():
            run = ask(user, task, verbose=verbose)
            applied.append(is_right(run.result, expected(office.tables)))
            print(f"  applied: {applied[-1]}, told {told(run)}  {task}", flush=True)
        for task, expected in case.other.items():
            with patch("agent.runs.execution.Execution.ask_model", side_effect=RunError("It is only recalled for.")):
                run = ask(user, task)
            run = ask(user, task, verbose=verbose) if told(run) else run
            misapplied.append(bool(told(run)) and not is_right(run.result, expected(office.tables)))
            print(f"  wrong after being told: {misapplied[-1]}, told {told(run)}  {task}", flush=True)
    print(f"Applied in {share(sum(applied), len(applied))}.")
    print(f"Of the other tasks, wrong after being told: {share(sum(misapplied), len(misapplied))}.")


def share(count, total, z=1.96):
    """With Wilson's 95% interval."""
    middle, margin = count + z**2 / 2, z * math.sqrt(count * (total - count) / total + z**2 / 4)
    low, high = ((middle + sign * margin) / (total + z**2) for sign in (-1, 1))
    return f"{count} of {total} ({abs(low):.0%} to {high:.0%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    rows = ["met", "unmet", "corrections"]
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=["development", "test"], default="development")
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument("--tasks", type=int, nargs="+", default=[1], help="which of each family are scored, from 1")
    parser.add_argument("--home", type=Path, help="keeps the model's prompt cache between calls")
    parser.add_argument("--verbose", action="store_true", help="show the model's code")
    options = parser.parse_args()
    os.environ.pop("DATABASE_URL", None)
    os.environ.update(CUGA_CLOCK__FIXED_AT="2023-11-30T00:00:00Z", CUGA_CLOCK__TIME_ZONE="UTC")
    part = parts_of(options.folder)[options.part]
    with product(options.home) as settings, closing(Office(options.folder)) as office:
        from django.contrib.auth.models import User

        from agent.solver.solve import warm_up
        from agent.tools.registry import toolbox_for
        from cuga_site.cli.preparation import user_named

        settings.CUGA_EXTRA_SERVERS = {"office": {"url": f"{office.url}/openapi.json"}}
        configure(settings, features={"save_reuse": False, "cuga_mode": "fast"}, memory={"recall_seconds": 10})
        User.objects.all().delete()
        warm_up(toolbox_for(user := user_named("benchmark")))
        if {"met", "unmet"} & set(options.rows):
            live_through(user, [tasks[0] for tasks in part.met], office)
        for name, families in (("met", part.met), ("unmet", part.unmet)):
            if name in options.rows:
                print(f"Families that it has {'met' if name == 'met' else 'not met'}:")
                scored = [tasks[place] for place in options.tasks for tasks in families if place < len(tasks)]
                compare(settings, user, scored, options.verbose)
        if "corrections" in options.rows:
            correct(CORRECTIONS[options.part], office, options.verbose)


if __name__ == "__main__":
    main()
