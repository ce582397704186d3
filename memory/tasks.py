"""Memory's background work. The chores only look whether there is any, and wake a worker."""

import logging
from datetime import datetime, timedelta

from django.utils import timezone

from agent.background import Job, Queue, chore, job, served_until, submit
from agent.config import config
from agent.llm import embeddings
from memory import learning_queue, runs, trajectories
from memory.backends.choice import backend
from memory.corrections import remarks
from memory.models import Erasure
from memory.recall import indexing

log = logging.getLogger(__name__)

REMINDER = timedelta(seconds=30)
_woken: dict[Job, tuple[object, datetime]] = {}


@job
def learn() -> None:
    learning_queue.learn_due()


@job
def index() -> None:
    try:
        indexing.index(indexing.unindexed())
    except Exception as error:
        log.warning("New guidelines cannot be recalled until they are indexed: %s", error)


@job
def erase() -> None:
    indexing.erase_outside()


@chore(seconds=2)
def look_for_work() -> None:
    _wake(Queue.BATCH, erase, Erasure.objects.values_list("pk").last())
    if config().memory_enabled:
        runs.close_abandoned(timezone.now() - trajectories.SETTLING)
        if (loading := embeddings.preload()).done() and not loading.exception():
            _wake(Queue.BATCH, index, indexing.unindexed().values_list("pk", "revision").first())
        _wake(Queue.LEARNING, learn, learning_queue.due().values_list("pk", "due_at").first())
        _wake(Queue.AGENT, remarks.read_due, remarks.due().values_list("pk", "due_at").first())


@chore(seconds=3600)
def tidy() -> None:
    trajectories.prune()
    if config().memory_enabled and (warning := indexing.staleness()):
        log.warning("%s", warning)


@chore(seconds=3600)
def prepare() -> None:
    try:
        if config().memory_enabled:
            backend().prepare()
    except Exception as error:
        log.warning("Memory's backend is not ready, so tasks go on without it: %s", error)


def _wake(queue: Queue, function: Job, work: object) -> None:
    """For work that a worker has been told of, only now and then, so that a busy queue does not fill up."""
    known, when = _woken.get(function, (None, timezone.now()))
    if work and (work != known or served_until(queue) - when > REMINDER):
        _woken[function] = work, timezone.now()
        submit(queue, function)
