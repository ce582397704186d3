import logging
import os
import signal
import sys
import threading
from contextlib import ExitStack, suppress

import click
from celery.worker import state
from django.conf import settings
from django.db import Error, connection

from agent import background
from agent.background import Queue
from agent.llm import embeddings
from agent.llm.endpoint import uses_local_model
from agent.llm.local.supervisor import serving_local_model
from agent.runs import leases
from agent.sandbox import interpreter
from cuga_site.celery import consume, show_life
from cuga_site.cli.preparation import migrate

log = logging.getLogger(__name__)

NO_BROKER = "A worker needs REDIS_URL, as does each `cuga start`. Without it, `cuga start` does the work itself."
PARTING_SECONDS = 3  # a consumer looks up from its wait every two


@click.command()
@click.option(
    "--queue",
    "-q",
    "names",
    multiple=True,
    type=click.Choice([queue.value for queue in Queue]),
    help="Serve only this queue. May be repeated.",
)
@click.option(
    "--grace", default=30.0, show_default=True, type=click.FloatRange(0, 86_400), help="Seconds to finish on a stop."
)
def worker(names: tuple[str, ...], grace: float) -> None:
    """Do replays, agent runs, batches, triggers and learning, each on its own threads, until Ctrl-C or SIGTERM."""
    if not settings.REDIS_URL:
        raise click.ClickException(NO_BROKER)
    queues = [queue for queue in Queue if queue in names or not names]
    migrate(starts_a_server=True)
    connection.close()
    with ExitStack() as started:
        if uses_local_model() and Queue.AGENT in queues:
            started.enter_context(serving_local_model())
        interpreter.warm_up()
        embeddings.preload()
        stopped_on_request = _work(queues, grace)
    # Threads may be waiting on a model or a tool. Their runs are journaled, and resume in another worker.
    logging.shutdown()
    sys.stdout.flush()
    os._exit(0 if stopped_on_request else 1)


def _work(queues: list[Queue], grace: float) -> bool:
    stopping, ready = threading.Event(), {queue: threading.Event() for queue in queues}
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    consumers = [threading.Thread(target=consume, args=each, name=each[0], daemon=True) for each in ready.items()]
    for consumer in consumers:
        consumer.start()
    threading.Thread(target=show_life, args=(queues, stopping), name="sign of life", daemon=True).start()
    greeted = False
    while all(consumer.is_alive() for consumer in consumers) and not stopping.wait(0.1):
        if not greeted and (greeted := all(event.is_set() for event in ready.values())):
            log.info("The worker is ready for these queues: %s", ", ".join(queues))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    log.info("Stopping. Work under way has %g s to finish; a second signal ends it now.", grace)
    state.should_stop = 0  # the exit code, which Celery tells from False
    background.drain(grace)
    for consumer in consumers:
        consumer.join(PARTING_SECONDS / len(consumers))
    background.drain(min(grace, PARTING_SECONDS))
    with suppress(Error):  # then the leases run out by themselves
        leases.give_back()
    return stopping.is_set()
