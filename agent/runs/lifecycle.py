"""The ways in which a run's status may change. Each is one conditional UPDATE, so of two that race only one happens."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from agent.config import config
from agent.models import Run

Status = Run.Status


@dataclass(frozen=True)
class Transition:
    sources: tuple[Status, ...]
    target: Status


CLAIM = Transition((Status.QUEUED,), Status.RUNNING)
REQUEUE = Transition((Status.QUEUED, Status.RUNNING), Status.QUEUED)  # for another queue, or after a lost worker
ASK = Transition((Status.RUNNING,), Status.WAITING)
ANSWER = Transition((Status.WAITING,), Status.QUEUED)
SUCCEED = Transition((Status.RUNNING,), Status.SUCCEEDED)
FAIL = Transition((Status.RUNNING,), Status.FAILED)
CANCEL = Transition((Status.QUEUED, Status.RUNNING, Status.WAITING), Status.CANCELLED)


def move(runs: QuerySet[Run], transition: Transition, **fields: Any) -> dict[str, Any]:
    """Make the transition for those of the runs that it is legal for. Returns what was set, or nothing if none was."""
    changes = changes_of(transition, **fields)
    return changes if runs.filter(status__in=transition.sources).update(**changes) else {}


def changes_of(transition: Transition, **fields: Any) -> dict[str, Any]:
    return {"status": transition.target, "lease": None, "question": None, **_times(transition.target), **fields}


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=config().server.lease_seconds)


def _times(status: Status) -> dict[str, datetime | None]:
    """A run that has not ended is always due, so that the sweep finds it if nothing else does."""
    if status in Run.ENDED:
        return {"due_at": None, "ended_at": timezone.now()}
    if status == Status.WAITING:
        return {"due_at": timezone.now() + timedelta(hours=config().limits.question_hours)}
    return {"due_at": lease_end()}
