"""Learn from the queued trajectories. The queue is the table, so nothing is lost with a process."""

import logging
import time
from datetime import datetime, timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from agent.background import Queue
from agent.config import config
from agent.models import Run
from agent.tools.connections.secrets import redact
from agent.values import shorten, storable
from memory.backends.choice import backend
from memory.learning.by_model import model_is_nearby
from memory.models import Trajectory
from memory.recall import indexing

log = logging.getLogger(__name__)

State = Trajectory.State
MAX_ATTEMPTS = 6
FIRST_PAUSE, YIELDING_PAUSE = timedelta(seconds=30), timedelta(seconds=5)
LOOK_SECONDS = 0.25


class Yielded(Exception):
    """A user waits for the model, or the trajectory is no longer ours."""


def due() -> QuerySet[Trajectory]:
    return Trajectory.objects.filter(state=State.QUEUED, due_at__lte=timezone.now()).order_by("due_at")


def learn_due() -> None:
    while trajectory := due().select_related("namespace").first():
        learn(trajectory)


def learn(trajectory: Trajectory) -> None:
    claim = _Claim(trajectory)
    if not claim.update(due_at=_lease_end(), attempts=F("attempts") + 1):
        return
    try:
        if trajectory.attempts >= MAX_ATTEMPTS:
            claim.update(state=State.SKIPPED, due_at=None)
            return
        report = backend().learn(trajectory, claim.keep_going)
        claim.update(state=State.ANALYSED, due_at=None, analysis=storable(report))
    except Yielded:
        claim.update(due_at=timezone.now() + YIELDING_PAUSE, attempts=trajectory.attempts)
    except Exception as error:
        why = shorten(storable(redact(str(error) or type(error).__name__)), 500)
        log.warning("Nothing was learned from trajectory %s yet: %s", trajectory.pk, why)
        claim.update(due_at=timezone.now() + FIRST_PAUSE * 4**trajectory.attempts, analysis=f"Learning failed: {why}")
    finally:
        indexing.index_soon(indexing.unindexed().filter(namespace=trajectory.namespace_id).only("pk")[: indexing.BATCH])


class _Claim:
    """`due_at` is the lease and its token: whoever else changes it has taken the trajectory."""

    def __init__(self, trajectory: Trajectory) -> None:
        self._trajectory, self._due_at, self._looked = trajectory, trajectory.due_at, 0.0

    def update(self, due_at: datetime | None, **fields: object) -> bool:
        held = Trajectory.objects.filter(pk=self._trajectory.pk, state=State.QUEUED, due_at=self._due_at)
        if ours := bool(held.update(due_at=due_at, **fields)):
            self._due_at = due_at
        return ours

    def keep_going(self) -> None:
        if time.monotonic() - self._looked < LOOK_SECONDS:
            return
        self._looked = time.monotonic()
        waiting = Run.objects.filter(due_at__isnull=False, status__in=Run.BUSY, queue=Queue.AGENT)
        if waiting.exclude(trajectory=self._trajectory).exists() and model_is_nearby():
            raise Yielded
        aging = self._due_at and _lease_end() - self._due_at > FIRST_PAUSE
        if aging and not self.update(due_at=_lease_end()):
            raise Yielded


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=config().model.timeout + 4 * config().evolve.timeout)
