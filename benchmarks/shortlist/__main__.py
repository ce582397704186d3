"""For how many chores the prompt shows the signature of every tool that they need. No model or service is called.

python -m benchmarks.shortlist --gitea FILE --slack FILE [--set choosing|scoring]

The files are the services' OpenAPI descriptions. The search was tuned on the set "choosing".
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import django

from benchmarks.shortlist.chores import SETS


def measure(api, document, tasks):
    from django.conf import settings
    from django.contrib.auth.models import User

    from agent.llm import embeddings
    from agent.models import Run
    from agent.runs.assignment import Brief
    from agent.runs.execution import Execution
    from agent.runs.journal import Journal
    from agent.solver.prompt import Briefing
    from agent.solver.shortlist.choice import shortlist

    settings.CUGA_EXTRA_SERVERS = {api: {"url": str(Path(document).resolve())}}
    user, whole, sizes, counts, seconds = User.objects.get_or_create(username="benchmark")[0], 0, [], [], []
    embeddings.preload().result()
    for task, needed in tasks.items():
        execution, started = Execution(Journal(Run(owner=user))), time.process_time()
        shown = shortlist(execution, Brief(task))
        seconds.append(time.process_time() - started)
        messages = Briefing(Brief(task), shown, execution.toolbox, execution.moment).messages("lite")
        prompt = "\n".join(message["content"] for message in messages)
        if missing := [name for name in needed.split() if f"{api}_{name}(" not in prompt]:
            print(f"  {task}: no {', '.join(missing)}")
        whole += not missing
        sizes.append(len(prompt))
        counts.append(len(shown))
    print(
        f"{api}: {whole} of {len(tasks)} chores, with {min(counts)} to {max(counts)} tools in at most {max(sizes):,} "
        f"characters. Choosing took {seconds[0]:.1f} s of processor time at first, and then {max(seconds[1:]):.2f} s."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for api in SETS["scoring"]:
        parser.add_argument(f"--{api}", metavar="FILE", required=True)
    parser.add_argument("--set", choices=SETS, default="scoring")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(DJANGO_SETTINGS_MODULE="cuga_site.settings", CUGA_HOME=home)
        os.environ.update(
            OPENAI_BASE_URL="http://localhost/unused", MODEL_NAME="none", CUGA_MODEL__CONTEXT_TOKENS="128000"
        )
        django.setup()
        from cuga_site.cli.preparation import migrate

        migrate()
        for api, chores in SETS[options.set].items():
            measure(api, getattr(options, api), dict(chores))


if __name__ == "__main__":
    main()
