"""One worker at a time holds a run. It claims it by one conditional UPDATE and renews the lease while it works."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.db import Error, close_old_connections
from django.db.models import QuerySet
from django.utils import timezone

from agent.config import config
from agent.logs import current_run
from agent.models import Run
from agent.models.runs import stored_run
from agent.runs import lifecycle
from agent.runs.interruptions import LeaseLost
from agent.runs.lifecycle import lease_end

log = logging.getLogger(__name__)

STOP_SECONDS = 8  # container runtimes kill after ten


@dataclass(frozen=True, eq=False)
class Lease:
    run: Run
    token: uuid.UUID
    lost: threading.Event = field(default_factory=threading.Event)
    _sending: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Put this around a write, so that an ordinary stop of the process waits for its outcome."""
        with self._sending:
            if self.lost.is_set() or _stopping.is_set():
                raise LeaseLost
            yield

    def renew(self) -> None:
        self._require(self.held().update(due_at=lease_end()))

    def give_up(self, transition: lifecycle.Transition, **fields: Any) -> None:
        vars(self.run).update(changes := lifecycle.move(self.held(), transition, **fields))
        self._require(changes)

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
    lease = Lease(stored_run(run_id), token)
    _leases.add(lease)
    _start_heartbeat()
    outer = current_run.set(str(run_id))
    try:
        yield lease
    finally:
        current_run.reset(outer)
        _leases.discard(lease)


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
                _renew(leases)
            except Error as error:
                log.warning("Leases could not be renewed: %s", error)


def _renew(leases: list[Lease]) -> None:
    held = Run.objects.filter(pk__in=[lease.run.pk for lease in leases], lease__in=[lease.token for lease in leases])
    if held.update(due_at=lease_end()) < len(leases):
        kept = set(held.values_list("lease", flat=True))
        for lease in leases:
            if lease.token not in kept:
                lease.lost.set()
