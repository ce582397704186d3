"""A run's journal. A run that resumes starts again from the top, and the journal answers for all that it did."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import InterfaceError, OperationalError, connection, transaction
from django.utils import timezone

from agent.background import Queue
from agent.config import config
from agent.errors import RunError
from agent.models import Run, Step
from agent.runs import wakeups
from agent.runs.interruptions import Handover, Waiting
from agent.runs.leases import Lease
from agent.values import Json, canonical, digest, storable, to_json

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 60
RUN_FIELDS = (
    *("status", "route", "queue", "question", "answer", "result", "error", "details", "flow", "flow_version_id"),
    *("arguments", "model_calls", "tokens", "model_seconds", "seconds", "lease", "due_at", "ended_at"),
)


class Diverged(RunError):
    def __init__(self, step: Step) -> None:
        super().__init__(
            f"The run was stopped because it did not resume as it first went (step {step.number}, {step.name}). "
            "No write was repeated. Send the task again."
        )


class Journal:
    def __init__(self, lease: Lease) -> None:
        self.lease, self.run = lease, lease.run
        self.steps = self.run.journal
        self.position = 0
        self._stored = len(self.steps)
        self._started = time.perf_counter()
        # A replay stores its steps in one go, at its first write or wait or at its end.
        self._eager = self.run.queue not in (Queue.REPLAY, Queue.BATCH)

    def recorded(self, kind: Step.Kind, name: str, input: Json = None) -> Step | None:
        """The next step, if the run has been here before."""
        self.lease.check()
        if self.position == len(self.steps):
            return None
        step = self.steps[self.position]
        if (step.kind, step.name) != (kind, name) or (input is not None and canonical(step.input) != canonical(input)):
            raise Diverged(step)
        self.position += 1
        return step

    def upcoming(self) -> Step | None:
        return self.steps[self.position] if self.position < len(self.steps) else None

    def add(self, kind: Step.Kind, name: str, **fields: Json) -> Step:
        step = self._append(kind, name, **fields)
        if self._eager:
            if not connection.in_atomic_block:  # it may have been dropped while a model or a tool took its time
                connection.close_if_unusable_or_obsolete()
            self._store()
        return step

    def intend(self, name: str, **fields: Json) -> Step:
        """Commit, under the lease and to the disk, that a write is about to be sent."""
        step = self._append(Step.Kind.CALL, name, state=Step.State.OPEN, writes=True, **fields)
        with _synced_to_disk():
            self._store()
        return step

    def complete(self, step: Step, **fields: Json) -> None:
        """Give an open step its outcome. This needs no lease: what happened is recorded even after a cancel."""
        for name, value in fields.items():
            setattr(step, name, value)
        if step.number <= self._stored:
            _patiently(lambda: Step.objects.filter(run=self.run, number=step.number).update(**fields))
            wakeups.run_changed(self.run)

    def decide(self, name: str, decision: Callable[[], Json]) -> Json:
        """Decide once, and keep to that when the run resumes. `decision` must not use the journal."""
        if step := self.recorded(Step.Kind.DECISION, name):
            return step.output
        started = time.perf_counter()
        output = to_json(decision())
        return self.add(Step.Kind.DECISION, name, output=output, seconds=time.perf_counter() - started).output

    def note(self, text: str) -> None:
        """Report progress in the chat and the log."""
        if not self.recorded(Step.Kind.NOTE, "progress"):
            log.info("%s", text)
            self.add(Step.Kind.NOTE, "progress", output=storable(text))

    def ask(self, kind: str, question: Callable[[], dict[str, Json]]) -> Step:
        """The answered step, with the question as its input. Until there is an answer, the run waits."""
        step = self.recorded(Step.Kind.QUESTION, kind)
        if step is None:
            asked = to_json({"kind": kind, "number": len(self.steps) + 1, **question()})
            step = self._append(Step.Kind.QUESTION, kind, state=Step.State.OPEN, input=asked)
        if step.state == Step.State.OPEN:
            raise Waiting(step.input)
        return step

    def leave_replay_queue(self) -> None:
        """Call before slow work, so that it never holds up replays."""
        if self.run.queue == Queue.REPLAY:
            raise Handover(Queue.AGENT)

    def hand_over(self, queue: Queue) -> None:
        self.run.queue = queue
        self._release(Run.Status.QUEUED, timedelta(seconds=config().server.lease_seconds))

    def wait(self, question: dict[str, Json]) -> None:
        self.run.question = question
        self._release(Run.Status.WAITING, timedelta(hours=config().limits.question_hours))
        wakeups.run_settled(self.run)

    def end(self, status: Run.Status, error: str = "") -> None:
        if self.run.route == Run.Route.REPLAY and not self.run.dry:
            for step in self.steps[self._stored :]:
                if step.kind == Step.Kind.CALL and step.state == Step.State.DONE:
                    step.output, step.abridged = digest(step.output), True
        self.run.error, self.run.ended_at = storable(error and with_doubts(error, self.steps)), timezone.now()
        self._release(status, None)
        wakeups.run_settled(self.run)

    @property
    def seconds(self) -> float:
        """The run's working time so far."""
        return self.run.seconds + time.perf_counter() - self._started

    def _append(self, kind: Step.Kind, name: str, **fields: Json) -> Step:
        self.steps.append(Step(run=self.run, number=len(self.steps) + 1, kind=kind, name=name, **fields))
        self.position = len(self.steps)
        return self.steps[-1]

    def _release(self, status: Run.Status, due_in: timedelta | None) -> None:
        run = self.run
        replies = [step for step in self.steps if step.kind == Step.Kind.MODEL]
        run.model_calls, run.model_seconds = len(replies), sum(step.seconds for step in replies)
        run.tokens = sum(step.output["tokens"] for step in replies)
        run.seconds, self._started = self.seconds, time.perf_counter()
        run.status, run.lease, run.due_at = status, None, timezone.now() + due_in if due_in else None
        self._store(**{name: getattr(run, name) for name in RUN_FIELDS})

    def _store(self, **run_fields: object) -> None:
        with transaction.atomic():
            self.lease.update(**run_fields)
            Step.objects.bulk_create(self.steps[self._stored :])
        self._stored = len(self.steps)
        if not run_fields:
            wakeups.run_changed(self.run)


def with_doubts(error: str, steps: Iterable[Step]) -> str:
    """Why a run ended, and which of its writes nobody has accounted for."""
    names = [step.name for step in steps if step.writes and step.state == Step.State.OPEN]
    doubt = f"It is unknown whether {', '.join(names)} took effect."
    return f"{error} {doubt} Look in the service first." if names and doubt not in error else error


def _patiently(record: Callable[[], object]) -> None:
    """Outlast a database's restart, since an outcome that is not recorded has to be put to a person."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            record()
            return
        except (OperationalError, InterfaceError):
            if connection.in_atomic_block or time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(0.25)


@contextmanager
def _synced_to_disk() -> Iterator[None]:
    """SQLite in WAL mode may lose its last commits in a power cut, which an intent must survive."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA synchronous=FULL")
        try:
            yield
        finally:
            cursor.execute("PRAGMA synchronous=NORMAL")
