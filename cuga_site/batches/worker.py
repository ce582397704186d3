"""Work through a batch's rows, one after another, and sweep up the batches that were dropped."""

import time
import uuid
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, QuerySet
from django.urls import reverse
from django.utils import timezone

from agent.background import Queue, chore, job, served_until, submit
from agent.errors import Conflict
from agent.models import Run, Step, Write
from agent.runs import ledger
from agent.runs.lifecycle import lease_end
from agent.runs.stored_calls import call_of
from agent.runs.trace import Call
from agent.values import Json
from cuga_site.batches.models import Batch, Row
from cuga_site.notices.inbox import notify
from cuga_site.notices.models import Notice
from cuga_site.runs import worker
from cuga_site.runs.retry import carried_on
from cuga_site.runs.start import check_runnable, replay_fields
from flows.models import FlowVersion, SavedFlow

TURN_SECONDS = 3  # after which other batches get the worker
MAX_FAILURES_IN_A_ROW, MAX_PAUSES_IN_A_ROW = 10, 10
FIRST_PAUSE = 2  # seconds; it doubles, unless the service names a time
READING_HOURS = 6
TOO_MANY_REQUESTS = 429


def dispatch(batch_id: uuid.UUID, lease: uuid.UUID) -> None:
    submit(Queue.BATCH, work, str(batch_id), str(lease))


def current_version(batch: Batch) -> FlowVersion:
    """The version that the batch's flow now has. Raises Conflict if no further row may start."""
    flow = batch.version and SavedFlow.objects.visible_to(batch.owner).filter(pk=batch.version.flow_id).first()
    if not batch.owner.is_active:
        raise Conflict("Its owner was deactivated.")
    if not flow:
        raise Conflict(f"{batch.flow} has been deleted or unshared.")
    check_runnable(flow)
    return flow.version


def _obstacle(batch: Batch) -> str:
    """The approval was for one program. A version that only has another name or wording is taken up."""
    try:
        current = current_version(batch)
    except Conflict as conflict:
        return str(conflict)
    if batch.version and current != batch.version:
        if not current.has_code_of(batch.version):
            return f"The code of {current.flow.name} has been changed. Going on allows the changes of {current}."
        batch.version, batch.flow = current, current.flow.name
        batch.save(update_fields=["version", "flow"])
    return ""


@job
def work(batch_id: str, lease: str) -> None:
    held, turn_ends = Batch.objects.filter(pk=batch_id, lease=lease), time.monotonic() + TURN_SECONDS
    if (batch := held.select_related("owner", "version__flow").first()) is None:
        return None
    if reason := _obstacle(batch):
        return _leave(held, Batch.Status.STOPPED, reason)
    while True:
        row = _start_next_row(batch, held)
        if row is None:
            done = held.exclude(Exists(batch.rows.filter(state=Row.State.PENDING)))  # a retry may come just now
            return _look_again(held) if _settle_started(batch) else _leave(done, Batch.Status.FINISHED)
        worker.work(str(row.run_id), Queue.BATCH)
        if not _go_on(batch, held, row, _settle(row)):
            return None
        if time.monotonic() >= turn_ends:
            return dispatch(batch.pk, uuid.UUID(lease)) if _renew(batch, held) else None


@chore(seconds=1)
def sweep() -> None:
    # A batch that stands in line keeps its lease, or it would go to the back each time.
    for batch in Batch.objects.filter(due_at__lt=served_until(Queue.BATCH)).only("status", "due_at")[:100]:
        unchanged, lease = Batch.objects.filter(pk=batch.pk, status=batch.status, due_at=batch.due_at), uuid.uuid4()
        if batch.status not in Batch.ACTIVE:  # a row's run has outlived the batch
            unchanged.update(due_at=lease_end() if _settle_started(batch) else None)
        elif batch.status == Batch.Status.RUNNING and _has_row_under_way(batch):
            unchanged.update(due_at=lease_end())
        elif unchanged.update(status=Batch.Status.RUNNING, reason="", lease=lease, due_at=lease_end()):
            dispatch(batch.pk, lease)


@chore(seconds=3600)
def drop_half_read() -> None:
    long_ago = timezone.now() - timedelta(hours=READING_HOURS)
    Batch.objects.filter(status=Batch.Status.READING, created_at__lt=long_ago).delete()


def _has_row_under_way(batch: Batch) -> bool:
    """A slow row's run renews its own lease, and so stands for the batch's."""
    return batch.rows.filter(state=Row.State.STARTED, run__status=Run.Status.RUNNING).exists()


def _renew(batch: Batch, held: QuerySet[Batch]) -> bool:
    counters = {"failures_in_a_row": batch.failures_in_a_row, "pauses_in_a_row": batch.pauses_in_a_row}
    return bool(held.update(due_at=lease_end(), **counters))


