"""A run that its caller waits for begins in memory, and takes flows, tokens and tools from there."""

import asyncio
import threading

import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from agent import background
from agent.models import Run, ToolServer, Write
from agent.models.caching import caching
from agent.runs import leases
from cuga_site.accounts.tokens import issue_token, valid_token
from cuga_site.runs.await_run import Waiter
from cuga_site.runs.start import start_task
from cuga_site.runs.worker import work_under
from flows.models import SavedFlow
from tests.cuga_site.browsing import look_up_flow

TASK = "look up ticket 1003"


@pytest.fixture
def flow(owner, team, helpdesk, model):
    flow = look_up_flow(owner)
    flow.groups.add(team)
    return flow


def replayed(secret):
    """As a request does it, but on this thread."""
    with caching():
        if token := valid_token(secret):
            work_under(lease := leases.in_memory(Run(owner=token.user, task=TASK)))
            return lease.run.result
    return None


def waited(user, task, seconds, **options):
    waiter = Waiter(seconds, lambda run: run)
    return asyncio.run(waiter.outcome(start_task(user, task, begin=waiter.begin, **options).pk))


def test_a_replay_that_reads_makes_four_queries_and_one_commit(flow, owner):
    secret = issue_token(owner, "test")
    replayed(secret), replayed(secret)
    with CaptureQueriesContext(connection) as queries:
        assert replayed(secret) == "Ticket 3"
    verbs = [query["sql"].rpartition("times: ")[2].split()[0] for query in queries]
    assert verbs == ["SELECT", "BEGIN", "INSERT", "INSERT", "UPDATE", "COMMIT"]
    stored = Run.objects.first()
    assert (stored.status, stored.result, stored.steps.count(), SavedFlow.objects.get().replays) == (
        "succeeded",
        "Ticket 3",
        4,
        3,
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda user: user.api_tokens.all().delete(),
        lambda user: User.objects.filter(pk=user.pk).update(is_active=False),
        lambda user: user.groups.clear(),
        lambda user: SavedFlow.objects.update(enabled=False),
        lambda user: ToolServer.objects.create(name="helpdesk", restricted=True),
        transaction.atomic(lambda user: SavedFlow.objects.get().groups.clear()),
    ],
)
def test_a_change_takes_effect_at_the_very_next_request(flow, teammate, change):
    secret = issue_token(teammate, "test")
    assert [replayed(secret), replayed(secret)] == ["Ticket 3"] * 2
    change(teammate)
    assert replayed(secret) is None


def test_a_run_that_outlasts_the_wait_is_stored_before_its_id_is_given_out(flow, owner, helpdesk, settled):
    released = threading.Event()
    helpdesk.before = lambda request: released.wait(20) and None
    run = waited(owner, TASK, 0.05)
    assert Run.objects.get(pk=run.pk).status == "running"
    released.set()
    assert (settled(run).result, run.steps.count()) == ("Ticket 3", 4)


def test_a_write_is_committed_as_an_intent_before_it_is_sent(commenting, owner, helpdesk):
    seen = []

    def look(request):
        seen.extend(
            Write.objects.filter(run__approve_writes=True, run__ended_at=None).values_list("state", "run__status")
        )
        connection.close()

    helpdesk.before = look
    run = waited(owner, 'comment "ok" on ticket 1009', 20, approve_writes=True)
    assert (seen, run.status, run.writes.get().state) == ([("open", "running")], "succeeded", "done")


def test_a_user_who_is_deactivated_before_their_run_is_stored_makes_no_write(commenting, owner, helpdesk):
    lease = leases.in_memory(Run(owner=owner, task='comment "ok" on ticket 1009', approve_writes=True))
    User.objects.filter(pk=owner.pk).update(is_active=False)
    work_under(lease)
    background.drain()
    assert not helpdesk.writes and not Run.objects.filter(pk=lease.run.pk).exists()
