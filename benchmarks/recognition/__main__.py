"""Measure the recognising of tasks, in this process, with a database of its own.

    python -m benchmarks.recognition accuracy [SET.json ...] [--part development] [--verbose]
    python -m benchmarks.recognition speed [--flows 1000 10000]

With no file, `accuracy` takes the model-written sets in this folder.
"""

import argparse
import os
import tempfile
from pathlib import Path

import django
from django.core.management import call_command


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["accuracy", "speed"])
    parser.add_argument("sets", nargs="*", type=Path, default=sorted(Path(__file__).parent.glob("*.json")))
    parser.add_argument("--part", choices=["development", "held-out"], help="score half of each set, split by flows")
    parser.add_argument("--verbose", action="store_true", help="show each task that was not decided as labelled")
    parser.add_argument("--flows", nargs="+", type=int, default=[1000, 10_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(CUGA_HOME=home, DJANGO_SETTINGS_MODULE="cuga_site.settings")
        django.setup()
        call_command("migrate", verbosity=0)
        from benchmarks.recognition import accuracy, speed

        if options.measure == "accuracy":
            accuracy.report(options.sets, options.part, options.verbose)
        else:
            speed.report(options.flows)


if __name__ == "__main__":
    main()
