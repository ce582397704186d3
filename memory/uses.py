"""Record how the runs that used a guideline ended, and retire the guidelines that go with failure."""

import logging
from collections.abc import Iterable

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from agent.models import Run
from memory.models import Guideline, Outcome, Use
from memory.models.trajectories import verdict

log = logging.getLogger(__name__)

RECENT_USES, FEWEST_FAILURES, FAILING_SHARE = 10, 3, 2 / 3


def record(guideline_ids: Iterable[int], outcome: str, run: Run | None = None) -> None:
    used = Guideline.objects.filter(pk__in=list(guideline_ids))
    rating = run.details.get("rating", "") if run else ""
    if Use.objects.bulk_create(Use(guideline=each, run=run, outcome=outcome, rating=rating) for each in used):
        used.update(accessed_at=timezone.now())
        if verdict(outcome, rating) == Outcome.FAILED:
            _retire_failing(used)


def rate(run: Run, rating: str) -> None:
    if Use.objects.filter(run=run).update(rating=rating) and rating == "down":
        _retire_failing(Guideline.objects.filter(uses__run=run))


def with_record(guidelines: QuerySet[Guideline]) -> QuerySet[Guideline]:
    """Adds `successes` and `failures`."""

    def ended(outcome: str, rating: str) -> Count:
        return Count("uses", filter=Q(uses__rating=rating) | Q(uses__rating="", uses__outcome=outcome), distinct=True)

    return guidelines.annotate(successes=ended(Outcome.SUCCEEDED, "up"), failures=ended(Outcome.FAILED, "down"))


def _retire_failing(guidelines: QuerySet[Guideline]) -> None:
    for guideline in guidelines.filter(status=Guideline.Status.ACTIVE, pinned=False):
        judged = guideline.uses.filter(created_at__gte=guideline.on_trial_since)
        recent = list(judged.exclude(outcome=Outcome.UNKNOWN, rating="").select_related("run")[:RECENT_USES])
        failed = [use for use in recent if verdict(use.outcome, use.rating) == Outcome.FAILED]
        # One user's bad day does not take a guideline from everyone.
        users = {use.run.owner_id for use in failed if use.run}
        widely = len(users) > 1 or not guideline.namespace.shared
        if widely and len(failed) >= max(FEWEST_FAILURES, FAILING_SHARE * len(recent)):
            log.info("Guideline %s is retired: %s of its last %s runs failed", guideline.pk, len(failed), len(recent))
            guideline.status = Guideline.Status.RETIRED
            guideline.save()
