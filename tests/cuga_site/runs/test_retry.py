"""A run that broke off shows its writes, and what follows it repeats none of them."""

import signal
import threading
import time
from datetime import timedelta

import pytest
from django.db.models import F

from agent.errors import Conflict
from agent.models import Conversation, Run
from cuga_site.runs.retry import reject_replay, retry_run
from tests.cuga_site.browsing import visit
from tests.support.loopback import HANG_UP, Response
from tests.support.product import eventually

TASK = "remind the first 3 tickets"
REMIND = "result = [helpdesk_add_comment(t['id'], 'Any news?')['id'] for t in helpdesk_list_tickets()[:3]]"
REMINDED = [(f"/tickets/{id}/comments", {"text": "Any news?"}) for id in (1001, 1002, 1003)]


@pytest.fixture
def broken_off(ask, owner, model, helpdesk):
    """The model fails after two of three writes."""
    helpdesk.before = lambda request: "1003" in request.path and Response({"detail": "Locked"}, 400)
    model.says(TASK, f"```python\n{REMIND}\n```", Response({}, 401))
    run = ask(TASK, conversation=Conversation.objects.create(owner=owner), approve_writes=True)
    helpdesk.before = lambda request: None
    model.codes(TASK, REMIND)
    return run


def test_its_card_lists_what_was_written_for_its_owner_alone(broken_off, owner, teammate):
    page = visit(owner).get(f"/chat/{broken_off.conversation_id}/").text
    assert broken_off.status == "failed" and "2 changes made" in page and "Try again" in page
    listed = visit(owner).get(address := f"/runs/{broken_off.pk}/writes.csv").text
    assert listed.count("took effect") == 2 and visit(teammate).get(address).status_code == 404


def test_a_retry_makes_only_the_missing_write_and_happens_once(broken_off, settled, helpdesk):
    helpdesk.tickets.reverse()
    assert (settled(retry_run(broken_off)).status, helpdesk.writes) == ("succeeded", REMINDED)
    with pytest.raises(Conflict, match="already"):
        retry_run(broken_off)


@pytest.mark.parametrize(("choice", "writes"), [("same", REMINDED), ("new", REMINDED[:2] + REMINDED)])
def test_other_words_that_lead_to_one_of_its_writes_are_asked_about(broken_off, ask, reply, helpdesk, choice, writes):
    run = ask(f"please {TASK}", conversation=broken_off.conversation, approve_writes=True)
    assert (run.question["kind"], len(run.question["calls"]), helpdesk.writes) == ("repeat", 2, REMINDED[:2])
    assert (reply(run, text=choice).status, helpdesk.writes) == ("succeeded", writes)


def test_the_next_message_knows_its_writes_and_the_one_after_does_not(broken_off, ask, model, helpdesk):
    options = {"conversation": broken_off.conversation, "approve_writes": True}
    assert (ask(TASK, **options).status, helpdesk.writes) == ("succeeded", REMINDED)
    assert "helpdesk_add_comment(ticket_id=1002" in model.prompts[-1]
    ask(TASK, **options)
    assert helpdesk.writes == REMINDED * 2


@pytest.mark.parametrize(("choice", "writes"), [("done", REMINDED), ("retry", REMINDED[:2] + REMINDED[1:])])
def test_a_retry_first_asks_about_an_unknown_write(ask, reply, settled, model, helpdesk, choice, writes):
    helpdesk.after = lambda request: "1002" in request.path and HANG_UP
    model.codes(TASK, REMIND.replace("['id'] for", " for"))
    stopped = reply(ask(TASK, approve_writes=True), approve=False)
    helpdesk.after = lambda request: None
    again = settled(retry_run(stopped))
    assert (again.question["kind"], len(helpdesk.writes)) == ("unknown_outcome", 2)
    assert (reply(again, text=choice).status, helpdesk.writes) == ("succeeded", writes)


def test_the_agent_that_takes_over_hears_what_was_meant_and_repeats_no_write(commenting, ask, settled, model, helpdesk):
    replayed = ask('comment "ok" on ticket 1009', approve_writes=True)
    model.codes("and read it", "helpdesk_add_comment(1009, 'ok')\nresult = helpdesk_get_ticket(1009)['title']")
    assert settled(reject_replay(replayed, "and read it")).result == "Ticket 9"
    assert len(helpdesk.writes) == 1 and "helpdesk_add_comment(ticket_id=1009" in model.prompts[-1]


@pytest.mark.parametrize("changed", [False, True])
def test_after_a_late_approval_the_data_is_read_again(ask, reply, model, helpdesk, changed):
    model.codes(TASK, "tickets = helpdesk_list_tickets()", REMIND.replace("helpdesk_list_tickets()", "tickets"))
    run = ask(TASK)
    run.steps.update(created_at=F("created_at") - timedelta(minutes=6))
    helpdesk.tickets.pop(2 if changed else 50)
    run = reply(run, approve=True)
    if changed:
        assert run.question["text"].startswith("The data has changed") and helpdesk.writes == []
        run = reply(run, approve=True)
    assert run.status == "succeeded"
    assert [path for path, _ in helpdesk.writes] == [f"/tickets/{id}/comments" for id in (1001, 1002, 1003 + changed)]


