"""Record how the runs that used a guideline ended, and retire the guidelines that go with failure."""

import logging
from collections.abc import Sequence

from django.db.models import Count, Func, IntegerField, OuterRef, Q, QuerySet, Subquery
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
    details = trajectory.run.details if trajectory.run else {}
    told = {each["id"]: each["content"] for each in details.get("guidelines", ())}
    rows = [Use(guideline=each, content=told.get(each.pk, each.content), user_id=user_id, **ending) for each in used]
    if Use.objects.bulk_create(rows):
        used.update(accessed_at=timezone.now())
        if trajectory.verdict == Outcome.FAILED:
            _retire_failing(used)


def rate(rating: str, **of: Run | Trajectory) -> None:
    rated = Use.objects.filter(**of)
    if rated.update(rating=rating) and rating == "down":
        _retire_failing(Guideline.objects.filter(pk__in=rated.values("guideline")))


def counting_for(guideline: Guideline | OuterRef) -> QuerySet[Use]:
    return Use.objects.filter(Q(guideline=guideline, merged_into=None) | Q(merged_into=guideline))


def hand_over(parts: Sequence[Guideline], whole: Guideline) -> None:
    """Each run counts once for a merged guideline. Its use still names the part that it was told."""
    for part in parts:
        counted_already = counting_for(whole).exclude(trajectory=None).values("trajectory")
        moved = counting_for(part).exclude(trajectory__in=counted_already).values_list("pk", flat=True)
        Use.objects.filter(pk__in=moved).update(merged_into=whole)


def with_record(guidelines: QuerySet[Guideline]) -> QuerySet[Guideline]:
    """Adds `successes` and `failures`."""

    def ended(outcome: str, rating: str) -> Subquery:
        rows = counting_for(OuterRef("pk")).filter(Q(rating=rating) | Q(rating="", outcome=outcome)).order_by()
        return Subquery(rows.values(count=Func("pk", function="COUNT", output_field=IntegerField())))

    return guidelines.annotate(successes=ended(Outcome.SUCCEEDED, "up"), failures=ended(Outcome.FAILED, "down"))


def counted(rows: QuerySet, field: str) -> Coalesce:
    """How many rows point at the outer one. Unlike a join, it is worked out only for the page that is shown."""
    pointing = rows.filter(**{field: OuterRef("pk")}).order_by().values(field)
    return Coalesce(Subquery(pointing.annotate(count=Count("pk")).values("count")), 0)


def _retire_failing(guidelines: QuerySet[Guideline]) -> None:
    on_trial = guidelines.filter(status=Guideline.Status.ACTIVE, pinned=False)
    for guideline in on_trial.exclude(category=Guideline.Category.PREFERENCE):
        judged = counting_for(guideline).filter(created_at__gte=guideline.on_trial_since)
        recent = list(judged.exclude(outcome=Outcome.UNKNOWN, rating="")[:RECENT_USES])
        failed = [use for use in recent if verdict(use.outcome, use.rating) == Outcome.FAILED]
        # One user's bad day does not take a guideline from everyone.
        users = {use.user_id for use in failed}
        widely = len(users) > 1 or not guideline.namespace.shared
        if widely and len(failed) >= max(FEWEST_FAILURES, FAILING_SHARE * len(recent)):
            log.info("Guideline %s is retired: %s of its last %s runs failed", guideline.pk, len(failed), len(recent))
            guideline.status = Guideline.Status.RETIRED
            guideline.save()
