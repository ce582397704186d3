import sys
import time
from pathlib import Path
from typing import Any, BinaryIO
from uuid import UUID

import click
from tqdm import tqdm

from agent.background import Queue, drain
from agent.models import Run
from agent.tables.cells import Choices, Unclear
from cuga_site.batches import control
from cuga_site.batches.models import Batch, Row
from cuga_site.batches.upload import Settings, batch_from_upload
from cuga_site.batches.worker import sweep as sweep_batches
from cuga_site.cli.preparation import flow_named, user_named, user_option
from cuga_site.cli.terminal import echo
from cuga_site.runs.sweep import sweep as sweep_runs

SHOWN_PROBLEMS = 10


@click.command()
@click.argument("flow_name", metavar="FLOW", required=False)
@click.argument("table", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@user_option
@click.option("--yes", "-y", is_flag=True, help="Approve all writes without asking.")
@click.option(
    "--output", "-o", type=click.File("wb"), default="-", help="Where the results go: CSV, or xlsx by its name."
)
@click.option("--retry", "batch_id", type=click.UUID, help="Go on with an earlier batch, and retry its failed rows.")
@click.option("--one-at-a-time", is_flag=True, help="Run no rows side by side.")
@click.option("--column", "columns", multiple=True, metavar="PARAMETER=HEADING", help="The column of a parameter.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--header-row", type=click.IntRange(0), help="The row of the headings, or 0 if there are none.")
@click.option("--decimal-mark", type=click.Choice(["point", "comma"]))
@click.option("--date-order", type=click.Choice(["day-first", "month-first"]))
@click.option("--hidden-rows", type=click.Choice(["read", "skip"]))
@click.option("--summary-rows", type=click.Choice(["read", "skip"]), help="Totals, units and footnotes.")
def batch(
    flow_name: str | None,
    table: Path | None,
    username: str,
    yes: bool,
    output: BinaryIO,
    batch_id: UUID | None,
    one_at_a_time: bool,
    columns: tuple[str, ...],
    **choices: Any,
) -> None:
    """Run a flow once for each row of a CSV file or a workbook. Exits with 1 unless every row succeeded."""
    user = user_named(username)
    if batch_id:
        if not (work := control.batches_of(user).filter(pk=batch_id).first()):
            raise click.ClickException(f"{username} has no batch {batch_id}.")
        if work.counts[Row.State.FAILED]:
            control.retry_failed(work)
        elif work.status not in Batch.ACTIVE:
            control.start(work, one_at_a_time=one_at_a_time)
    elif flow_name and table:
        flow = flow_named(user, flow_name)
        settings = Settings(Choices(**choices), dict(pair.partition("=")[::2] for pair in columns))
        try:
            _preview(work := batch_from_upload(user, flow, table.name, [table.read_bytes()], settings))
        except Unclear as doubt:
            option = "--" + doubt.choice.replace("_", "-").replace("columns", "column")
            raise click.ClickException(str(doubt).replace(f"({doubt.choice})", f"({option})")) from None
        if flow.version.writes and not yes:
            click.confirm(f"Run {work.counts[Row.State.PENDING]:,} rows, with all their writes?", abort=True, err=True)
        control.start(work, one_at_a_time=one_at_a_time)
    else:
        raise click.UsageError("Give a flow and a table, or --retry.")
    _follow(work)
    as_workbook = getattr(output, "name", "").lower().endswith(".xlsx")
    output.writelines([control.results_xlsx(work)] if as_workbook else control.results_csv(work))
    counts = {state: count for state, count in work.counts.items() if count}
    echo(f"{work.reason} {', '.join(f'{count:,} {state}' for state, count in counts.items())}.".strip(), err=True)
    if counts.keys() & {Row.State.FAILED, Row.State.PENDING}:
        echo(f"To go on: cuga batch --user {username} --retry {work.pk}", err=True)
    sys.exit(counts.keys() != {Row.State.SUCCEEDED})


def _preview(work: Batch) -> None:
    for left_out in work.reading["left_out"]:
        echo(f"line {left_out['line']} is left out: {left_out['as']}", err=True)
    for row in work.rows.filter(state=Row.State.INVALID)[:SHOWN_PROBLEMS]:
        echo(f"line {row.line} is skipped: {row.error}", err=True)
    for tried in work.preview:
        outcome = [*tried["writes"], tried["error"] or tried["result"]]
        echo(
            "\n  ".join([f"line {tried['line']}, in a dry run: {tried['arguments']}", *filter(None, outcome)]), err=True
        )


def _follow(work: Batch) -> None:
    """Until it ends, or only rows that wait for a person are left. Ctrl-C stops it."""
    total = sum(work.counts.values())
    with tqdm(total=total, unit="row", disable=None) as bar:
        try:
            while True:
                sweep_runs([Queue.BATCH])  # no server may be running to do this
                sweep_batches()
                work.refresh_from_db()
                counts = work.counts
                left = counts[Row.State.PENDING] + counts[Row.State.STARTED]
                bar.update(total - left - bar.n)
                if work.status not in Batch.ACTIVE or _only_waits(work):
                    break
                time.sleep(0.3)
        except KeyboardInterrupt:
            control.stop(work)
            drain()
            work.refresh_from_db()
    if waiting := _waiting(work):
        echo(f"{waiting:,} rows ask whether a write took effect. Answer them at /batches/{work.pk}/.", err=True)


def _only_waits(work: Batch) -> bool:
    """A running batch has no lease while none of its rows can begin."""
    idle = work.status == Batch.Status.RUNNING and not work.lease
    return idle and 0 < _waiting(work) == work.counts[Row.State.STARTED]


def _waiting(work: Batch) -> int:
    return work.rows.filter(state=Row.State.STARTED, run__status=Run.Status.WAITING).count()
