"""What a person can do with a batch. The page, REST and the command line all call these."""

import uuid
from collections.abc import Iterator

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from agent.errors import Conflict
from agent.models.deletion import delete_rows
from agent.runs.lifecycle import lease_end
from agent.tables.csv_export import csv_chunks
from agent.values import Json
from cuga_site.batches.models import Batch, Row
from cuga_site.batches.worker import dispatch, obstacle

ROWS_AT_A_TIME = 500


def batches_of(user: User) -> QuerySet[Batch]:
    return Batch.objects.filter(owner=user).exclude(status=Batch.Status.READING)


def start(batch: Batch) -> None:
    """Approve a previewed batch with all its writes, or go on with one that was stopped."""
    _set_going(batch, (Batch.Status.PREVIEW, Batch.Status.STOPPED), "Only a previewed or stopped batch can start.")


def retry_failed(batch: Batch) -> None:
    with transaction.atomic():
        _set_going(batch, (Batch.Status.STOPPED, Batch.Status.FINISHED), "Wait for the batch to end, or stop it.")
        if not batch.rows.filter(state=Row.State.FAILED).update(state=Row.State.PENDING, error=""):
            raise Conflict("No row has failed.")


def stop(batch: Batch) -> None:
    """The row that is under way ends first."""
    stopped = {"status": Batch.Status.STOPPED, "reason": "You stopped it.", "lease": None, "due_at": lease_end()}
    if not Batch.objects.filter(pk=batch.pk, status__in=Batch.ACTIVE).update(**stopped):
        raise Conflict("The batch is not running.")


def delete(batch: Batch) -> None:
    """Its runs stay, as the record of its writes."""
    if not delete_rows(Batch.objects.filter(pk=batch.pk).exclude(status__in=Batch.ACTIVE)):
        raise Conflict("Stop the batch first.")


def results_csv(batch: Batch) -> Iterator[bytes]:
    return csv_chunks(_result_rows(batch))


def _result_rows(batch: Batch) -> Iterator[list[Json]]:
    yield [*batch.columns, *(f"batch_{name}" for name in ("line", "status", "result", "error"))]
    last = 0
    # No cursor stays open, since each piece may be pulled on another thread.
    while rows := list(batch.rows.filter(line__gt=last)[:ROWS_AT_A_TIME]):
        yield from ([*row.cells, row.line, row.state, row.result, row.error] for row in rows)
        last = rows[-1].line


def _set_going(batch: Batch, statuses: tuple[str, ...], otherwise: str) -> None:
    if reason := obstacle(batch):
        raise Conflict(reason)
    fresh = {"reason": "", "failures_in_a_row": 0, "pauses_in_a_row": 0, "due_at": lease_end()}
    ready, lease = Batch.objects.filter(pk=batch.pk, status__in=statuses), uuid.uuid4()
    if not ready.update(status=Batch.Status.RUNNING, lease=lease, **fresh):
        raise Conflict(otherwise)
    dispatch(batch.pk, lease)
