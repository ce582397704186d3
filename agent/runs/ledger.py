"""The one record of writes: what was sent, and what became of it.

A write belongs to a scope, within which it is made at most once. That is its run, unless the run is one attempt at
something wider, such as a batch's row.
"""

import time
import uuid
from collections.abc import Callable
from functools import cached_property

from django.db import InterfaceError, OperationalError, connection, transaction

from agent.models import Run, Step, Write
from agent.models.plain_sql import update
from agent.runs.journal import Journal
from agent.runs.stored_calls import call_of
from agent.runs.trace import AGENT, Call
from agent.tools.tool import Tool
from agent.values import Json, canonical

NO_EFFECT = "No reply came, and it took no effect."
PATIENCE_SECONDS = 60
FRESH_READS = "fresh_reads"  # in a run's request: the reads of the attempts before it are too old, or for other code
REWORDED = "reworded"  # in a run's request: only its user knows whether it is the task of those attempts


class Ledger:
    def __init__(self, journal: Journal) -> None:
        self.journal, self.run = journal, journal.run

    @cached_property
    def _writes(self) -> list[Write]:
        alone = "scope" not in self.run.request or (self.journal.lease and self.journal.lease.first_attempt)
        if alone and not any(step.writes for step in self.journal.steps):
            return []
        return list(Write.objects.filter(owner=self.run.owner_id, scope=scope_of(self.run)).order_by("pk"))

    def answers_for(self, block: Step) -> list[Call]:
        """The calls that a block of code takes from the ledger and does not make.

        The agent rewrites its code, and may ask for a write again. The flows of a chain each mean their own.
        """
        has_written = any(step < block.number for step in self._own)  # then the reads of other attempts are outdated
        before_step, calls = block.number if block.name == AGENT else 0, []
        for write in self._writes:
            calls += [Call(**read) for read in write.reads if not (has_written or self.run.request.get(FRESH_READS))]
            if write.state in Write.MADE and (write.run_id != self.run.pk or write.step < before_step):
                calls.append(_call_of(write))
        if calls and block.name != AGENT:
            before = (step for step in self.journal.steps if step.number < block.number)
            for key in (call_of(step).key for step in before if step.state == Step.State.REPEATED):
                if used := next((call for call in calls if call.key == key), None):
                    calls.remove(used)
        return calls

    @property
    def of_other_attempts(self) -> list[Write]:
        return [write for write in self._writes if write.run_id != self.run.pk]

    @property
    def made_by_other_attempts(self) -> list[Call]:
        return [_call_of(write) for write in self.of_other_attempts if write.state in Write.MADE]

    def disregard_other_attempts(self) -> None:
        self._writes = list(self._own.values())

    def sent_at(self, step: Step) -> Write:
        return self._own[step.number]

    @cached_property
    def _own(self) -> dict[int, Write]:
        return {write.step: write for write in self._writes if write.run_id == self.run.pk}

    def intend(self, tool: Tool, arguments: dict[str, Json], line: int | None, key: uuid.UUID, **basis: str) -> Step:
        """Commit that a write is about to be sent. `basis` is its approval and its origin."""
        own, run = self._own, self.run
        fields = {"scope": scope_of(run), "tool": tool.name, "record": canonical(tool.record_of(arguments)), **basis}
        with self.journal.intending(tool.name, input=arguments, line=line) as step:
            own[step.number] = Write.objects.create(
                owner_id=run.owner_id, run=run, step=step.number, arguments=arguments, key=key, **fields
            )
        self._writes.append(own[step.number])
        return step

    def settle(self, step: Step, **outcome: Json) -> None:
        """Record what became of a write, and tell its step, from which code takes the reply."""
        write = self.sent_at(step)
        write.state, write.error = outcome.get("state", write.state), outcome["error"]
        write.reply = outcome.get("output") if write.state == Write.State.DONE else None

        def store() -> None:
            with transaction.atomic():
                self.journal.complete(step, **outcome)
                update(Write, {"id": write.pk}, state=write.state, error=write.error, reply=write.reply)

        _patiently(store)


def scope_of(run: Run) -> str:
    return run.request.get("scope") or f"{Write.RUN_SCOPE}{run.pk}"


def settle_by_person(write: Write, took_effect: bool) -> None:
    """For a write whose run has ended. An outcome that came late stands."""
    state, error = (Write.State.ASSUMED, "") if took_effect else (Write.State.FAILED, NO_EFFECT)
    with transaction.atomic():
        if Write.objects.filter(pk=write.pk, state=Write.State.OPEN).update(state=state, error=error):
            Step.objects.filter(run=write.run_id, number=write.step).update(state=state, error=error)
    write.refresh_from_db()


def keep_reads(run: Run) -> None:
    """For a further attempt. A fresh read would show what a write has changed, and lead to another write."""
    last = run.writes.perhaps_made().order_by("step").last()
    if last and not last.reads:
        steps = run.steps.filter(kind=Step.Kind.CALL, writes=False, number__lt=last.step)
        last.reads = [vars(call_of(step)) for step in steps.exclude(state=Step.State.REPEATED)]
        last.save(update_fields=["reads"])


def with_unknown_writes(error: str, run: Run) -> str:
    """Why a run ended, and which of its writes nobody has accounted for."""
    names = run.writes.filter(state=Write.State.OPEN).order_by("step").values_list("tool", flat=True)
    doubt = f"It is unknown whether {', '.join(names)} took effect."
    return f"{error} {doubt} Look in the service first." if names and doubt not in error else error


def _call_of(write: Write) -> Call:
    return Call(write.tool, write.arguments, write.reply, writes=True, stand_in=write.state == Write.State.ASSUMED)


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
