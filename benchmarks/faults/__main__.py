"""Strike the product while it writes, and count what went wrong: python -m benchmarks.faults

`scaled` needs initdb, postgres (with pgvector) and valkey-server on PATH. The model is scripted.
"""

import sys
import tempfile
from pathlib import Path

import click

from benchmarks.faults.harness import endure
from benchmarks.faults.plan import KINDS, plan


@click.command(help=__doc__)
@click.option("--way", "ways", multiple=True, type=click.Choice(list(KINDS)), help="Both, unless given.")
@click.option("--faults", default=105, show_default=True, help="For each way of running.")
@click.option("--seed", default=1, show_default=True)
@click.option("--triggers", is_flag=True, help="Strike schedules and webhooks, in place of what a person starts.")
def main(ways: tuple[str, ...], faults: int, seed: int, triggers: bool) -> None:
    violated = False
    for way in ways or KINDS:
        home = Path(tempfile.mkdtemp(prefix=f"cuga-faults-{way}-"))
        report = endure(way, plan(way, faults, seed, triggers), home, lambda fault: click.echo(fault, err=True))
        click.echo(f"\n{way}, seed {seed}: {report.faults.total()} faults, with the logs in {home}")
        for name, count in {**report.faults, **report.figures, "violations": len(report.violations)}.items():
            click.echo(f"{count:>7,}  {name}")
        for violation in report.violations:
            click.echo(violation)
        violated |= bool(report.violations)
    sys.exit(violated)


main()
