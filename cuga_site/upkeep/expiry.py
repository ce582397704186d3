"""Delete what is past its days in [retention], a little at a time. A flow keeps its own copy of its evidence."""

import string
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from agent.background import Queue, chore
from agent.config import config
from agent.models import Conversation, Run, Step, Write
from agent.models.deletion import delete_rows
from agent.runs.unattended import SCOPE
from cuga_site.batches.models import Batch, Row
from cuga_site.notices.models import Notice
from cuga_site.triggers.models import KEPT_PAYLOADS, Event, Trigger
from memory.models import Trajectory

MADE = Q(writes=True) & ~Q(state=Step.State.DRY)
CHUNK = 100
PAUSE_SECONDS = 0.02  # in which other writers get their turn


@chore(seconds=3600)
def expire() -> None:
    retention = config().retention
    for days, expiry in [
        (retention.batches_days, _expire_batches),
        (retention.writes_days, _expire_writes),
        (retention.runs_days, _expire_runs),
        (retention.triggered_days, _expire_triggered),
        (retention.notices_days, _expire_notices),
        (retention.chats_days, _expire_chats),
        (retention.steps_days, _expire_steps),
        (retention.uploads_days, _expire_uploads),
    ]:
        if days:
            expiry(timezone.now() - timedelta(days=days))
    _forget_writes_without_runs()
    _forget_old_payloads()


def _forget_writes_without_runs() -> None:
    """A row's writes outlive their runs for as long as the row may be tried again, and a trigger's while they count."""
    inherited = Row.objects.exclude(inherited_scope="").values("inherited_scope")
    left, kept = (
        Write.objects.filter(run=None).exclude(scope__in=inherited),
        {batch.scope for batch in Batch.objects.only("pk")},
    )
    windows = {f"{SCOPE}{pk}:": hours for pk, hours in Trigger.objects.values_list("pk", "skip_hours")}
    for scope in {scope.rstrip(string.digits) for scope in left.values_list("scope", flat=True)} - kept:
        still_a_repeat = timezone.now() - timedelta(hours=windows.get(scope, 0))
        _delete(left.filter(scope__startswith=scope, created_at__lt=still_a_repeat))


def _forget_old_payloads() -> None:
    done = Event.objects.filter(state__in=[Event.State.SUCCEEDED, Event.State.IGNORED], body__gt="")
    for trigger_id in set(done.values_list("trigger", flat=True)):
        own = Event.objects.filter(trigger=trigger_id).values_list("pk", flat=True)
        for newest in own[KEPT_PAYLOADS : KEPT_PAYLOADS + 1]:
            for events in _chunks(done.filter(trigger=trigger_id, pk__lte=newest)):
                events.update(body="")


def _expire_triggered(before: datetime) -> None:
    """An event goes with its run, or else by itself if it had none."""
    _delete(_done_with(before).filter(queue=Queue.TRIGGER, status=Run.Status.SUCCEEDED).exclude(_wrote()))
    still_open = [Event.State.PENDING, Event.State.STARTED]
    _delete(Event.objects.filter(run=None, created_at__lt=before).exclude(state__in=still_open))


def _expire_notices(before: datetime) -> None:
    _delete(Notice.objects.filter(updated_at__lt=before))


def _expire_batches(before: datetime) -> None:
    under_way = Row.objects.filter(batch=OuterRef("pk"), state=Row.State.STARTED)
    old = Batch.objects.filter(~Exists(under_way), created_at__lt=before).exclude(status__in=Batch.ACTIVE)
    for batch_id in list(old.values_list("pk", flat=True)):
        # Hidden from now on, so that nobody starts what is left of it.
        if old.filter(pk=batch_id).update(status=Batch.Status.READING, due_at=None):
            _delete(Row.objects.filter(batch=batch_id))
            Batch.objects.filter(pk=batch_id).delete()


def _expire_writes(before: datetime) -> None:
    _delete(_done_with(before).filter(_wrote()))


def _expire_runs(before: datetime) -> None:
    _delete(_done_with(before).exclude(_wrote()))


def _expire_chats(before: datetime) -> None:
    needed = Run.objects.filter(conversation=OuterRef("pk")).exclude(
        Exists(_done_with(before).filter(pk=OuterRef("pk")))
    )
    idle = Conversation.objects.filter(~Exists(needed), updated_at__lt=before)
    for chats in _chunks(idle):
        _delete(_done_with(before).filter(conversation__in=chats).exclude(_wrote()))
        delete_rows(chats)


def _expire_steps(before: datetime) -> None:
    others = Step.objects.exclude(MADE)
    for runs in _chunks(_done_with(before).filter(Exists(others.filter(run=OuterRef("pk"))))):
        with transaction.atomic():
            found = list(runs.only("details"))
            for run in found:
                run.details["steps_expired"] = True
            Run.objects.bulk_update(found, ["details"])
            others.filter(run__in=found).delete()


def _expire_uploads(before: datetime) -> None:
    working = set(Run.objects.filter(due_at__isnull=False).values_list("owner", flat=True).distinct().order_by())
    working |= set(Batch.objects.filter(status__in=Batch.ACTIVE).values_list("owner", flat=True))
    for folder in (settings.CUGA_STATE / "files").glob("*"):
        if folder.name not in map(str, working):
            for path in folder.rglob("*"):
                _unlink_if_older(path, before)


def _unlink_if_older(path: Path, before: datetime) -> None:
    try:
        if path.is_file() and path.lstat().st_mtime < before.timestamp():
            path.unlink()
    except FileNotFoundError:  # another process was first
        return


def _done_with(before: datetime) -> QuerySet[Run]:
    """Runs that ended long ago, and that no save, batch, trigger or trajectory has yet to read."""
    return Run.objects.filter(
        ~Exists(Run.objects.filter(source=OuterRef("pk")).exclude(status__in=Run.ENDED)),
        ~Exists(Row.objects.filter(run=OuterRef("pk"), state=Row.State.STARTED)),
        ~Exists(Event.objects.filter(run=OuterRef("pk"), state=Event.State.STARTED)),
        ~Exists(Trajectory.objects.filter(run=OuterRef("pk"), state=Trajectory.State.OPEN)),
        status__in=Run.ENDED,
        created_at__lt=before,
        ended_at__lt=before,
    )


def _wrote() -> Exists:
    return Exists(Write.objects.filter(run=OuterRef("pk")))


def _delete(rows: QuerySet[Any]) -> None:
    for chunk in _chunks(rows):
        delete_rows(chunk.only("pk"))


def _chunks(rows: QuerySet[Any]) -> Iterator[QuerySet[Any]]:
    """In one pass by key, so that what has to stay is looked at only once."""
    keys = rows.order_by("pk").values_list("pk", flat=True)
    chunk = list(keys[:CHUNK])
    while chunk:
        yield rows.filter(pk__in=chunk)
        time.sleep(PAUSE_SECONDS)
        chunk = list(keys.filter(pk__gt=chunk[-1])[:CHUNK])
