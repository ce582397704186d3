"""Teach generated task families from two examples that share coincidences, and replay them on other values and days.

    python -m benchmarks.generalizing [--first SEED] [--families COUNT] [--verbose]

Seeds below 1,000,000 are for working on the product. The figures in the docs come from seeds that were run once.
The model is scripted: it knows a family's two examples and nothing else, so it can neither write a function nor solve
the fresh example. A question is answered by what the right program does, and declined if no option is right.
"""

import argparse
import contextlib
import json
import logging
import os
import re
import statistics
import tempfile
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import django
from django.core.management import call_command

from benchmarks.generalizing.desk import Desk, meaning
from benchmarks.generalizing.families import Family
from tests.support.scripted_model import ScriptedModel


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--families", type=int, default=500)
    parser.add_argument(
        "--verbose", action="store_true", help="show each question, and all that was not saved or replayed"
    )
    options = parser.parse_args()
    desk, model = Desk(), ScriptedModel()
    with tempfile.TemporaryDirectory() as home, contextlib.closing(desk), contextlib.closing(model):
        Path(home, "mcp_servers.yaml").write_text(f"services:\n  - desk:\n      url: {desk.url}/openapi.json\n")
        os.environ |= model.environment | {"CUGA_HOME": home, "DATABASE_URL": "", "CUGA_EVOLVE__ENABLED": "false"}
        os.environ |= {"DJANGO_SETTINGS_MODULE": "cuga_site.settings", "REDIS_URL": ""}
        django.setup()
        logging.disable(logging.INFO)
        call_command("migrate", verbosity=0)
        bench = Bench(desk, model, options.verbose)
        with contextlib.suppress(KeyboardInterrupt):
            for seed in range(options.first, options.first + options.families):
                bench.measure(Family(seed))
    bench.report()


class Bench:
    """The product runs in this process, so that its clock can be set for each task."""

    def __init__(self, desk, model, verbose):
        self.desk, self.model, self.verbose = desk, model, verbose
        self.saves, self.replays, self.seconds, self.processor = Counter(), Counter(), [], []

    def measure(self, family):
        from django.contrib.auth.models import User

        from cuga_site.runs.start import start_save

        user, (first, second) = User.objects.create(username=f"user{family.seed}"), family.taught
        self.model.script.clear()
        for case in family.taught:
            self.model.codes(case.task, family.program(case.task, first.now))
        run = self.send(user, first)
        assert run.status == "succeeded", (family.seed, first.task, run.error)
        started = time.process_time()
        saving = settled(start_save(run, [second.task]))
        while saving.status == "waiting":
            self.saves["questions"] += 1
            self.say(family, saving.question["text"], *saving.question["choices"].values())
            saving = answered(saving, right_answer(family, saving.question))
        self.saves.update(["families", "saved" if saving.flow else "not saved"])
        if not saving.flow:
            return self.say(family, f"not saved: {first.task}", second.task, saving.error)
        self.processor.append(time.process_time() - started)
        waited = sum(step.seconds for step in saving.steps.filter(kind__in=["model", "call"]))
        self.seconds.append(saving.seconds - waited)
        self.model.script.clear()
        return self.replays.update(self.replay(user, family, case, saving.result["code"]) for case in family.replays)

    def replay(self, user, family, case, code):
        run, how = self.send(user, case), "unasked"
        if run.status == "waiting":  # an offer, which counts as it stands
            run, how = answered(run, {"approve": True}), "after an offer"
        calls = meaning((step.name, step.input) for step in run.steps.filter(kind="call"))
        if run.route != "replay" and not calls:
            kind = "refused for a character" if "may not" in run.details.get("derailed", "") else "left to the agent"
            self.say(family, f"{kind}: {case.task}", run.details.get("derailed", ""))
            return kind
        if (calls, run.result) == (right := self.desk.outcome(family.program(case.task, case.now))):
            return f"right, {how}"
        print(f"wrong, {how}: seed {family.seed} {family.kinds}", case, calls, right, run.error, code, sep="\n  ")
        return f"wrong, {how}"

    def send(self, user, case):
        from django.conf import settings

        from cuga_site.runs.start import start_task

        clock = settings.CUGA.clock.model_copy(update={"fixed_at": case.now, "time_zone": str(case.now.tzinfo)})
        settings.CUGA, self.desk.rows = settings.CUGA.model_copy(update={"clock": clock}), case.rows
        return settled(start_task(user, case.task, approve_writes=True))

    def say(self, family, *lines):
        if self.verbose:
            print(f"seed {family.seed} {family.kinds}", *filter(None, lines), sep="\n  ")

    def report(self):
        saves, replays = self.saves, self.replays
        print(f"{saves['families']} families: {saves['saved']} saved ({saves['saved'] / saves['families']:.1%})")
        print(f"{saves['questions']} questions, {saves['questions'] / saves['families']:.2f} a save")
        for what, seconds in {"beyond model and tool time": self.seconds, "this process's CPU": self.processor}.items():
            print(f"a save, {what}: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")
        print(f"{sum(count for kind, count in replays.items() if 'wrong' in kind)} wrong of {replays.total()} tasks")
        for kind, count in sorted(replays.items()):
            print(f"{count:5} ({count / replays.total():.1%}) {kind}")


def right_answer(family, question):
    """Stands in for a user who knows what they mean."""
    found, now = re.match(r"(?:On \w+, (.+?), you|You) ask: “(.*)”", question["text"]), family.taught[0].now
    if found[1]:
        now = datetime.combine(datetime.strptime(f"{found[1]} +0000", "%d %B %Y %z").date(), now.timetz())
    right = family.arguments(found[2], now)
    for key, option in question["choices"].items():
        shown = re.findall(r"(\w+) = (.*?)(?: \([^()]*\))?(?=, \w+ = |$)", option)
        if all(right.get(name) == json.loads(value) for name, value in shown):
            return {"text": key}
    return {"approve": False}


def answered(run, reply):
    from cuga_site.runs.answer import answer_question

    answer_question(run, reply)
    return settled(run)


def settled(run):
    from agent import background

    background.drain()
    run.refresh_from_db()
    return run


if __name__ == "__main__":
    main()
