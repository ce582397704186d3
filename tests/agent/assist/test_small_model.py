import pytest

from agent.assist.small_model import assisted, worked_examples
from agent.runs.assignment import Brief, Turn
from agent.tools.registry import toolbox_for
from tests.agent.solver.solving import solved
from tests.agent.solver.test_loop import COUNT, TASK


@pytest.mark.parametrize(
    ("setting", "local", "helped"),
    [(None, True, True), (None, False, False), (True, False, True), (False, True, False)],
)
def test_only_the_local_model_is_helped_unless_a_setting_says_so(owner, configure, monkeypatch, setting, local, helped):
    configure(model={"assist": setting})
    monkeypatch.setenv("OPENAI_API_KEY", "" if local else "key")
    assert assisted(Brief(TASK), [], toolbox_for(owner)).opening == (worked_examples() if helped else ())


def test_only_a_follow_up_sees_the_history(owner, model, helpdesk):
    earlier = {"history": [Turn("list the sizes", "1\n5")], "previous": [1, 5]}
    model.codes("now only those above 2", "result = [n for n in previous_result if n > 2]")
    model.codes(TASK, COUNT)
    assert solved(owner, Brief("now only those above 2", **earlier)).trace.result == [5]
    solved(owner, Brief(TASK, **earlier))
    assert ["list the sizes" in prompt for prompt in model.prompts] == [True, False]


def test_a_filter_that_finds_nothing_is_put_to_the_model_and_never_changed_for_it(ask, model, helpdesk):
    task, count = "count the urgent tickets", "result = len(helpdesk_list_tickets({}='urgent'))"
    model.codes(task, count.format("assignee"), count.format("priority"))
    assert ask(task).result == 40 and "`found = helpdesk_list_tickets(priority='urgent')`" in model.prompts[1]
    model.codes(task, count.format("assignee"))
    assert ask(task).result == 0


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        ("result = helpdesk_list_tickets()[0].hours", 'x["field"]'),
        ('result = len(workspace_read_table("tickets.csv"))', "come from `helpdesk_list_tickets()`"),
        ("tickets = helpdesk_list_tickets()", "write `result = tickets`"),
    ],
)
def test_a_slip_is_sent_back_with_what_to_write(ask, model, helpdesk, slip, advice):
    model.codes(TASK, slip, COUNT)
    assert ask(TASK).result == 120 and advice in model.requests[-1].json["messages"][-1]["content"]


def test_it_gets_few_tries(ask, model, helpdesk):
    model.codes(TASK, *(f"print({number})" for number in range(9)))
    run = ask(TASK)
    assert (run.status, run.model_calls) == ("failed", 4)
