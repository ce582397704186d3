"""Background work: threads in this process by default, Celery workers when REDIS_URL is set.

A job only wakes something up. What is to be done stands in the database, so a lost job is swept up later.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from enum import StrEnum
from functools import cache, partial

from django.conf import settings
from django.db import close_old_connections, transaction

log = logging.getLogger(__name__)


class Queue(StrEnum):
    REPLAY = "replay"
    AGENT = "agent"
    BATCH = "batch"
    LEARNING = "learning"


THREADS = {Queue.REPLAY: 16, Queue.AGENT: 64, Queue.BATCH: 2, Queue.LEARNING: 1}

Job = Callable[..., None]
JOBS: dict[str, Job] = {}
CHORES: dict[str, float] = {}  # job name → seconds between runs
_pending: set[Future[None]] = set()


def job(function: Job) -> Job:
    """Mark a function in an app's tasks.py as one that may be submitted. Its arguments must be JSON."""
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


def submit(queue: Queue, function: Job, *arguments: object) -> None:
    """Start a job once the current transaction, if any, has committed."""
    transaction.on_commit(partial(_send, queue, _name(function), list(arguments)), robust=True)


def perform(name: str, arguments: list[object]) -> None:
    close_old_connections()
    try:
        JOBS[name](*arguments)
    except Exception:
        log.exception("Background job %s failed", name)


def drain() -> None:
    """Wait until this process's threads have no job left."""
    while _pending:
        wait(list(_pending))


def _name(function: Job) -> str:
    return f"{function.__module__}.{function.__name__}"


def _send(queue: Queue, name: str, arguments: list[object]) -> None:
    if settings.REDIS_URL:
        from celery import current_app

        current_app.send_task("cuga.perform", (name, arguments), queue=queue.value, retry=False)
    else:
        future = _pool(queue).submit(perform, name, arguments)
        _pending.add(future)
        future.add_done_callback(_pending.discard)


@cache
def _pool(queue: Queue) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS[queue], thread_name_prefix=queue.value)
