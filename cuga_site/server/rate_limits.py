"""How much one user may ask at a time. Each web process counts for itself, so that a replay pays almost nothing."""

import threading
import time
from datetime import UTC, datetime

from django.contrib.auth.models import User
from django.db.models import Count, Q

from agent.background import Queue
from agent.config import config
from agent.errors import Refused
from agent.models import Run

BURST_SECONDS = 2
STARTS_PER_COUNT = 20
LONG_AGO = datetime(1970, 1, 2, tzinfo=UTC)

_lock = threading.Lock()
_buckets: dict[int, tuple[float, float]] = {}  # user → the requests left, and when that was so
_room: dict[int, int] = {}  # user → the runs that may start before the open ones are counted again


class TooMany(Refused):
    """The same request may succeed later."""


def admit_request(user: User) -> None:
    rate = config().limits.requests_per_second
    burst = max(rate * BURST_SECONDS, 1)
    with _lock:
        now = time.monotonic()
        left, then = _buckets.get(user.pk, (burst, now))
        if (left := min(left + (now - then) * rate, burst)) < 1:
            raise TooMany(f"You send more than {rate:g} requests a second (limits.requests_per_second). Slow down.")
        _buckets[user.pk] = left - 1, now


def admit_run(user: User) -> None:
    with _lock:
        if _room.get(user.pk):
            _room[user.pk] -= 1
            return
    limit = config().limits.open_runs
    if (room := limit - _open_runs(user)) < 1:
        raise TooMany(f"You have {limit:,} runs open (limits.open_runs). Let some end, or answer or stop them.")
    _room[user.pk] = min(room, STARTS_PER_COUNT) - 1


def _open_runs(user: User) -> int:
    """Only open runs are due. The owner stays out of WHERE, or SQLite would walk all the runs that they ever made."""
    due = Run.objects.filter(due_at__gt=LONG_AGO).exclude(queue__in=[Queue.BATCH, Queue.TRIGGER])
    return due.aggregate(count=Count("pk", filter=Q(owner=user)))["count"]
