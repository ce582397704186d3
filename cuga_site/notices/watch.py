"""Notice the runs that wait with nobody watching, and the flows that are set aside."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone

from agent.background import Queue, chore, why_unserved
from agent.config import config
from agent.models import Run
from agent.runs.lifecycle import lease_end
from agent.runs.trace import Call, listed
from agent.runs.unattended import OUTAGE, is_postponed, terms_of
from agent.values import shorten
from cuga_site.notices.inbox import notify
from cuga_site.notices.models import Notice, ReportedWait
from cuga_site.server.rate_limits import LONG_AGO
from flows.models import SavedFlow

WATCHED_FOR = timedelta(minutes=2)  # whoever has just sent a task sees its question
QUIET_TRIES = 3  # an outage that ends sooner is no news


@chore(seconds=2)
def report_questions() -> None:
    no_longer_watched = timezone.now() + timedelta(hours=config().limits.question_hours) - WATCHED_FOR
    unwatched = Q(queue__in=[Queue.TRIGGER, Queue.BATCH]) | Q(due_at__lt=no_longer_watched)
    _report_once(Run.objects.filter(unwatched, status=Run.Status.WAITING), _question)


@chore(seconds=10)
def report_held_up() -> None:
    queued = Run.objects.filter(status=Run.Status.QUEUED)
    _report_once(queued.filter(queue=Queue.TRIGGER, due_at__gt=lease_end()), _outage)
    for queue in Queue:
        if why := why_unserved(queue):
            _report_once(queued.filter(queue=queue, due_at__lt=timezone.now()), partial(_unserved, why))


@receiver(post_save, sender=SavedFlow)
def _report_drift(instance: SavedFlow, update_fields: frozenset[str] | None, **_: object) -> None:
    if instance.drift and "drift" in (update_fields or ()):
        page = reverse("flow", args=[instance.name])
        text = f"{instance.drift}\nRepair it at {settings.CUGA_ADDRESS}{page}"
        notify(instance.owner_id, Notice.Kind.DRIFT, str(instance.pk), f"{instance.name} is set aside", text, page)


def _report_once(runs: QuerySet[Run], report: Callable[[Run], None]) -> None:
    """However many processes look."""
    reported = ReportedWait.objects.filter(run=OuterRef("pk"), due_at=OuterRef("due_at"))
    for run in list(runs.filter(~Exists(reported), due_at__gt=LONG_AGO).defer("result").order_by("due_at")[:200]):
        with transaction.atomic():
            if ReportedWait.objects.get_or_create(run=run, due_at=run.due_at)[1]:
                report(run)


def _question(run: Run) -> None:
    calls = listed([Call(call["tool"], call["arguments"]) for call in run.question.get("calls", ())])
    _tell(run, Notice.Kind.QUESTION, "waits for your answer", "\n".join([run.question["text"], *calls]))


def _outage(run: Run) -> None:
    if is_postponed(run) and (outage := run.details[OUTAGE])["tries"] > QUIET_TRIES:
        text = f"{outage['reason'].rstrip('.')}. It is tried for up to {config().triggers.retry_hours:g} hours."
        _tell(run, Notice.Kind.HELD_UP, "waits for a service", text)


def _unserved(why: str, run: Run) -> None:
    notify(run.owner_id, Notice.Kind.HELD_UP, run.queue, "Your runs wait for a worker", why, run)


def _tell(run: Run, kind: Notice.Kind, news: str, text: str) -> None:
    subject = terms.id if (terms := terms_of(run)) else run.request.get("batch") or str(run.pk)
    notify(run.owner_id, kind, subject, f"{run.flow or f'“{shorten(run.task, 80)}”'} {news}", text, run)
