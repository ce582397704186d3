"""The user's thumbs up or down."""

from django.db import transaction

from agent.errors import Conflict, Refused
from agent.models import Run
from agent.models.deletion import still_there
from agent.runs.assignment import checked_task
from memory import trajectories
from memory.corrections import remarks
from memory.models import Trajectory
from memory.recall import uses


def rating_of(run: Run) -> str:
    return run.details.get("rating", "")


def rate(run: Run, rating: str, reason: str = "") -> None:
    """`rating` is "up", "down", or "" to take it back. A replay has no trajectory, so nothing is learned from it."""
    if rating not in ("", *Trajectory.Rating.values):
        raise Refused('A rating is "up", "down" or empty.')
    with transaction.atomic():
        stored = still_there(Run.objects.select_for_update().only("status", "details").filter(pk=run.pk))
        if stored.status not in Run.ENDED:
            raise Conflict("A run can be rated once it has ended.")
        run.details = {**stored.details, "rating": rating}
        Run.objects.filter(pk=run.pk).update(details=run.details)
        uses.rate(rating, run=run)
        if trajectory := Trajectory.objects.filter(run=run).first():
            trajectories.rate(trajectory, rating)
        if rating == Trajectory.Rating.DOWN:
            remarks.hear_reason(run, reason and checked_task(reason))
    remarks.hear_rating(run, rating)
