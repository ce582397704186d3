"""Memory's part in an agent's run: guidelines before it, and a trajectory after. None of it can fail the run."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db import connection, transaction

from agent.config import config
from agent.errors import GaveUp
from agent.models import Run, Step
from agent.runs.execution import Execution
from agent.runs.journal import Journal
from agent.runs.stored_calls import blocks_of
from memory import trajectories
from memory.learning_queue import learn
from memory.models import Outcome, Trajectory
from memory.namespaces import personal
from memory.recall.search import Recalled, by_stage, memory_applies, once_each, recall
from memory.transcript import messages_of

log = logging.getLogger(__name__)


def guidelines_for(execution: Execution) -> dict[str, list[str]]:
    """By stage. The trajectory is opened now, so that it is kept however the run ends."""
    run = execution.run

    def recalled() -> list[Recalled]:
        if not memory_applies():
            return []
        found = recall(run.owner, run.task, execution.toolbox.tools)
        with _harmless(run):
            if not run.dry:
                fields = {"task": run.task, "recalled": [each["id"] for each in once_each(found)]}
                Trajectory.objects.update_or_create(run=run, namespace=personal(run.owner), defaults=fields)
        return found

    found = execution.journal.decide("guidelines", recalled)
    run.details["guidelines"] = once_each(found)
    return by_stage(found)


@contextmanager
def remembering(journal: Journal, error: Exception | None = None) -> Iterator[None]:
    """Put this around the end of a run. It does nothing for a replay."""
    run, waits = journal.run, not config().evolve.async_save
    if "guidelines" not in run.details:
        yield
        return
    outcome = Outcome.SUCCEEDED if error is None else Outcome.FAILED if isinstance(error, GaveUp) else Outcome.UNKNOWN
    if waits and (trajectory := _close(run, journal.steps, outcome, str(error or ""), timedelta())):
        learner = threading.Thread(target=_learn, args=(run, trajectory), name="learning", daemon=True)
        learner.start()
        learner.join(config().evolve.timeout)
    yield
    if not waits:
        _close(run, journal.steps, outcome, str(error or ""), trajectories.SETTLING)


def close_abandoned(ended_before: datetime) -> None:
    """Keep the runs that were cancelled, or that ended just as their process did."""
    left = Trajectory.objects.filter(state=Trajectory.State.OPEN).values("run")
    for run in Run.objects.filter(pk__in=left, ended_at__lt=ended_before)[:50]:
        outcome = Outcome.SUCCEEDED if run.status == Run.Status.SUCCEEDED else Outcome.UNKNOWN
        _close(run, list(run.steps.all()), outcome, run.error, timedelta())


def _close(run: Run, steps: Sequence[Step], outcome: str, error: str, delay: timedelta) -> Trajectory | None:
    with _harmless(run), transaction.atomic():
        opened = Trajectory.objects.select_for_update().filter(run=run, state=Trajectory.State.OPEN)
        if not (trajectory := opened.first()):
            return None
        if outcome == Outcome.FAILED and any(call.outage for block in blocks_of(steps) for call in block.calls):
            outcome = Outcome.UNKNOWN
        opened.update(messages=messages_of(run, steps, error))
        trajectory = trajectories.end(trajectory, outcome, delay)
        if trajectories.is_wanted(outcome):
            return trajectory
        trajectory.delete()
    return None


def _learn(run: Run, trajectory: Trajectory) -> None:
    with _harmless(run):
        learn(trajectory)
    connection.close()


@contextmanager
def _harmless(run: Run) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception("Memory failed on run %s, which is not affected", run.pk)