@pytest.mark.parametrize("in_advance", [False, True])
def test_code_that_would_pass_the_limit_on_calls_makes_no_write(ask, model, helpdesk, configure, in_advance):
    configure(limits={"tool_calls": 3})
    model.codes(TASK, REMIND)
    run = ask(TASK, approve_writes=in_advance)
    assert (run.status, helpdesk.writes) == ("failed", []) and "limits.tool_calls" in run.error


def test_an_answer_that_is_sent_again_approves_no_further_write(api, ask, settled, owner, model, helpdesk):
    model.codes(TASK, "result = helpdesk_add_comment(helpdesk_create_ticket(title='x')['id'], 'hi')")
    run = ask(TASK)
    for _ in range(2):
        sent = api(owner).post(f"/api/v1/runs/{run.pk}/answer/", {"approve": True}, HTTP_IDEMPOTENCY_KEY="a")
        assert (sent.status_code, settled(run).status, len(helpdesk.writes)) == (200, "waiting", 1)


def test_any_change_that_is_sent_again_gets_the_first_reply(api, owner, teammate):
    def send(user, title):
        return api(user).post("/api/v1/conversations/", {"title": title}, HTTP_IDEMPOTENCY_KEY="a")

    assert send(owner, "").status_code == 400
    first, again = send(owner, "Plans"), send(owner, "Plans")
    assert (again.status_code, again.json(), Conversation.objects.count()) == (201, first.json(), 1)
    assert [send(owner, "Other").status_code, send(teammate, "Other").status_code] == [409, 201]


def test_an_ordinary_stop_lets_a_write_end_and_the_run_goes_on_at_the_next_start(product, model, helpdesk):
    arrived = threading.Event()
    helpdesk.before = lambda request: (
        request.method == "POST" and not arrived.is_set() and (arrived.set(), time.sleep(1))[1]
    )
    model.codes(TASK, REMIND)
    run = product.start().api().post("runs/", json={"task": TASK, "approve_writes": True}).json()
    assert arrived.wait(30)
    product.stop(signal.SIGTERM)
    assert helpdesk.writes == REMINDED[:1]
    api = product.start().api()
    assert (
        eventually(lambda: (now := api.get(f"runs/{run['id']}/").json()["status"]) not in Run.BUSY and now)
        == "succeeded"
    )
    assert helpdesk.writes == REMINDED


def test_trying_again_after_a_resend_repeats_none_of_its_writes(ask, settled, owner, model, helpdesk):
    options = {"conversation": Conversation.objects.create(owner=owner), "approve_writes": True}
    model.says(TASK, Response({}, 401))
    failed = ask(TASK, **options)
    model.codes(TASK, REMIND)
    ask(TASK, **options)
    assert (settled(retry_run(failed)).status, helpdesk.writes) == ("succeeded", REMINDED)


def test_a_question_in_between_does_not_make_a_resend_repeat_writes(broken_off, ask, model, helpdesk):
    options = {"conversation": broken_off.conversation, "approve_writes": True}
    model.codes("what went wrong", "result = 'locked'")
    assert ask("what went wrong", **options).result == "locked"
    model.codes(TASK, REMIND)
    assert (ask(TASK, **options).status, helpdesk.writes) == ("succeeded", REMINDED)


def test_a_late_retry_reads_anew(broken_off, settled, helpdesk):
    broken_off.writes.update(created_at=F("created_at") - timedelta(days=3))
    helpdesk.tickets.pop(2)
    assert settled(retry_run(broken_off)).status == "succeeded"
    assert helpdesk.writes == [*REMINDED[:2], ("/tickets/1004/comments", {"text": "Any news?"})]


def test_a_retry_reads_anew_once_it_has_written(broken_off, settled, model, helpdesk):
    helpdesk.tickets.pop()
    model.codes(TASK, REMIND.replace("result", "made"), "result = len(helpdesk_list_tickets())")
    assert settled(retry_run(broken_off)).result == len(helpdesk.tickets)


def test_a_retry_can_be_approved_late(broken_off, settled, reply, model, helpdesk):
    broken_off.approve_writes = False
    model.codes(TASK, f"helpdesk_get_ticket(1005)\n{REMIND.replace('[:3]', '[2:3]')}")
    run = settled(retry_run(broken_off))
    run.steps.update(created_at=F("created_at") - timedelta(minutes=6))
    assert (reply(run, approve=True).status, helpdesk.writes) == ("succeeded", REMINDED)


def test_one_earlier_write_answers_one_flow_of_a_chain(commenting, ask, settled, helpdesk):
    helpdesk.before = lambda request: request.method == "POST" and bool(helpdesk.writes) and Response({}, 429)
    failed = ask('comment "ok" on ticket 1009 and then comment "ok" on ticket 1009', approve_writes=True)
    helpdesk.before = lambda request: None
    assert (settled(retry_run(failed)).status, len(helpdesk.writes)) == ("succeeded", 2)


def test_what_failed_code_left_in_result_is_no_answer(ask, model, helpdesk):
    failing = "result = 0\nfor t in helpdesk_list_tickets():\n    result += t['nope']"
    exploring = "found = helpdesk_list_tickets()\nif not found:\n    result = -1\nprint(found[0])"
    model.codes("count", failing, exploring, "if found:\n    result = len(found)")
    assert ask("count").result == len(helpdesk.tickets)
