"""Give a batch its turns, and sweep up the batches that were dropped."""

import uuid
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, QuerySet
from django.urls import reverse
from django.utils import timezone

from agent.background import Queue, chore, job, served_until, submit
from agent.errors import Conflict
from agent.runs.lifecycle import lease_end
from cuga_site.batches.models import Batch, Row
from cuga_site.batches.rows import settle
from cuga_site.batches.turn import MAX_FAILURES_IN_A_ROW, TURN_SECONDS, Turn
from cuga_site.notices.inbox import notify
from cuga_site.notices.models import Notice
from cuga_site.runs.start import check_runnable
from flows.models import FlowVersion, SavedFlow

MAX_PAUSES_IN_A_ROW = 10
FIRST_PAUSE = 2  # seconds; it doubles, unless the service names a time
READING_HOURS = 6


def dispatch(batch: Batch, lease: uuid.UUID) -> None:
    submit(Queue.BATCH, work, str(batch.pk), str(lease), owner=batch.owner_id)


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
    held = Batch.objects.filter(pk=batch_id, lease=lease)
    if not held.update(due_at=lease_end()) or not (batch := held.select_related("owner", "version__flow").first()):
        return None
    if (reason := _obstacle(batch)) or not batch.version:
        return _leave(held, Batch.Status.STOPPED, reason)
    _settle_started(batch)
    turn = Turn(batch, batch.version, held)
    turn.play(lambda: not _obstacle(batch))
    if turn.throttled:
        batch.pauses_in_a_row += 1
    if not turn.renew():
        return None
    if turn.throttled and batch.pauses_in_a_row <= MAX_PAUSES_IN_A_ROW:
        seconds = turn.throttled.retry_after or FIRST_PAUSE * 2 ** (batch.pauses_in_a_row - 1)
        reason = f"{turn.throttled.tool} asked for fewer requests, so the batch waits {seconds:.0f} s."
        until = timezone.now() + timedelta(seconds=seconds)
        held.update(status=Batch.Status.PAUSED, reason=reason, lease=None, due_at=until)
    elif turn.throttled or batch.failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
        cause = turn.last_error or "It waits for your answer."
        _leave(held, Batch.Status.STOPPED, f"{MAX_FAILURES_IN_A_ROW} attempts in a row failed. The last: {cause}")
    elif turn.began_any:
        dispatch(batch, uuid.UUID(lease))
    elif _settle_started(batch):
        _look_again(held)
    else:  # unless a retry comes just now
        _leave(held.exclude(Exists(batch.rows.filter(state=Row.State.PENDING))), Batch.Status.FINISHED)
    return None


@chore(seconds=1)
def sweep() -> None:
    # A batch that stands in line keeps its lease, or it would go to the back each time.
    for batch in Batch.objects.filter(due_at__lt=served_until(Queue.BATCH)).only("status", "due_at", "owner")[:100]:
        unchanged, lease = Batch.objects.filter(pk=batch.pk, status=batch.status, due_at=batch.due_at), uuid.uuid4()
        if batch.status not in Batch.ACTIVE:  # a row's run has outlived the batch
            unchanged.update(due_at=lease_end() if _settle_started(batch) else None)
        elif unchanged.update(status=Batch.Status.RUNNING, reason="", lease=lease, due_at=lease_end()):
            dispatch(batch, lease)


@chore(seconds=3600)
def drop_half_read() -> None:
    long_ago = timezone.now() - timedelta(hours=READING_HOURS)
    Batch.objects.filter(status=Batch.Status.READING, created_at__lt=long_ago).delete()


def _settle_started(batch: Batch) -> bool:
    """Whether any row is still open."""
    for row in batch.rows.filter(state=Row.State.STARTED):
        settle(row)
    waiting = [Row.State.STARTED, *[Row.State.PENDING] * (batch.status in Batch.ACTIVE)]
    return batch.rows.filter(state__in=waiting).exists()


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
