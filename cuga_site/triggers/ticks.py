"""Start the schedules that are due, and sweep up after the triggers. Any number of processes may do this at once."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

from django.contrib.auth.models import User
from django.db import Error, transaction
from django.db.models import Exists, F, OuterRef, Q
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone

from agent.background import chore
from agent.errors import Conflict
from agent.models import Run
from agent.models.caching import cached, caching
from agent.models.plain_sql import update
from cuga_site.notices.models import Notice
from cuga_site.triggers import running
from cuga_site.triggers.cron import next_times
from cuga_site.triggers.models import Event, Trigger
from flows.models import FlowVersion, SavedFlow

log = logging.getLogger(__name__)

LATE = timedelta(minutes=5)
# Schedules that are due together start a few at a time, so that those who wait for a replay hardly notice.
GAP_SECONDS, SPREAD_SECONDS, MOST_AT_ONCE = 0.2, 50, 50


@chore(seconds=1)
def tick() -> None:
    is_open = Exists(Event.objects.filter(trigger=OuterRef("pk"), state=Event.State.STARTED))
    due = Trigger.objects.filter(~is_open, next_at__lte=timezone.now()).order_by("next_at", "created_at")
    found, began, done = list(due.values_list("pk", "owner", "version")), time.monotonic(), 0
    while done < len(found):
        gap = min(GAP_SECONDS, SPREAD_SECONDS / len(found))
        # On a busy machine the groups grow, and so cost fewer waits for the database.
        come = min(int((time.monotonic() - began) / gap) + 1, done + MOST_AT_ONCE)
        _start_due(found[done:come])
        done = come
        if done < len(found):
            time.sleep(max(began + (done - 1) * gap + GAP_SECONDS - time.monotonic(), 0))


@chore(seconds=1)
def sweep() -> None:
    """For runs that ended or began to wait in another job than their first, and for deliveries that stand in line."""
    ended = Q(state=Event.State.STARTED) & (Q(run=None) | Q(run__status__in=Run.ENDED))
    waiting = Event.objects.filter(trigger=OuterRef("pk"), state=Event.State.PENDING)
    found = {*Event.objects.filter(ended).values_list("trigger", flat=True)}
    found |= {*Trigger.objects.filter(Exists(waiting), cron="", paused="").values_list("pk", flat=True)}
    for trigger_id in found:
        with _apart(trigger_id):
            running.advance(trigger_id)


@chore(seconds=30)
def report_held_up() -> None:
    late = Trigger.objects.filter(next_at__lt=timezone.now() - LATE, events__state=Event.State.STARTED)
    for trigger_id in list(late.exclude(missed_at=F("next_at")).values_list("pk", flat=True)):
        with transaction.atomic():
            if (trigger := running.locked(trigger_id)) and (open_runs := running.settle(trigger)):
                _report(trigger, "the run before it is still open. It runs once that has ended.", open_runs[0])


@chore(seconds=5)
def follow_flows() -> None:
    """So that the owner of a monthly schedule hears today that it cannot run."""
    shared = SavedFlow.groups.through.objects.filter(savedflow=OuterRef("version__flow"), group__user=OuterRef("owner"))
    usable = Q(version__flow__enabled=True, version__flow__drift="", version__flow__current=F("version"))
    fine = Trigger.objects.filter(usable, Q(version__flow__owner=F("owner")) | Exists(shared), pk=OuterRef("pk"))
    for trigger_id in list(Trigger.objects.filter(~Exists(fine), paused="").values_list("pk", flat=True)):
        with transaction.atomic():
            if (trigger := running.locked(trigger_id)) and not trigger.paused:
                try:
                    running.accepted_version(trigger)
                except Conflict as obstacle:
                    running.pause(trigger, str(obstacle))


@receiver(post_save, sender=User)
def _pause_for_deactivation(instance: User, raw: bool, **_: object) -> None:
    if not (instance.is_active or raw):
        instance.triggers.filter(paused="").update(paused="Its owner was deactivated.", next_at=None)


@contextmanager
def _apart(trigger_id: UUID) -> Iterator[None]:
    """What is wrong with one trigger must not hold up the others."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        log.exception("Trigger %s failed", trigger_id)
        for trigger in Trigger.objects.filter(pk=trigger_id):
            running.pause(
                trigger, f"An internal error ({type(error).__name__}) kept it from running. See the server log."
            )


@cached
def _in_memory(owner_id: int, version_id: int | None) -> tuple[User | None, FlowVersion | None]:
    """Schedules that are due together mostly share these."""
    return User.objects.filter(pk=owner_id).first(), FlowVersion.objects.select_related("flow").filter(
        pk=version_id or 0
    ).first()


def _start_due(group: Sequence[tuple[UUID, int, int | None]]) -> None:
    with caching():
        known = {pk: _in_memory(owner_id, version_id) for pk, owner_id, version_id in group}
    with transaction.atomic():
        due = list(Trigger.objects.select_for_update().filter(pk__in=known, next_at__lte=timezone.now()).order_by("pk"))
        events = Event.objects.order_by().filter(trigger__in=known)
        still_open = set(events.filter(state=Event.State.STARTED).values_list("trigger", flat=True))
        had = set(events.filter(key__in={_key(trigger) for trigger in due}).values_list("trigger", "key"))
        for trigger in (trigger for trigger in due if trigger.pk not in still_open):
            owner, version = known[trigger.pk]
            if owner and version and version.pk == trigger.version_id:
                trigger.owner, trigger.version = owner, version
            with _apart(trigger.pk), transaction.atomic():
                _start(trigger, had_it=(trigger.pk, _key(trigger)) in had)


def _start(trigger: Trigger, had_it: bool) -> None:
    """The times that have passed meanwhile get one run between them."""
    if not had_it:  # it has, if the machine's clock was set back
        running.start(trigger, event := Event.objects.create(trigger=trigger, key=_key(trigger)))
        _report(trigger, "the server was not running, or was held up. One run has caught up.", event.run)
    if not trigger.paused:
        update(Trigger, {"id": trigger.pk}, next_at=next_times(trigger.cron, trigger.time_zone, timezone.now())[0])


def _key(trigger: Trigger) -> str:
    return trigger.next_at.isoformat() if trigger.next_at else ""


def _report(trigger: Trigger, because: str, run: Run | None) -> None:
    if trigger.next_at and trigger.missed_at != trigger.next_at and trigger.next_at < timezone.now() - LATE:
        text = f"It was due on {_local(trigger.next_at, trigger)}, but {because}"
        running.tell(trigger, Notice.Kind.MISSED, "did not run on time", text, run)
        trigger.missed_at = trigger.next_at
        trigger.save(update_fields=["missed_at"])


def _local(instant: datetime, trigger: Trigger) -> str:
    return f"{instant.astimezone(ZoneInfo(trigger.time_zone)):%Y-%m-%d at %H:%M %Z}"
