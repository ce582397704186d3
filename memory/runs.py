"""Memory's part in an agent's run: advice before it, and a trajectory after. None of it can fail the run."""

import logging
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from django.db import connection, transaction

from agent.config import config
from agent.errors import GaveUp
from agent.models import Run, Step
from agent.runs.assignment import WorkedExample
from agent.runs.execution import Execution
from agent.runs.journal import Journal
from agent.runs.stored_calls import blocks_of
from memory import trajectories
from memory.corrections import preferences, remarks
from memory.corrections.remarks import NOTED
from memory.learning_queue import learn
from memory.models import Outcome, Trajectory
from memory.namespaces import personal
from memory.recall import precedents
from memory.recall.search import Recalled, by_stage, in_time, memory_applies, once_each, recall
from memory.transcript import messages_of

log = logging.getLogger(__name__)


class Advice(NamedTuple):
    guidelines: dict[str, list[str]]  # by stage
    examples: list[WorkedExample]


def takes_note(execution: Execution) -> bool:
    """Do a task that only says "Remember that…". False for any other."""
    run, journal = execution.run, execution.journal
    if not (statement := preferences.stated_in(run.task)) or journal.upcoming(Step.Kind.DECISION, "guidelines"):
        return False
    if not journal.decide("remembers", memory_applies):
        return False
    if not run.dry:
        preferences.remember_directly(run, statement)
    run.answer = "A real run would remember that." if run.dry else "Noted for later tasks. Nothing else was done."
    run.details[NOTED] = True
    return True


def advice_for(execution: Execution, flows: Collection[str], of_flows: Sequence[WorkedExample]) -> Advice:
    """The trajectory is opened now, so that it is kept however the run ends."""
    run, tools = execution.run, execution.toolbox.tools
    deadline = time.monotonic() + config().memory.recall_seconds

    def recalled() -> list[Recalled]:
        if not memory_applies():
            return []
        found = recall(run.owner, run.task, tools)
        with _harmless(run):
            if not run.dry:
                fields = {"task": run.task, "recalled": [each["id"] for each in once_each(found)]}
                Trajectory.objects.update_or_create(run=run, namespace=personal(run.owner), defaults=fields)
                remarks.hear_message(run)
        return found

    def worked() -> list[WorkedExample]:
        if not memory_applies() or (left := deadline - time.monotonic()) <= 0:
            return []
        return in_time(partial(precedents.nearest, run, {*tools, *flows}, found, of_flows), left)

    found = execution.journal.decide("guidelines", recalled)
    examples = [WorkedExample(*each) for each in execution.journal.decide("precedents", worked)]
    run.details["guidelines"] = once_each(found)
    run.details |= {"precedents": [each.task for each in examples]} if examples else {}
    return Advice(by_stage(found), examples)


def keep_precedent(run: Run, program: str, functions: Collection[str], stands_alone: bool) -> None:
    precedents.keep(run, program, functions, stands_alone)
    if remark := preferences.answered_by(run):
        preferences.adopt_answer(remark)


@contextmanager
def remembering(journal: Journal, error: Exception | None = None) -> Iterator[None]:
    """Put this around the end of a run. It does nothing for a replay."""
    run, waits = journal.run, not config().evolve.async_save
    if "guidelines" not in run.details:
        yield
        if NOTED in run.details:
            remarks.read_soon(run)
        return
    outcome = Outcome.SUCCEEDED if error is None else Outcome.FAILED if isinstance(error, GaveUp) else Outcome.UNKNOWN
    if waits and (trajectory := _close(run, journal.steps, outcome, str(error or ""), timedelta())):
        learner = threading.Thread(target=_learn, args=(run, trajectory), name="learning", daemon=True)
        learner.start()
        learner.join(config().evolve.timeout)
    yield
    if not waits:
        _close(run, journal.steps, outcome, str(error or ""), trajectories.SETTLING)
    with _harmless(run):
        remarks.read_soon(run)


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
