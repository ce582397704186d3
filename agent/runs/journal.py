"""A run's journal. A run that resumes starts again from the top, and the journal answers for all that it did.

Steps are looked up by kind and name, so a release may add or drop a decision while runs wait. Only tool calls have to
come again in their order.
"""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection

from agent.background import Queue
from agent.errors import RunError
from agent.models import Run, Step
from agent.models.plain_sql import insert, update
from agent.runs import lifecycle, wakeups
from agent.runs.interruptions import Handover, LeaseLost, Waiting
from agent.runs.leases import Lease
from agent.values import Json, canonical, digest, storable, to_json

log = logging.getLogger(__name__)

CONNECT = "connect"  # the kind of a question
JUDGMENTS = "judgments"  # the decision that holds the model's answers to one call of `ask_model`, and their cost
RUN_FIELDS = (
    *("route", "queue", "answer", "result", "details", "flow", "flow_version_id", "arguments"),
    *("model_calls", "tokens", "model_seconds", "seconds"),
)


class Diverged(RunError):
    def __init__(self, step: Step, error: str = "") -> None:
        place = f"step {step.number}, {error or step.name}"
        super().__init__(
            f"The run was stopped because it did not resume as it first went ({place}). "
            "No write was repeated. Send the task again."
        )


class Journal:
    def __init__(self, run: Run, lease: Lease | None = None) -> None:
        """Without a lease it is the journal of a trial, which starts empty and is never stored."""
        self.run, self.lease = run, lease
        self.steps = run.journal if lease else []
        self._ahead: dict[tuple[str, str], deque[Step]] = defaultdict(deque)  # recorded, and not reached again yet
        for step in self.steps:
            self._ahead[_key(step.kind, step.name)].append(step)
        self._stored = len(self.steps)
        self._along: list[Callable[[], None]] = []
        self._started = time.perf_counter()
        # A replay stores its steps in one go, at its first write or wait or at its end.
        self._eager = lease is not None and run.queue not in (Queue.REPLAY, Queue.BATCH, Queue.TRIGGER)

    def upcoming(self, kind: Step.Kind, name: str = "") -> Step | None:
        """The next such step that is recorded."""
        return next(iter(self._ahead[_key(kind, name)]), None)

    def recorded(self, kind: Step.Kind, name: str, input: Json = None) -> Step | None:
        """Take the next such step, if the run has been here before."""
        self.check_lease()
        if (step := self.upcoming(kind, name)) is None:
            return None
        if step.name != name or (input is not None and canonical(step.input) != canonical(input)):
            raise Diverged(step)
        return self._ahead[_key(kind, name)].popleft()

    def asks_before_next_call(self, kind: str) -> bool:
        asked, call = self.upcoming(Step.Kind.QUESTION, kind), self.upcoming(Step.Kind.CALL)
        return asked is not None and (call is None or asked.number < call.number)

    def has_unreached(self) -> bool:
        """Whether a recorded call or question has not come again. Two kinds may have become needless."""
        kinds, needless = (Step.Kind.CALL, Step.Kind.QUESTION), ("approval", CONNECT)
        return any(steps for (kind, name), steps in self._ahead.items() if kind in kinds and name not in needless)

    def add(self, kind: Step.Kind, name: str, **fields: Json) -> Step:
        step = self._append(kind, name, **fields)
        if self._eager:
            if not connection.in_atomic_block:  # it may have been dropped while a model or a tool took its time
                connection.close_if_unusable_or_obsolete()
            self._store()
        return step

    @contextmanager
    def intending(self, name: str, **fields: Json) -> Iterator[Step]:
        """Commit, under the lease and to the disk, that a write is about to be sent, with what the block stores."""
        step = self._append(Step.Kind.CALL, name, state=Step.State.OPEN, writes=True, **fields)
        with synced_to_disk(), self._storing():
            yield step

    def also_store(self, change: Callable[[], None]) -> None:
        """Make a change in the transaction that stores the steps so far."""
        self._along.append(change)

    def complete(self, step: Step, **fields: Json) -> None:
        """Give an open step its outcome. This needs no lease: what happened is recorded even after a cancel."""
        for name, value in fields.items():
            setattr(step, name, value)
        if step.number <= self._stored:
            update(Step, {"run": self.run.pk, "number": step.number}, **fields)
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
        noted, text = self._ahead[Step.Kind.NOTE, "progress"], storable(text)
        if earlier := next((step for step in noted if step.output == text), None):
            noted.remove(earlier)
        else:
            log.info("%s", text)
            self.add(Step.Kind.NOTE, "progress", output=text)

    def ask(self, kind: str, question: Callable[[], dict[str, Json]]) -> Step:
        """The answered step, with the question as its input. Until there is an answer, the run waits."""
        step = self.recorded(Step.Kind.QUESTION, kind)
        if step is None:
            asked = to_json({"kind": kind, **question(), "number": len(self.steps) + 1})
            step = self._append(Step.Kind.QUESTION, kind, state=Step.State.OPEN, input=asked)
        if step.state == Step.State.OPEN:
            raise Waiting(step.input)
        return step

    def check_lease(self) -> None:
        if self.lease and self.lease.lost.is_set():
            raise LeaseLost

    def leave_replay_queue(self) -> None:
        """Call before slow work, so that it never holds up replays."""
        if self.run.queue == Queue.REPLAY:
            raise Handover(Queue.AGENT)

    def release(self, transition: lifecycle.Transition, **fields: Any) -> None:
        """Store all that the worker has done, and give the run up: to another queue, to a person, or for good."""
        run = self.run
        if transition.target in Run.ENDED and run.route == Run.Route.REPLAY and not run.dry:
            for step in self.steps[self._stored :]:
                if step.kind == Step.Kind.CALL and step.state == Step.State.DONE:
                    step.output, step.abridged = digest(step.output), True
        run.model_calls = sum(step.output.get("calls", 1) for step in self._model_steps)
        run.tokens, run.model_seconds = self.tokens, sum(step.seconds for step in self._model_steps)
        run.seconds, self._started = self.seconds, time.perf_counter()
        self._store(transition, **{name: getattr(run, name) for name in RUN_FIELDS} | fields)
        if transition.target not in Run.BUSY:
            wakeups.run_settled(run)

    @property
    def seconds(self) -> float:
        """The run's working time so far."""
        return self.run.seconds + time.perf_counter() - self._started

    @property
    def tokens(self) -> int:
        return sum(step.output["tokens"] for step in self._model_steps)

    @property
    def _model_steps(self) -> list[Step]:
        judged = Step.Kind.DECISION, JUDGMENTS
        return [step for step in self.steps if step.kind == Step.Kind.MODEL or (step.kind, step.name) == judged]

    def _append(self, kind: Step.Kind, name: str, **fields: Json) -> Step:
        self.steps.append(Step(run=self.run, number=len(self.steps) + 1, kind=kind, name=name, **fields))
        return self.steps[-1]

    def _store(self, transition: lifecycle.Transition | None = None, **run_fields: Any) -> None:
        with self._storing(transition, **run_fields):
            pass

    @contextmanager
    def _storing(self, transition: lifecycle.Transition | None = None, **run_fields: Any) -> Iterator[None]:
        assert self.lease is not None
        with self.lease.storing(transition, **run_fields):
            insert(self.steps[self._stored :])
            for change in self._along:
                change()
            yield
        self._stored, self._along = len(self.steps), []
        if not transition:
            wakeups.run_changed(self.run)


def _key(kind: str, name: str) -> tuple[str, str]:
    return kind, "" if kind == Step.Kind.CALL else name


@contextmanager
def synced_to_disk() -> Iterator[None]:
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
