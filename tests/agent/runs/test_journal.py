"""A write happens at most once, with the owner's approval, whatever befalls its run."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from agent.errors import Conflict, Refused
from agent.models import Run
from cuga_site.runs.answer import answer_question
from cuga_site.runs.cancel import cancel_run
from cuga_site.runs.start import start_task
from cuga_site.runs.sweep import sweep
from tests.support.loopback import HANG_UP, Response
from tests.support.product import eventually

COMMENT = "helpdesk_add_comment(ticket_id={}, text='hi')"
WRITE = ("/tickets/1001/comments", {"text": "hi"})


def expire(run):
    Run.objects.filter(pk=run.pk).update(due_at=timezone.now() - timedelta(seconds=1))
    sweep()


def test_a_write_waits_with_its_real_arguments_and_resumes_without_asking_again(do, reply, helpdesk, model):
    run = do("result = " + COMMENT.format("helpdesk_list_tickets()[0]['id']"))
    assert run.question["calls"] == [{"tool": "helpdesk_add_comment", "arguments": {"ticket_id": 1001, "text": "hi"}}]
    assert (helpdesk.writes, run.lease) == ([], None)
    helpdesk.tickets.reverse()
    assert reply(run, approve=True).status == "succeeded"
    assert (helpdesk.writes, len(model.prompts)) == ([WRITE], 1)


def test_no_except_swallows_a_denial(do, reply, helpdesk):
    run = reply(do(f"try:\n    {COMMENT.format(1001)}\nexcept BaseException:\n    pass\nresult = 1"), approve=False)
    assert (run.status, run.result, helpdesk.writes) == ("cancelled", None, [])


def test_four_approvals_at_once_write_once(do, settled, helpdesk):
    run = do("result = " + COMMENT.format(1001))

    def approve(_):
        try:
            return answer_question(run, {"approve": True}) is None
        except Conflict:
            return False
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(approve, range(4))) == 1
    assert (settled(run).status, helpdesk.writes) == ("succeeded", [WRITE])


def test_many_writes_are_approved_in_one_list_and_a_dependent_one_when_it_is_real(do, reply, helpdesk):
    loop = f"for id in (1001, 1002):\n    {COMMENT.format('id')}\n"
    run = do(loop + "new = helpdesk_create_ticket(title='x')\nresult = " + COMMENT.format("new['id']"))
    assert [call["arguments"].get("ticket_id") for call in run.question["calls"]] == [1001, 1002, None]
    first_question = run.question["number"]
    run = reply(run, approve=True)
    assert ([call["arguments"]["ticket_id"] for call in run.question["calls"]], len(helpdesk.writes)) == ([1121], 3)
    with pytest.raises(Conflict):
        answer_question(run, {"approve": True}, first_question)
    assert reply(run, approve=True).status == "succeeded" and len(helpdesk.writes) == 4


def test_a_write_that_was_not_on_the_approved_list_asks_again(do, reply, helpdesk):
    run = do(COMMENT.format(1001) + "\nresult = " + COMMENT.format("helpdesk_list_tickets()[0]['id'] + 1"))
    helpdesk.tickets.pop(0)
    helpdesk.tickets.append({"id": 1001})
    run = reply(run, approve=True)
    assert (run.question["calls"][0]["arguments"]["ticket_id"], helpdesk.writes) == (1003, [WRITE])
    assert run.question["text"].startswith("The data has changed since you were asked.")


def test_what_a_preview_reads_is_journaled_and_the_run_reads_it_again_after_its_write(do, reply, helpdesk):
    read = "helpdesk_get_ticket(1001)['hours']"
    run = do(f"before = {read}\nhelpdesk_update_ticket(1001, hours=1)\nresult = [before, {read}]")
    assert [step.name for step in run.steps.filter(kind="preview")] == ["helpdesk_get_ticket"]
    assert reply(run, approve=True).result == [37, 1]


def test_a_run_resumes_although_a_decision_has_come_or_gone(do, reply, helpdesk):
    run = do("result = " + COMMENT.format(1001))
    assert run.steps.filter(name="guidelines").update(name="a decision of another release")
    assert (reply(run, approve=True).status, helpdesk.writes) == ("succeeded", [WRITE])


def test_a_write_of_a_failed_block_is_not_made_again(do, helpdesk):
    write = "made = " + COMMENT.format(1001)
    run = do(f"{write}\nresult = made['nope']", f"{write}\nresult = made['text']", approve_writes=True)
    assert (run.result, helpdesk.writes) == ("hi", [WRITE])


def test_the_same_write_asked_for_twice_is_made_twice(do, helpdesk):
    do(f"result = [{COMMENT.format(1001)} for _ in range(2)]", approve_writes=True)
    assert helpdesk.writes == [WRITE, WRITE]


@pytest.mark.parametrize("fault", [HANG_UP, Response({}, 504)])
def test_an_unknown_outcome_is_put_to_a_person(do, reply, helpdesk, fault):
    helpdesk.after = lambda request: fault
    run = do(COMMENT.format(1001) + "\nresult = 'sent'", approve_writes=True)
    assert run.question["kind"] == "unknown_outcome"
    with pytest.raises(Refused, match="done, retry"):
        reply(run, approve=True)
    assert (reply(run, text="done").result, helpdesk.writes) == ("sent", [WRITE])


def test_a_write_is_sent_again_only_when_a_person_says_so(do, reply, helpdesk):
    helpdesk.before = lambda request: HANG_UP
    run = do("result = " + COMMENT.format(1001), approve_writes=True)
    helpdesk.before = lambda request: None
    assert (reply(run, text="retry").status, helpdesk.writes) == ("succeeded", [WRITE])


def test_a_worker_that_lost_its_lease_writes_no_more(owner, model, helpdesk, settled):
    reached, release = threading.Event(), threading.Event()

    def stall_once(request):
        if not reached.is_set():
            reached.set()
            release.wait(20)

    helpdesk.before = stall_once
    model.codes("do the chore", "helpdesk_get_ticket(1001)\nresult = " + COMMENT.format(1001))
    run = start_task(owner, "do the chore", approve_writes=True)
    assert reached.wait(20)
    # The worker's heartbeat may renew the lease just before the sweep looks.
    eventually(lambda: expire(run) or Run.objects.get(pk=run.pk).recoveries, 10)
    release.set()
    assert (settled(run).status, run.recoveries, helpdesk.writes) == ("succeeded", 1, [WRITE])


def test_stop_ends_a_run_before_its_next_write(owner, model, helpdesk, settled):
    helpdesk.before = lambda request: cancel_run(Run.objects.get()) or connection.close()
    model.codes("do the chore", "helpdesk_get_ticket(1001)\nresult = " + COMMENT.format(1001))
    run = settled(start_task(owner, "do the chore", approve_writes=True))
    assert (run.status, helpdesk.writes) == ("cancelled", [])


def test_a_resume_that_diverges_stops(do, reply, helpdesk):
    run = do("helpdesk_get_ticket(1001)\nresult = " + COMMENT.format(1001))
    run.steps.filter(kind="call").update(input={"ticket_id": 1002})
    assert "did not resume as it first went" in reply(run, approve=True).error
    assert helpdesk.writes == []


def test_clock_and_chance_are_the_same_after_a_resume(do, reply, helpdesk):
    code = (
        "import datetime, random\nresult = helpdesk_add_comment(1001, f'{datetime.datetime.now()} {random.random()}')"
    )
    run = do(code)
    asked = run.question["calls"][0]["arguments"]["text"]
    assert reply(run, approve=True).result["text"] == asked


def test_an_unanswered_question_expires(do, settled):
    expire(run := do("result = " + COMMENT.format(1001)))
    assert (settled(run).status, run.question) == ("cancelled", None) and "expired" in run.error


@pytest.mark.parametrize(("task", "message"), [(" \n", "is empty"), ("x" * 20_001, "the limit is 20,000")])
def test_an_empty_or_huge_task_is_refused(api, owner, task, message):
    response = api(owner).post("/api/v1/runs/", {"task": task})
    assert response.status_code == 400 and message in response.json()["detail"]


def test_a_run_is_its_owners_alone(do, api, owner, teammate, client):
    path = f"/api/v1/runs/{do('result = ' + COMMENT.format(1001)).pk}/"
    assert [api(owner).get(path).status_code, api(teammate).get(path).status_code, client.get(path).status_code] == [
        200,
        404,
        401,
    ]
    assert api(teammate).post(f"{path}answer/", {"approve": True}).status_code == 404


def test_a_loop_that_waits_for_its_own_write_is_previewed_with_one_read(do, reply, helpdesk, configure):
    configure(limits={"tool_calls": 20})
    run = do("while helpdesk_get_ticket(1001)['hours']:\n    result = helpdesk_update_ticket(1001, hours=0)['id']")
    assert (len(run.question["calls"]), [each.path for each in helpdesk.requests].count("/tickets/1001")) == (1, 2)
    assert reply(run, approve=True).result == 1001
