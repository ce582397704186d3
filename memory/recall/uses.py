"""Record how the runs that used a guideline ended, and retire the guidelines that go with failure."""

import logging

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from agent.models import Run
from memory.models import Guideline, Outcome, Trajectory, Use
from memory.models.trajectories import verdict

log = logging.getLogger(__name__)

RECENT_USES, FEWEST_FAILURES, FAILING_SHARE = 10, 3, 2 / 3


def record(trajectory: Trajectory) -> None:
    used = Guideline.objects.filter(pk__in=[pk for pk in trajectory.recalled if isinstance(pk, int)])
    user_id = trajectory.namespace.owner_id
    ending = {
        "trajectory": trajectory,
        "run": trajectory.run,
        "outcome": trajectory.outcome,
        "rating": trajectory.rating,
    }
    if Use.objects.bulk_create(Use(guideline=each, user_id=user_id, **ending) for each in used):
        used.update(accessed_at=timezone.now())
        if trajectory.verdict == Outcome.FAILED:
            _retire_failing(used)


def rate(rating: str, **of: Run | Trajectory) -> None:
    rated = Use.objects.filter(**of)
    if rated.update(rating=rating) and rating == "down":
        _retire_failing(Guideline.objects.filter(pk__in=rated.values("guideline")))


def with_record(guidelines: QuerySet[Guideline]) -> QuerySet[Guideline]:
    """Adds `successes` and `failures`."""

    def ended(outcome: str, rating: str) -> Coalesce:
        return counted(Use.objects.filter(Q(rating=rating) | Q(rating="", outcome=outcome)), "guideline")

    return guidelines.annotate(successes=ended(Outcome.SUCCEEDED, "up"), failures=ended(Outcome.FAILED, "down"))


def counted(rows: QuerySet, field: str) -> Coalesce:
    """How many rows point at the outer one. Unlike a join, it is worked out only for the page that is shown."""
    pointing = rows.filter(**{field: OuterRef("pk")}).order_by().values(field)
    return Coalesce(Subquery(pointing.annotate(count=Count("pk")).values("count")), 0)


def _retire_failing(guidelines: QuerySet[Guideline]) -> None:
    for guideline in guidelines.filter(status=Guideline.Status.ACTIVE, pinned=False):
        judged = guideline.uses.filter(created_at__gte=guideline.on_trial_since)
        recent = list(judged.exclude(outcome=Outcome.UNKNOWN, rating="")[:RECENT_USES])
        failed = [use for use in recent if verdict(use.outcome, use.rating) == Outcome.FAILED]
        # One user's bad day does not take a guideline from everyone.
        users = {use.user_id for use in failed}
        widely = len(users) > 1 or not guideline.namespace.shared
        if widely and len(failed) >= max(FEWEST_FAILURES, FAILING_SHARE * len(recent)):
            log.info("Guideline %s is retired: %s of its last %s runs failed", guideline.pk, len(failed), len(recent))
            guideline.status = Guideline.Status.RETIRED
            guideline.save()