def _start_next_row(batch: Batch, held: QuerySet[Batch]) -> Row | None:
    """The row and its run are stored together and under the lease, so that no row gets two runs."""
    with transaction.atomic():
        row = batch.rows.filter(state=Row.State.PENDING).first() if _renew(batch, held) else None
        if not row or batch.version is None:
            return None
        fields, carried = replay_fields(batch.version, row.arguments), _carried_on(row, batch.version)
        request = fields["request"] | carried["request"] | {"batch": str(batch.pk), "scope": row.scope}
        fields |= carried | {"request": request}
        run = Run.objects.create(
            owner=batch.owner, queue=Queue.BATCH, approve_writes=True, due_at=lease_end(), **fields
        )
        row.state, row.run = Row.State.STARTED, run
        row.save(update_fields=["state", "run"])
    return row


def _carried_on(row: Row, version: FlowVersion) -> dict[str, Json]:
    """The fields that tie a row's run to the attempts before it."""
    if row.run is None:
        return {"request": {ledger.FRESH_READS: True} if row.inherited_scope else {}}
    tried = FlowVersion.objects.filter(pk=row.run.request["use"]["version_id"]).first()
    return carried_on(row.run, bool(tried and version.has_code_of(tried)), row.scope)


def _settle(row: Row) -> Call | None:
    """Give a started row its run's outcome, if it has one. Returns the call that was told to slow down."""
    run, throttled = Run.objects.filter(pk=row.run_id).first() if row.run_id else None, None
    if run is None:
        row.state, row.error = Row.State.UNKNOWN, "Its run was deleted before it ended."
    elif run.status not in Run.ENDED:
        return None
    elif run.status == Run.Status.SUCCEEDED:
        row.state, row.result, row.error = Row.State.SUCCEEDED, run.result, ""
    else:
        last, in_doubt = (
            run.steps.filter(kind=Step.Kind.CALL).last(),
            run.writes.filter(state=Write.State.OPEN).exists(),
        )
        throttled = call if last and (call := call_of(last)).status == TOO_MANY_REQUESTS and not in_doubt else None
        row.state = Row.State.UNKNOWN if in_doubt else Row.State.PENDING if throttled else Row.State.FAILED
        row.error = run.error
        ledger.keep_reads(run)
    outcome = {name: getattr(row, name) for name in ("state", "result", "error")}
    Row.objects.filter(pk=row.pk, state=Row.State.STARTED, run=row.run_id).update(**outcome)
    return throttled


def _settle_started(batch: Batch) -> bool:
    """Whether any row is still open."""
    for row in batch.rows.filter(state=Row.State.STARTED):
        _settle(row)
    waiting = [Row.State.STARTED, *[Row.State.PENDING] * (batch.status in Batch.ACTIVE)]
    return batch.rows.filter(state__in=waiting).exists()


def _go_on(batch: Batch, held: QuerySet[Batch], row: Row, throttled: Call | None) -> bool:
    batch.pauses_in_a_row = batch.pauses_in_a_row + 1 if throttled else 0
    if throttled and batch.pauses_in_a_row <= MAX_PAUSES_IN_A_ROW:
        seconds = throttled.retry_after or FIRST_PAUSE * 2 ** (batch.pauses_in_a_row - 1)
        paused = {"pauses_in_a_row": batch.pauses_in_a_row, "due_at": timezone.now() + timedelta(seconds=seconds)}
        reason = f"{throttled.tool} asked for fewer requests, so the batch waits {seconds:.0f} s."
        held.update(status=Batch.Status.PAUSED, reason=reason, lease=None, **paused)
        return False
    batch.failures_in_a_row = 0 if row.state == Row.State.SUCCEEDED else batch.failures_in_a_row + 1
    if throttled or batch.failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
        cause = row.error or "It waits for your answer."
        _leave(held, Batch.Status.STOPPED, f"{MAX_FAILURES_IN_A_ROW} attempts in a row failed. The last: {cause}")
        return False
    return True


def _look_again(held: QuerySet[Batch]) -> None:
    """The open rows belong to other workers, or wait for a person."""
    held.update(lease=None, due_at=timezone.now() + timedelta(seconds=TURN_SECONDS))


def _leave(held: QuerySet[Batch], status: Batch.Status, reason: str = "") -> None:
    with transaction.atomic():
        batch = held.first()
        if held.update(status=status, reason=reason, lease=None, due_at=lease_end() if reason else None) and batch:
            counts = ", ".join(f"{count:,} {state}" for state, count in batch.counts.items() if count)
            text, page = f"{reason} Its rows: {counts}.".strip(), reverse("batch", args=[batch.pk])
            notify(batch.owner_id, Notice.Kind.BATCH, str(batch.pk), f"The batch {batch} has {status}", text, page)
