"""Await a run without holding a thread or a database connection."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from typing import Any, Generic, TypeVar
from uuid import UUID

from channels.layers import get_channel_layer
from django.conf import settings
from django.contrib.auth.models import User
from django.db import close_old_connections, connection

from agent.background import POOLS, Queue
from agent.models import Run
from agent.models.runs import stored_run
from agent.runs import leases, wakeups
from cuga_site.runs.worker import enqueue, work_under
from cuga_site.server.handler import in_web_thread
from cuga_site.server.outages import OUTAGES

T = TypeVar("T")

FIRST_LOOK_SECONDS = 0.25  # most replays end sooner, and a look would only slow them
POLL_SECONDS = 1.0  # in case a wake-up is lost


class Waiter(Generic[T]):
    """Begins a run for a caller who waits for it. This process then does the run, and presents it from memory."""

    def __init__(self, seconds: float, present: Callable[[Run], T]) -> None:
        self._seconds, self._present = seconds, present
        self._here: tuple[leases.Lease, Future[list[T]]] | None = None

    def begin(self, owner: User, **fields: Any) -> Run:
        """In place of `enqueue`. A chat shows its runs from the start, and a transaction has to hold them."""
        pool, must_store = POOLS[Queue.REPLAY], fields.get("conversation") or connection.in_atomic_block
        if must_store or not self._seconds or not pool.has_room_for(owner.pk):
            return enqueue(owner, **fields)
        lease = leases.in_memory(Run(owner=owner, **fields))
        self._here = lease, pool.submit(owner.pk, partial(copy_context().run, self._work, lease))
        return lease.run

    async def outcome(self, run_id: UUID) -> T:
        deadline = time.monotonic() + self._seconds
        if self._here:
            lease, worked = self._here[0], asyncio.wrap_future(self._here[1])
            await asyncio.wait([worked], timeout=min(self._seconds, leases.UNSTORED_SECONDS))
            if worked.done() and (lease.unstored or not worked.exception()) and (presented := worked.result()):
                return presented[0]
            await in_web_thread(partial(lease.store_unfinished, or_give_up=True))
        return await when_settled(run_id, max(deadline - time.monotonic(), 0), self._present)

    def _work(self, lease: leases.Lease) -> list[T]:
        close_old_connections()
        with leases.holding(lease):
            work_under(lease)
        return [] if lease.run.status in Run.BUSY or lease.lost.is_set() else [self._present(lease.run)]


async def when_settled(run_id: UUID, seconds: float, present: Callable[[Run], T]) -> T:
    """Present a run once it has ended or waits for a person, or as it stands when the time is up."""
    deadline, group, layer = time.monotonic() + seconds, wakeups.run_group(run_id), get_channel_layer()
    assert layer is not None

    def look() -> list[T]:
        try:
            run = stored_run(run_id)
            return [] if run.status in Run.BUSY and time.monotonic() < deadline else [present(run)]
        except OUTAGES:
            if time.monotonic() < deadline:  # the run was accepted, and outlives a database's restart
                return []
            raise

    channel = await layer.new_channel()
    await layer.group_add(group, channel)
    # One receive outlives the polls: the Redis layer unsubscribes a channel whose receive is cancelled.
    woken = asyncio.ensure_future(layer.receive(channel))
    try:
        if not settings.REDIS_URL and run_id not in wakeups.lately_settled.copy():
            await asyncio.wait([woken], timeout=min(FIRST_LOOK_SECONDS, seconds))
        while not (presented := await in_web_thread(look)):
            if woken.done():
                woken = asyncio.ensure_future(layer.receive(channel))
            await asyncio.wait([woken], timeout=min(POLL_SECONDS, max(deadline - time.monotonic(), 0)))
        return presented[0]
    finally:
        woken.cancel()
        with contextlib.suppress(Exception):
            await layer.group_discard(group, channel)
