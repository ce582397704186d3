"""Background work: threads in this process by default, Celery workers when REDIS_URL is set.

A job only wakes something up. What is to be done stands in the database, so a lost job is swept up later.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from datetime import UTC, datetime
from enum import StrEnum
from functools import cache, partial
from typing import Protocol

from django.conf import settings
from django.db import InterfaceError, OperationalError, close_old_connections, transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from agent.fair_pool import FairPool

log = logging.getLogger(__name__)


class Queue(StrEnum):
    REPLAY = "replay"
    AGENT = "agent"
    BATCH = "batch"
    TRIGGER = "trigger"
    LEARNING = "learning"


THREADS = {Queue.REPLAY: 16, Queue.AGENT: 64, Queue.BATCH: 2, Queue.TRIGGER: 16, Queue.LEARNING: 1}
SPARE_THREADS = {Queue.REPLAY: 112, Queue.BATCH: 14, Queue.TRIGGER: 112}  # for others, while one user has all of those
ANYBODY = -1

Job = Callable[..., None]
JOBS: dict[str, Job] = {}
CHORES: dict[str, float] = {}  # job name → seconds between runs
POOLS = {queue: FairPool(queue, THREADS[queue], SPARE_THREADS.get(queue, 0)) for queue in Queue}


class BrokerDown(Exception):
    pass


class Broker(Protocol):
    """What carries jobs to other processes. Any call may raise BrokerDown."""

    def send(self, queue: Queue, name: str, arguments: list[object], owner: int | None) -> None: ...

    def waiting_since(self, queue: Queue) -> datetime | None: ...

    def is_served(self, queue: Queue) -> bool: ...


def job(function: Job) -> Job:
    """Mark a function that may be submitted. Its module is in CUGA_LISTENERS, and its arguments are JSON."""
    JOBS[_name(function)] = function
    return function


def chore(seconds: float) -> Callable[[Job], Job]:
    """Mark a quick job that every web process runs at start-up and then at intervals."""

    def register(function: Job) -> Job:
        CHORES[_name(function)] = seconds
        return job(function)

    return register


def start_chores(package: str = "") -> None:
    """Those of one package, or all."""

    def repeat(name: str, seconds: float) -> None:
        while True:
            perform(name, [])
            time.sleep(seconds)

    for name, seconds in CHORES.items():
        if name.startswith(package):
            threading.Thread(target=repeat, args=(name, seconds), name=name, daemon=True).start()


def submit(queue: Queue, function: Job, *arguments: object, owner: int | None = None) -> None:
    """Start a job once the current transaction, if any, has committed. It counts towards its owner's threads."""
    transaction.on_commit(partial(_send, queue, _name(function), list(arguments), owner), robust=True)


def perform(name: str, arguments: list[object]) -> None:
    try:
        close_old_connections()
        JOBS[name](*arguments)
    except (OperationalError, InterfaceError) as error:
        log.error("The database failed %s, which is taken up again later: %s", name, " ".join(str(error).split()))
    except Exception:
        log.exception("Background job %s failed", name)


def start_here(queue: Queue, name: str, arguments: list[object], owner: int | None) -> None:
    POOLS[queue].submit(owner, partial(perform, name, arguments))


def wait_for_free_thread(queue: Queue) -> None:
    """One that is free for anybody, since the next job may be another user's."""
    while not POOLS[queue].has_room_for(ANYBODY):
        wait(POOLS[queue].unfinished, return_when=FIRST_COMPLETED)


def waiting_since(queue: Queue) -> datetime | None:
    """When the oldest job that no thread has taken yet was sent. Raises BrokerDown."""
    if settings.REDIS_URL:
        return _broker().waiting_since(queue)
    return POOLS[queue].waiting_since


def why_unserved(queue: Queue) -> str:
    """Nothing, if a worker takes the queue's jobs."""
    try:
        served = not settings.REDIS_URL or _broker().is_served(queue)
    except BrokerDown:
        return "REDIS_URL cannot be reached. An operator has to start Redis or Valkey."
    return (
        "" if served else f"No worker serves the {queue} queue. An operator has to start `cuga worker --queue {queue}`."
    )


def served_until(queue: Queue) -> datetime:
    """Each job sent before this has been taken or lost. Later ones still stand in line, and need no second sending."""
    try:
        return waiting_since(queue) or timezone.now()
    except BrokerDown:
        return datetime.fromtimestamp(0, UTC)


def drain(seconds: float | None = None) -> None:
    """Wait until this process's threads have no job left, or the time is up."""
    deadline = None if seconds is None else time.monotonic() + seconds
    while jobs := [future for pool in POOLS.values() for future in pool.unfinished]:
        if wait(jobs, deadline and max(deadline - time.monotonic(), 0)).not_done:
            return


def _name(function: Job) -> str:
    return f"{function.__module__}.{function.__name__}"


def _send(queue: Queue, name: str, arguments: list[object], owner: int | None) -> None:
    if not settings.REDIS_URL:
        start_here(queue, name, arguments, owner)
        return
    try:
        _broker().send(queue, name, arguments, owner)
    except BrokerDown as error:
        log.warning("REDIS_URL cannot be reached, so work waits in the database until it can: %s", error)


@cache
def _broker() -> Broker:
    return import_string(settings.CUGA_BROKER)()
