"""Work that took several messages is saved under one sentence."""

import json

import pytest

from agent.models import Conversation
from cuga_site.runs.start import start_save
from flows.models import SavedFlow
from tests.cuga_site.browsing import visit
from tests.support.teaching import flow_of

UNDER = "result = [t for t in {} if t['hours'] < {}]"
TOP = "result = [t['id'] for t in sorted({}, key=lambda t: -t['hours'])[:{}]]"
WHOLE = TOP.format("[t for t in helpdesk_list_tickets() if t['hours'] < {1}]", "{0}")
SENTENCE = "the {} longest tickets under {} hours"
REFINED = {
    "list every ticket": "result = helpdesk_list_tickets()",
    "only those under 10 hours": UNDER.format("previous_result", 10),
    "no, 100": UNDER.format("helpdesk_list_tickets()", 100),
    "what is an hour": "result = 'Sixty minutes.'",
    "now the 3 longest": TOP.format("previous_result", 3),
}


@pytest.fixture
def talk(ask, owner, model, helpdesk):
    """talk({message: program, ...}) has a conversation, and returns its last run."""

    def have(programs):
        conversation = Conversation.objects.create(owner=owner)
        for task, code in programs.items():
            model.codes(task, code)
            run = ask(task, conversation=conversation, approve_writes=True)
            assert run.status == "succeeded", run.error
        return run

    return have


def test_the_proposed_sentence_is_corrected_until_it_gives_the_same_result(talk, settled, reply, ask, model, helpdesk):
    last = talk(REFINED)
    helpdesk.tickets.pop(helpdesk.tickets.index(next(t for t in helpdesk.tickets if t["id"] == last.result[0])))
    for values in [(3, 10), (3, 100), (2, 50)]:
        model.codes(SENTENCE.format(*values), WHOLE.format(*values))
    model.says('{"task": "..."}', json.dumps({"task": SENTENCE.format(3, 10)}))
    saving = settled(start_save(last, [SENTENCE.format(2, 50)]))
    assert saving.question["messages"][-2:] == ["no, 100", "now the 3 longest"]
    saving = reply(saving, approve=True)
    assert "the conversation gave" in saving.question["text"] and not SavedFlow.objects.exists()
    assert flow_of(reply(saving, text=SENTENCE.format(3, 100))).version.patterns[0].count("{") == 2
    run, short = ask(SENTENCE.format(4, 30)), [t for t in helpdesk.tickets if t["hours"] < 30]
    assert (run.route, run.result) == ("replay", [t["id"] for t in sorted(short, key=lambda t: -t["hours"])[:4]])


SET_HOURS = "result = helpdesk_update_ticket({}, hours={})['hours']"


def test_a_follow_up_never_becomes_a_flow_by_itself(talk, save, reply, owner):
    last = talk(
        {"show ticket 1012": "result = helpdesk_get_ticket(1012)", "make it 50 hours": SET_HOURS.format(1012, 50)}
    )
    assert "Made 1 change with helpdesk_update_ticket." in visit(owner).get(f"/chat/{last.conversation_id}/").text
    saving = save(last)
    assert saving.question["sentence"] == "show ticket 1012, then make it 50 hours"
    assert "holds 1012, which only the conversation gave" in reply(saving, text=last.task).question["text"]


def test_a_corrected_write_is_left_out_and_none_is_made_again(talk, settled, model, helpdesk):
    last = talk({"ticket 1012 takes 50 hours": SET_HOURS.format(1012, 50), "sorry, 60": SET_HOURS.format(1012, 60)})
    for hours, outcome in [(70, "failed"), (60, "succeeded")]:
        model.codes(sentence := f"give ticket 1012 {hours} hours", SET_HOURS.format(1012, hours))
        assert settled(start_save(last, [], sentence)).status == outcome
    assert len(helpdesk.writes) == 2


def test_a_sentence_that_leaves_out_an_earlier_change_is_asked_about(talk, settled, reply, model, helpdesk):
    opening, noting = "result = helpdesk_create_ticket('Leak')", "result = helpdesk_add_comment({}, 'wet')['text']"
    last = talk({"open a ticket Leak": opening, "comment wet": noting.format("previous_result['id']")})
    model.codes("comment wet on 1121", noting.format(1121))
    saving = settled(start_save(last, [], "comment wet on 1121"))
    assert saving.question["calls"] == [{"tool": "helpdesk_create_ticket", "arguments": {"title": "Leak"}}]
    assert reply(saving, approve=False).status == "failed"
    model.codes(whole := "report a Leak and say wet", f"{opening}\n" + noting.format("result['id']"))
    assert len(flow_of(settled(start_save(last, [], whole))).version.tools) == 2 and len(helpdesk.writes) == 2
