"""What the sweeps do with work that was dropped, and with work that only waits its turn."""

import threading
import uuid
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.utils import timezone

from agent import background
from agent.background import THREADS, Queue
from agent.models import Run
from cuga_site.batches import worker as batch_worker
from cuga_site.batches.models import Batch
from cuga_site.runs.start import replay_fields, start_flow
from cuga_site.runs.sweep import MAX_RECOVERIES, sweep
from tests.cuga_site.browsing import look_up_flow
from tests.support.loopback import HANG_UP
from tests.support.product import eventually

_opened = threading.Event()


@background.job
def stand_in_the_way():
    _opened.wait(60)


@contextmanager
def blocked(queue, user):
    """Each thread that the user may have is taken, and one more job stands in line."""
    _opened.clear()
    for _ in range(THREADS[queue] + 1):
        background.submit(queue, stand_in_the_way, owner=user.pk)
    try:
        yield
    finally:
        _opened.set()
        background.drain()


@pytest.fixture
def in_doubt(commenting, ask, helpdesk):
    helpdesk.after = lambda request: HANG_UP
    return ask('comment "lost" on ticket 1004', approve_writes=True)


def test_a_run_in_a_long_queue_is_not_sent_again_but_a_lost_one_is(owner, helpdesk, configure):
    flow = look_up_flow(owner)
    configure(server={"lease_seconds": 1})
    fields = replay_fields(flow.version, {"ticket_id": 1003})
    lost = Run.objects.create(owner=owner, due_at=timezone.now() - timedelta(seconds=1), **fields)
    with blocked(Queue.REPLAY, owner):
        in_line = start_flow(owner, flow, {"ticket_id": 1003})
        eventually(lambda: timezone.now() > in_line.due_at)
        sweep()
        assert Run.objects.get(pk=in_line.pk).due_at == in_line.due_at
        assert Run.objects.get(pk=lost.pk).due_at > lost.due_at
    assert [run.result for run in Run.objects.all()] == ["Ticket 3", "Ticket 3"]


def test_a_batch_in_a_long_queue_keeps_its_place(owner):
    with blocked(Queue.BATCH, owner):
        batch = Batch.objects.create(owner=owner, status="running", lease=uuid.uuid4(), due_at=timezone.now())
        batch_worker.sweep()
        assert Batch.objects.get().lease == batch.lease


@pytest.mark.parametrize(
    "state", [{"status": "waiting"}, {"status": "running", "recoveries": MAX_RECOVERIES}, {"status": "queued"}]
)
def test_a_run_that_ends_with_a_write_in_doubt_says_so(in_doubt, commenting, state, settled, helpdesk):
    commenting.enabled = False  # so that a resume fails before it reaches the write
    commenting.save()
    Run.objects.filter(pk=in_doubt.pk).update(due_at=timezone.now(), **state)
    sweep()
    assert settled(in_doubt).status in ("failed", "cancelled")
    assert "It is unknown whether helpdesk_add_comment took effect" in in_doubt.error
    assert len(helpdesk.writes) == 1


def test_a_worker_without_a_broker_says_what_it_needs(product):
    done = product.command("worker")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "REDIS_URL" in done.stderr
