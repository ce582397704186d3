"""Threads that users share fairly. Jobs that hang, or that one user sends in bulk, leave room for the others' jobs."""

import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db import connection
from django.utils import timezone

SPARED = 4  # a user gets a further thread only while this many are free for each that they have

_thread = threading.local()


@dataclass(frozen=True, eq=False)
class _Job:
    owner: int | None
    work: Callable[[], Any]
    future: Future[Any] = field(default_factory=Future)
    sent_at: datetime = field(default_factory=timezone.now)


class FairPool:
    def __init__(self, name: str, threads: int, spare: int = 0) -> None:
        """One user has at most `threads` jobs at work. The spare threads serve others while those are taken."""
        self._threads, self._spare, self._lock = threads, spare, threading.Lock()
        self._regular = ThreadPoolExecutor(threads, name)
        self._extra = ThreadPoolExecutor(max(spare, 1), f"{name}-spare")
        self._lines: dict[int | None, deque[_Job]] = {}
        self._working: dict[_Job, bool] = {}  # and whether on a spare thread
        self._shares: Counter[int | None] = Counter()

    def submit(self, owner: int | None, work: Callable[[], Any]) -> Future[Any]:
        job = _Job(owner, work)
        job.future.set_running_or_notify_cancel()  # a watcher that gives up must not cancel it
        with self._lock:
            self._lines.setdefault(owner, deque()).append(job)
            self._start_next()
        return job.future

    def has_room_for(self, owner: int | None) -> bool:
        free, share = self._threads + self._spare - len(self._working), self._shares[owner]
        return share < self._threads and free > (share * SPARED if self._spare else 0)

    @property
    def unfinished(self) -> list[Future[Any]]:
        with self._lock:
            return [job.future for jobs in (self._working, *self._lines.values()) for job in jobs]

    @property
    def waiting_since(self) -> datetime | None:
        with self._lock:
            return min((line[0].sent_at for line in self._lines.values()), default=None)

    def _start_next(self) -> None:
        """Users take turns: whoever is served goes to the back."""
        while ready := [owner for owner in self._lines if self.has_room_for(owner)]:
            line = self._lines.pop(ready[0])
            job = line.popleft()
            if line:
                self._lines[job.owner] = line
            is_spare = len(self._working) - sum(self._working.values()) >= self._threads
            (self._extra if is_spare else self._regular).submit(self._do, job, is_spare)
            self._working[job] = is_spare
            self._shares[job.owner] += 1

    def _do(self, job: _Job, is_spare: bool) -> None:
        _thread.is_spare = is_spare
        try:
            job.future.set_result(job.work())
        except BaseException as error:
            job.future.set_exception(error)
        finally:
            spare_connection()
            with self._lock:
                del self._working[job]
                self._shares -= Counter([job.owner])
                self._start_next()


def spare_connection() -> None:
    """Call before a long wait. PostgreSQL has too few connections for each spare thread to keep one."""
    if getattr(_thread, "is_spare", False) and connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()
