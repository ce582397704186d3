"""Celery carries background jobs between processes when REDIS_URL is set."""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

from celery import Celery
from celery.worker import WorkController
from django.conf import settings
from kombu.exceptions import KombuError
from redis import Redis, RedisError

from agent import background
from agent.background import BrokerDown, Queue
from cuga_site.demo.service import join_running_demo

TASK = "cuga.perform"
SIGN_OF_LIFE_SECONDS = 10
TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 5, "socket_keepalive": True}


class CeleryBroker:
    def send(self, queue: Queue, name: str, arguments: list[object], owner: int | None) -> None:
        headers = {"sent_at": datetime.now(UTC).isoformat()}
        try:
            _sender().send_task(
                TASK, (queue.value, name, arguments, owner), queue=_key(queue), headers=headers, retry=False
            )
        except (KombuError, RedisError, OSError) as error:
            raise BrokerDown(str(error)) from None

    def waiting_since(self, queue: Queue) -> datetime | None:
        try:
            oldest = _redis().lindex(_key(queue), -1)
        except RedisError as error:
            raise BrokerDown(str(error)) from None
        return datetime.fromisoformat(json.loads(oldest)["headers"]["sent_at"]) if isinstance(oldest, bytes) else None

    def is_served(self, queue: Queue) -> bool:
        try:
            return bool(_redis().exists(f"{_key(queue)}.served"))
        except RedisError as error:
            raise BrokerDown(str(error)) from None


def show_life(queues: Iterable[Queue], stopping: threading.Event) -> None:
    """Keep saying that these queues have a worker."""
    while not stopping.is_set():
        with suppress(RedisError):
            for queue in queues:
                _redis().set(f"{_key(queue)}.served", 1, ex=SIGN_OF_LIFE_SECONDS)
        stopping.wait(SIGN_OF_LIFE_SECONDS / 5)


def consume(queue: Queue, ready: threading.Event) -> None:
    """Take one queue's jobs until Celery is told to stop. Each queue has a consumer, so a full one holds up no other.

    The jobs run on the same threads as without Celery. Its own thread pool would take a job before a thread is free,
    and close the database connection after each.
    """
    WorkController(
        app=_application(),
        hostname=f"{queue}@cuga",
        queues=[_key(queue)],
        pool_cls="solo",
        concurrency=1,
        use_eventloop=False,  # of which a process has only one
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
        ready_callback=lambda _: ready.set(),
    ).start()


def _perform(queue: str, name: str, arguments: list[object], owner: int | None = None) -> None:
    join_running_demo()
    background.start_here(Queue(queue), name, arguments, owner)
    background.wait_for_free_thread(Queue(queue))


def _key(queue: Queue) -> str:
    return f"cuga.{queue}"


def _application() -> Celery:
    application = Celery("cuga", broker=settings.REDIS_URL, fixups=[])  # and the current one of this thread
    application.conf.update(
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            **TIMEOUTS,
            "max_retries": 0,  # a sender gives up at once, and the sweep makes good
            "ack_emulation": False,  # after one failed acknowledgement, a consumer would never take a job again
        },
    )
    application.task(name=TASK, shared=False)(_perform)
    return application


_sender = cache(_application)


@cache
def _redis() -> Redis:
    return Redis.from_url(settings.REDIS_URL, **TIMEOUTS)
