"""One worker at a time holds a run. It claims it by one conditional UPDATE and renews the lease while it works.

A run that somebody waits for begins in memory. If it only reads and is quick, it is stored once, when it has ended.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.contrib.auth.models import User
from django.db import Error, close_old_connections, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from agent.config import config
from agent.logs import current_run
from agent.models import Run
from agent.models.plain_sql import insert, update
from agent.models.runs import stored_run
from agent.runs import lifecycle
from agent.runs.interruptions import LeaseLost
from agent.runs.lifecycle import lease_end

log = logging.getLogger(__name__)

STOP_SECONDS = 8  # container runtimes kill after ten
UNSTORED_SECONDS = 0.5  # after which a run that is still at work is stored, so that it can be seen and stopped


@dataclass(eq=False)
class Lease:
    run: Run
    token: uuid.UUID
    unstored: Run | None = None  # as it began, until the database has it
    entering: Callable[[Run], None] | None = None  # is called in the transaction that first stores it
    first_attempt: bool = False  # its scope is known to have no writes
    lost: threading.Event = field(default_factory=threading.Event)
    _storing: threading.Lock = field(default_factory=threading.Lock)
    _sending: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Put this around a write, so that an ordinary stop of the process waits for its outcome."""
        with self._sending:
            if self.lost.is_set() or _stopping.is_set():
                raise LeaseLost
            yield

    @contextmanager
    def storing(self, transition: lifecycle.Transition | None = None, **fields: Any) -> Iterator[None]:
        """A transaction that commits only if the run is still ours. It renews the lease, or ends it by a transition."""
        with self._storing:
            with transaction.atomic():
                if self.unstored:
                    self._require(not self.lost.is_set())
                    self._insert(self.unstored, transition, fields)
                else:
                    changes = lifecycle.changes_of(transition, **fields) if transition else {"due_at": lease_end()}
                    self._require(update(Run, {"id": self.run.pk, "lease": self.token}, **changes))
                    vars(self.run).update(changes)
                yield
            self.unstored = None

    def store_unfinished(self, or_give_up: bool = False) -> None:
        """For other threads than the run's own. If a caller is to be told of a failure, the run must not write."""
        if not self.unstored:
            return
        with suppress(LeaseLost), self._storing:
            try:
                if self.unstored and not self.lost.is_set():
                    with transaction.atomic():
                        self._insert(self.unstored, None, {})
                    self.unstored = None
            finally:
                if or_give_up and self.unstored:
                    self.lost.set()

    def _insert(self, run: Run, transition: lifecycle.Transition | None, fields: dict[str, Any]) -> None:
        if transition:
            vars(run := self.run).update(lifecycle.changes_of(transition, **fields))
        else:
            run.due_at = lease_end()
        # Deactivating a user stops the runs that are stored by then.
        self._require(run.status in Run.ENDED or _is_active(run.owner_id))
        insert([run])
        try:
            if self.entering:
                self.entering(run)
        except LeaseLost:
            self._require(False)

    def held(self) -> QuerySet[Run]:
        return Run.objects.filter(pk=self.run.pk, lease=self.token)

    def _require(self, still_ours: object) -> None:
        if not still_ours:
            self.lost.set()
            raise LeaseLost


_leases: set[Lease] = set()
_stopping = threading.Event()


@contextmanager
def claim(run_id: uuid.UUID | str, queue: str) -> Iterator[Lease | None]:
    """Hold a queued run, or yield None if someone else was first."""
    token = uuid.uuid4()
    if not lifecycle.move(Run.objects.filter(pk=run_id, queue=queue), lifecycle.CLAIM, lease=token):
        yield None
        return
    with holding(Lease(stored_run(run_id), token)) as lease:
        yield lease


def in_memory(run: Run, entering: Callable[[Run], None] | None = None) -> Lease:
    """For a new run, which nobody else can claim. `entering` may raise LeaseLost, and the run then leaves no trace."""
    run.status, run.lease, run.held_steps = Run.Status.RUNNING, uuid.uuid4(), []
    began = copy(run)
    began.details = {}
    return Lease(run, run.lease, began, entering)


@contextmanager
def holding(lease: Lease) -> Iterator[Lease]:
    _leases.add(lease)
    _start_heartbeat()
    outer = current_run.set(str(lease.run.pk))
    try:
        yield lease
    finally:
        current_run.reset(outer)
        _leases.discard(lease)


def _is_active(user_id: int) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {User._meta.db_table} WHERE id = %s AND is_active", [user_id])
        return bool(cursor.fetchall())


def interrupt(run_id: uuid.UUID) -> None:
    """Tell a worker in this process at once that its run is gone. Others notice at their next heartbeat."""
    for lease in list(_leases):
        if lease.run.pk == run_id:
            lease.lost.set()


def give_back() -> None:
    """For a process that ends: no further write starts, those under way may end, and the next sweep takes its runs."""
    leases, deadline = list(_leases), time.monotonic() + STOP_SECONDS
    _stopping.set()
    for lease in leases:
        with suppress(Error):
            lease.store_unfinished()
        lease.lost.set()
    for lease in leases:
        lease._sending.acquire(timeout=max(deadline - time.monotonic(), 0))
        lifecycle.move(lease.held(), lifecycle.REQUEUE, due_at=timezone.now())


@cache
def _start_heartbeat() -> None:
    threading.Thread(target=_beat, name="heartbeat", daemon=True).start()


def _beat() -> None:
    while True:
        time.sleep(min(config().server.lease_seconds / 4, 1.0))
        if leases := list(_leases):
            try:
                close_old_connections()
                _renew([lease for lease in leases if not lease.unstored])
                for lease in leases:
                    if (timezone.now() - lease.run.created_at).total_seconds() > UNSTORED_SECONDS:
                        lease.store_unfinished()
            except Error as error:
                log.warning("Leases could not be renewed: %s", error)


def _renew(leases: list[Lease]) -> None:
    held = Run.objects.filter(pk__in=[lease.run.pk for lease in leases], lease__in=[lease.token for lease in leases])
    if held.update(due_at=lease_end()) < len(leases):
        kept = set(held.values_list("lease", flat=True))
        for lease in leases:
            if lease.token not in kept:
                lease.lost.set()
