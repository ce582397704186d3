"""One record says what was written, within a run and across the attempts at something wider."""

import pytest
from django.contrib.auth.models import User

from agent.models import Run, Write
from agent.models.deletion import delete_row
from cuga_site.runs.worker import enqueue
from tests.agent.runs.test_journal import COMMENT, WRITE
from tests.cuga_site.browsing import visit
from tests.support.loopback import HANG_UP

UPDATE = "helpdesk_update_ticket({}, hours={})"


@pytest.fixture
def attempt(owner, model, helpdesk, settled):
    model.codes("do the chore", "result = " + COMMENT.format(1001))
    return lambda scope: settled(enqueue(owner, task="do the chore", approve_writes=True, request={"scope": scope}))


def test_a_write_is_entered_with_its_scope_record_state_and_reply(do):
    run = do("result = " + COMMENT.format(1001), approve_writes=True)
    write = Write.objects.get()
    assert (write.scope, write.tool, write.record) == (f"run:{run.pk}", "helpdesk_add_comment", '{"ticket_id": 1001}')
    assert (write.state, write.reply, write.approval) == ("done", run.result, "in advance")


def test_a_write_is_made_once_in_its_scope_even_if_its_run_is_deleted(attempt, helpdesk):
    delete_row(first := attempt("chore:1"))
    assert (attempt("chore:1").result, helpdesk.writes) == (first.result, [WRITE])
    attempt("chore:2")
    assert helpdesk.writes == [WRITE, WRITE]


def test_an_operator_deletes_a_run_together_with_its_writes(do):
    run = do("result = " + COMMENT.format(1001), approve_writes=True)
    visit(User.objects.create_superuser("root")).post(f"/admin/agent/run/{run.pk}/delete/", {"post": "yes"})
    assert (Run.objects.count(), Write.objects.count()) == (0, 0)


def test_a_write_that_is_sent_again_keeps_its_key(do, reply, helpdesk):
    helpdesk.before = lambda request: HANG_UP
    run = do(f"result = [{COMMENT.format(1001)} for _ in range(2)]", approve_writes=True)
    helpdesk.before = lambda request: None
    reply(run, text="retry")
    lost, again, second = Write.objects.order_by("pk")
    assert (lost.state, again.state) == ("failed", "done") and lost.key == again.key != second.key


def test_after_a_failure_a_second_write_to_one_record_is_shown_beside_the_first(do, reply, helpdesk):
    rewritten = f"{UPDATE.format(1002, 2)}\nresult = {UPDATE.format(1001, 2)}"
    run = do(f"{UPDATE.format(1001, 1)}['nope']", rewritten, approve_writes=True)
    assert [[call["arguments"] for call in run.question[part]] for part in ("already_made", "calls")] == [
        [{"ticket_id": 1001, "hours": 1}],
        [{"ticket_id": 1001, "hours": 2}],
    ]
    assert len(helpdesk.writes) == 2
    assert (reply(run, approve=True).status, len(helpdesk.writes)) == ("succeeded", 3)
