"""What a person can do with a batch. The page, REST and the command line all call these."""

import uuid
from collections.abc import Iterator

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, QuerySet

from agent.errors import Conflict
from agent.models import Write
from agent.models.deletion import delete_rows
from agent.runs import ledger
from agent.runs.lifecycle import lease_end
from agent.tables.csv_export import csv_chunks
from agent.tables.xlsx_export import xlsx_file
from agent.values import Json
from cuga_site.batches.models import RESULT_COLUMNS, Batch, Row, Upload
from cuga_site.batches.worker import current_version, dispatch
from flows.models import FlowVersion

ROWS_AT_A_TIME = 500
ENDED = (Batch.Status.STOPPED, Batch.Status.FINISHED)
OVERTAKEN = "It was under way when the backup was made, and may have made more writes since. Look in the service first."


def batches_of(user: User) -> QuerySet[Batch]:
    return Batch.objects.filter(owner=user).exclude(status=Batch.Status.READING)


def start(batch: Batch, version: int | None = None, one_at_a_time: bool = False) -> None:
    """Approve a previewed batch with all its writes, or go on with one that was stopped.

    If the flow's code has changed, this approves the new version, whose number is needed unless the flow is one's own.
    """
    if batch.reading.get("asks"):
        raise Conflict(batch.reason)
    if not _set_going(batch, (Batch.Status.PREVIEW, Batch.Status.STOPPED), version, one_at_a_time):
        raise Conflict("This batch has already started or finished.")
    Upload.objects.filter(batch=batch).delete()


def retry_failed(batch: Batch, version: int | None = None) -> None:
    with transaction.atomic():
        if not batch.rows.filter(state=Row.State.FAILED).update(state=Row.State.PENDING, error=""):
            raise Conflict("No row has failed.")
        _set_going(batch, ENDED, version)


def settle(batch: Batch, line: int, took_effect: bool, version: int | None = None) -> None:
    """Say what became of a row's unknown write, and let the row go on."""
    with transaction.atomic():
        row = batch.rows.select_for_update().filter(line=line, state=Row.State.UNKNOWN).first()
        if row is None or not (unknown := unknown_writes(row)):
            raise Conflict("This row has no write of unknown outcome.")
        for write in unknown:
            ledger.settle_by_person(write, took_effect)
        batch.rows.filter(pk=row.pk).update(state=Row.State.PENDING, error="")
        if batch.status == Batch.Status.FINISHED:  # the other rows of a stopped one are not approved by this
            _set_going(batch, ENDED, version)


def unknown_writes(row: Row) -> list[Write]:
    """None for a row that a backup overtook, since it may have made writes that the ledger does not hold."""
    sent = Write.objects.filter(owner=row.batch.owner_id, scope=row.scope, state=Write.State.OPEN)
    return [] if row.error == OVERTAKEN else list(sent)


def stop(batch: Batch) -> None:
    """Rows that have begun to write end first."""
    stopped = {"status": Batch.Status.STOPPED, "reason": "You stopped it.", "lease": None, "due_at": lease_end()}
    if not Batch.objects.filter(pk=batch.pk, status__in=Batch.ACTIVE).update(**stopped):
        raise Conflict("The batch is not running.")


def delete(batch: Batch) -> None:
    """Its runs stay, as the record of its writes."""
    if not delete_rows(Batch.objects.filter(pk=batch.pk).exclude(status__in=Batch.ACTIVE)):
        raise Conflict("Stop the batch first.")


def results_csv(batch: Batch) -> Iterator[bytes]:
    return csv_chunks(_result_rows(batch))


def results_xlsx(batch: Batch) -> bytes:
    return xlsx_file(list(_result_rows(batch)))


def _result_rows(batch: Batch) -> Iterator[list[Json]]:
    """The last column ties a row to its writes, in case the file is uploaded again."""
    yield [*batch.columns, *RESULT_COLUMNS]
    last, flow_id = 0, batch.version and batch.version.flow_id
    # No cursor stays open, since each piece may be pulled on another thread.
    while rows := list(batch.rows.filter(line__gt=last)[:ROWS_AT_A_TIME]):
        yield from ([*row.cells, row.line, row.state, row.result, row.error, f"{row.scope}/{flow_id}"] for row in rows)
        last = rows[-1].line


def _set_going(batch: Batch, statuses: tuple[str, ...], number: int | None, one_at_a_time: bool = False) -> bool:
    version, lease = _approved_version(batch, number), uuid.uuid4()
    fresh = {"reason": "", "failures_in_a_row": 0, "pauses_in_a_row": 0, "due_at": lease_end(), "lease": lease}
    fresh |= dict.fromkeys(("rows_at_once", "pace"), 1 if one_at_a_time else F("rows_at_once"))
    ready = Batch.objects.filter(pk=batch.pk, status__in=statuses)
    if going := bool(ready.update(status=Batch.Status.RUNNING, version=version, flow=version.flow.name, **fresh)):
        dispatch(batch, lease)
    return going


def _approved_version(batch: Batch, number: int | None) -> FlowVersion:
    version = current_version(batch)
    if batch.version and version.has_code_of(batch.version):
        return version
    name, taken = version.flow.name, {each.name: each.required for each in version.signature}
    if batch.status == Batch.Status.PREVIEW:
        raise Conflict(f"{name} has been changed since the preview. Upload the file again.")
    if batch.parameters.keys() - taken.keys() or any(taken[each] for each in taken.keys() - batch.parameters.keys()):
        raise Conflict(
            f"{name} now takes other parameters: {', '.join(taken)}. Download the results, head the columns like "
            "those, and upload that file. What its rows have written is not written again."
        )
    if number != version.number and (number or version.flow.owner_id != batch.owner_id):
        raise Conflict(f"The code of {name} has been changed. Look at it, then go on with version={version.number}.")
    return version
