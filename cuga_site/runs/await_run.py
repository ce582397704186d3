"""Await a run without holding a thread or a database connection."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import TypeVar
from uuid import UUID

from channels.layers import get_channel_layer
from django.conf import settings

from agent.models import Run
from agent.models.runs import stored_run
from agent.runs import wakeups
from cuga_site.server.handler import in_web_thread
from cuga_site.server.outages import OUTAGES

T = TypeVar("T")

FIRST_LOOK_SECONDS = 0.25  # most replays end sooner, and a look would only slow them
POLL_SECONDS = 1.0  # in case a wake-up is lost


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
