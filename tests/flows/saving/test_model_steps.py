"""Flows that ask the model, and runs whose code holds verdicts in place of that."""

import pytest

from cuga_site.runs.start import start_flow, start_model_check
from flows.models import SavedFlow
from tests.cuga_site.browsing import visit
from tests.support.judging import QUESTION, asked, judge_by_number
from tests.support.loopback import Response
from tests.support.teaching import flow_of

TASK = "escalate the angry ones among the first {} tickets"
JUDGING = f"""tickets = helpdesk_list_tickets()[:{{}}]
moods = ask_model_each({QUESTION!r}, [t['title'] for t in tickets], ['angry', 'calm'])
angry = [t['id'] for t, mood in zip(tickets, moods) if mood == 'angry']
result = [helpdesk_update_ticket(id, priority='urgent')['id'] for id in angry]"""


@pytest.fixture
def escalating(teach, model):
    model.says("Data: ", judge_by_number)
    return flow_of(teach({TASK.format(count): JUDGING.format(count) for count in (4, 3)}))


def test_it_judges_todays_records_and_says_what_that_costs(escalating, ask, settled, owner, model, helpdesk):
    assert asked(model).count(1) == 2  # in the run, and in the save's own examples
    helpdesk.tickets.reverse()
    run = ask(TASK.format(3), approve_writes=True)
    assert (run.route, run.result, run.model_calls, run.tokens) == ("replay", [1120, 1118], 3, 360)
    assert "3 model calls and 360 tokens" in visit(owner).get(f"/runs/{run.pk}/").text
    page = visit(owner).get(f"/flows/{escalating.name}/").text
    assert "<strong>scripted</strong>" in page and "3 model calls and 360 tokens" in page
    assert page.count("Asks the model") > 1

    model.says("Data: ", Response({}, 401))
    run = settled(start_flow(owner, escalating, {"n": 2}))
    assert "The flow is unchanged" in run.error and not SavedFlow.objects.get().drift


def test_it_is_checked_again_on_another_model(escalating, settled, reply, owner, model, monkeypatch):
    monkeypatch.setenv("MODEL_NAME", "other")
    assert "Check it on this model" in visit(owner).get(f"/flows/{escalating.name}/").text
    model.says('Data: "Ticket 3"', "angry")
    checking = settled(start_model_check(escalating))
    assert {(each["before"], each["now"]) for each in checking.question["answers"]} == {("calm", "angry")}
    version = flow_of(reply(checking, approve=True)).version
    assert (version.number, version.model, version.has_code_of(escalating.version)) == (2, "other", True)


def test_verdicts_in_the_code_are_solved_again_on_the_recorded_data(ask, save, reply, model, helpdesk):
    by_eye = "result = [helpdesk_update_ticket(id, priority='urgent')['id'] for id in (1002, 1004)]"
    model.codes(TASK.format(4), "print(helpdesk_list_tickets()[:4])", by_eye, JUDGING.format(4))
    model.says("Data: ", judge_by_number)
    saving = save(ask(TASK.format(4), approve_writes=True))
    assert saving.question["kind"] == "verdicts" and "[1002, 1004]" in saving.question["text"]
    del helpdesk.tickets[:10]
    assert "ask_model_each" in flow_of(reply(saving, approve=True)).version.code
    assert (len(helpdesk.writes), asked(model)) == (2, [1, 2, 3, 4])


def test_a_standard_text_that_shares_words_with_the_records_can_be_kept(ask, save, reply, model, helpdesk):
    helpdesk.tickets[0]["title"] = "Any news about my refund"
    nudge = "result = len([helpdesk_add_comment(t['id'], 'Is there news about this?') for t in tickets])"
    model.codes("nudge the first 2 tickets", "tickets = helpdesk_list_tickets()[:2]\nprint(tickets)", nudge)
    saving = save(ask("nudge the first 2 tickets", approve_writes=True))
    assert "Is there news" in flow_of(reply(saving, text="keep")).version.code
