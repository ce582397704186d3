"""Tell whoever watches a run that it changed. A wake-up may be lost: watchers read the truth from the database."""

import asyncio
import logging
import threading
from collections import deque
from concurrent.futures import Future
from functools import cache, partial
from uuid import UUID

from channels.layers import get_channel_layer
from django.conf import settings
from django.db import transaction

from agent.models import Run

log = logging.getLogger(__name__)

_server_loop: asyncio.AbstractEventLoop | None = None
lately_settled: deque[UUID] = deque(maxlen=100)  # in this process, for a watcher that comes just too late


def send_from(loop: asyncio.AbstractEventLoop) -> None:
    """The in-process layer works only on the loop that its listeners use."""
    global _server_loop
    _server_loop = loop


def run_group(run_id: UUID | str) -> str:
    return f"run.{run_id}"


def conversation_group(conversation_id: UUID | str) -> str:
    return f"conversation.{conversation_id}"


def run_changed(run: Run) -> None:
    if run.conversation_id:
        announce(conversation_group(run.conversation_id), {"type": "run.changed", "run": str(run.pk)})


def run_settled(run: Run) -> None:
    """The run has ended, or waits for a person."""
    transaction.on_commit(partial(lately_settled.append, run.pk))
    announce(run_group(run.pk), {"type": "run.settled"})
    run_changed(run)


def reply_grew(run: Run, text: str) -> None:
    """`text` is all that the model has written of its current reply."""
    if run.conversation_id:
        announce(conversation_group(run.conversation_id), {"type": "reply.grew", "run": str(run.pk), "text": text})


def announce(group: str, message: dict[str, str]) -> None:
    transaction.on_commit(partial(_send, group, message))


def _send(group: str, message: dict[str, str]) -> None:
    loop = _server_loop or (_own_loop() if settings.REDIS_URL else None)
    if loop and not loop.is_closed() and (layer := get_channel_layer()):
        asyncio.run_coroutine_threadsafe(layer.group_send(group, message), loop).add_done_callback(_report)


def _report(sending: Future[None]) -> None:
    if not sending.cancelled() and (error := sending.exception()):
        log.warning("A wake-up was lost: %s", error)


@cache
def _own_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="wakeups", daemon=True).start()
    return loop
