"""A trajectory's life: it is opened, gets steps, ends, and is queued for learning."""

import json
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from agent.config import config
from agent.errors import Conflict, Refused
from agent.models.deletion import delete_rows, still_there
from agent.values import Json, storable, to_json
from memory.learning.events import task_in
from memory.learning.merging import withdraw
from memory.models import Namespace, Outcome, Trajectory
from memory.recall import uses

State = Trajectory.State
MAX_MESSAGES, MAX_MB = 10_000, 20
SETTLING = timedelta(seconds=3)  # a follow-up or a thumb often comes at once, and goes first


def checked_messages(messages: Json) -> list[Json]:
    if not isinstance(messages, list):
        raise Refused("The messages should be a list of OpenAI chat messages.")
    for number, message in enumerate(messages, 1):
        if not (isinstance(message, dict) and isinstance(message.get("role"), str)):
            raise Refused(f"Message {number} should be an object with a `role`.")
    try:
        to_json(messages)
        size = len(json.dumps(messages, allow_nan=False))
    except (ValueError, RecursionError):
        raise Refused("The messages hold NaN or Infinity, or are nested too deeply.") from None
    if len(messages) > MAX_MESSAGES or size > MAX_MB * 2**20:
        raise Refused(f"A trajectory holds at most {MAX_MESSAGES:,} messages and {MAX_MB} MB. Split it by task.")
    return messages


def begin(namespace: Namespace, task: str = "", messages: Json = (), **fields: Json) -> Trajectory:
    messages = checked_messages(messages or [])
    task = storable(task) or task_in(messages)
    return Trajectory.objects.create(namespace=namespace, task=task, messages=messages, **fields)


def add_steps(trajectory: Trajectory, messages: Json) -> Trajectory:
    with transaction.atomic():
        trajectory = _still_open(trajectory)
        trajectory.messages = checked_messages(trajectory.messages + checked_messages(messages))
        trajectory.task = trajectory.task or task_in(trajectory.messages)
        trajectory.save(update_fields=["messages", "task"])
    return trajectory


def end(trajectory: Trajectory, outcome: str, delay: timedelta = timedelta()) -> Trajectory:
    with transaction.atomic():
        trajectory = _still_open(trajectory)
        trajectory.outcome, trajectory.state, trajectory.due_at = outcome, State.QUEUED, timezone.now() + delay
        if trajectory.run:
            trajectory.rating = trajectory.run.details.get("rating", "")
        trajectory.save()
        uses.record(trajectory)
    return trajectory


def rate(trajectory: Trajectory, rating: str) -> None:
    """Where that changes the verdict, what was learned is taken back and learned anew."""
    with transaction.atomic():
        trajectory = still_there(Trajectory.objects.select_for_update().filter(pk=trajectory.pk))
        before, trajectory.rating = trajectory.verdict, rating
        if trajectory.verdict != before and trajectory.state != State.OPEN:
            withdraw(trajectory)
            trajectory.state, trajectory.attempts, trajectory.due_at = State.QUEUED, 0, timezone.now() + SETTLING
        trajectory.save(update_fields=["rating", "state", "attempts", "due_at"])
        uses.rate(rating, trajectory=trajectory)


def is_wanted(outcome: str) -> bool:
    evolve = config().evolve
    return evolve.save_on_success if outcome == Outcome.SUCCEEDED else evolve.save_on_failure


def prune() -> int:
    """Delete the trajectories that are past their days. The guidelines that they gave stay."""
    if not (days := config().memory.trajectory_days):
        return 0
    old = Trajectory.objects.filter(created_at__lt=timezone.now() - timedelta(days=min(days, 36_500)))
    return delete_rows(old.only("namespace"))


def _still_open(trajectory: Trajectory) -> Trajectory:
    if found := Trajectory.objects.select_for_update().filter(pk=trajectory.pk, state=State.OPEN).first():
        return found
    raise Conflict("This trajectory has ended.")
