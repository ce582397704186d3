from datetime import UTC, datetime

import pytest

from agent.assist.filter_checks import without_uncalled_filters
from agent.clock import Moment
from agent.errors import RunError
from agent.runs.assignment import Brief, Function, Turn
from agent.runs.trace import Block, Call, Trace
from agent.tools.registry import toolbox_for
from tests.agent.solver.solving import solved
from tests.support.loopback import Response
from tests.support.scripted_model import block, completion

TASK, COUNT = "count the tickets", "result = len(helpdesk_list_tickets())"
COMMENT = 'helpdesk_add_comment(ticket_id=1001, text="hi")'


def test_a_simple_task_costs_one_call_and_stands_last(ask, model, helpdesk):
    model.codes(TASK, COUNT)
    run = ask(TASK)
    assert (run.status, run.result, run.model_calls) == ("succeeded", 120, 1)
    assert model.prompts[0].endswith(TASK)
    assert "helpdesk_list_tickets(priority=None, assignee=None) -> [{" in model.prompts[0]


def test_blocks_share_variables_and_large_output_is_summarised(owner, model, helpdesk):
    model.codes(TASK, "tickets = helpdesk_list_tickets()\nprint(tickets)", "result = len(tickets)")
    trace = solved(owner, Brief(TASK)).trace
    assert (trace.result, len(trace.blocks)) == (120, 2)
    assert "a list of 120" in model.prompts[1] and "result = tickets" in model.prompts[1]
    assert len(model.prompts[1]) - len(model.prompts[0]) < 1800


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        ('result = helpdesk_list_tickets()[0]["time"]', "'assignee', 'hours'"),
        ("result = helpdesk_list_tickets()[0].hours", 'x["field"]'),
        ('result = helpdesk_list_tickets()["items"]', "a list of 120"),
        ("import pandas", "The only modules"),
        ("import operator", "lambda"),
        ('open("a.txt", "w")', "Files cannot be opened"),
        ('result = len(workspace_read_table("tickets.csv"))', "come from `helpdesk_list_tickets()`"),
        ("x = {1: 2}\ndel x[1]", ".pop(key)"),
        ("result = fetch_ticket_rows()", "helpdesk_list_tickets"),
        ("helpdesk_get_ticket(2 + 2)", "No such ticket"),
        ("helpdesk_add_comment(1001, 'Hi')", "Do not guess"),
        ("helpdesk_get_ticket(ticket_id=1001)", "Do not guess"),
        ("result = 7", "made up"),
        ("helpdesk_list_tickets()\nresult = 7", "made up"),
        ('result = len([t for t in helpdesk_list_tickets() if t["priority"] == "High"])', "'priority': 'high'"),
    ],
)
def test_a_slip_is_sent_back_with_what_to_write(ask, model, helpdesk, slip, advice):
    model.codes(TASK, slip, COUNT)
    assert ask(TASK).result == 120
    assert advice in model.prompts[1].rpartition("```")[2]


def test_a_made_up_filter_is_replaced_by_the_one_that_the_data_shows(ask, model, helpdesk):
    task, count = "count the urgent tickets", "result = len(helpdesk_list_tickets({}))"
    model.codes(task, count.format("assignee='urgent', priority='URG'"), count.format("priority='urgent'"))
    assert ask(task).result == 40
    assert "Start with `found = helpdesk_list_tickets(priority='urgent')`" in model.prompts[1]


@pytest.fixture
def as_local_model(monkeypatch):
    monkeypatch.setattr("agent.solver.loop.uses_local_model", lambda: True)


@pytest.mark.parametrize(
    ("code", "calls"),
    [
        ("result = len(lib_list_tickets())", 1),
        (f"from helpdesk import helpdesk_list_tickets\n{COUNT}", 1),
        ("def my_list_tickets():\n    return helpdesk_list_tickets()\nresult = len(my_list_tickets())", 1),
        ('result = lib_add_comment(ticket_id=helpdesk_list_tickets()[0]["id"], text="a")', 2),
        ("result = helpdesk_list_tickets()", 2),
    ],
)
def test_the_local_model_is_helped_to_the_right_read_and_to_a_count(ask, model, helpdesk, as_local_model, code, calls):
    model.codes("count the tickets", code, COUNT)
    run = ask("count the tickets", approve_writes=True)
    assert (run.result, run.model_calls, helpdesk.writes) == (120, calls, [])


@pytest.mark.parametrize(
    ("task", "count"), [("count the urgent tickets", 40), ("count the tickets whose assignee is urgent", 0)]
)
def test_the_local_model_is_told_of_a_value_under_a_field_that_it_guessed(
    ask, model, helpdesk, as_local_model, task, count
):
    model.codes(task, *(f'result = len(helpdesk_list_tickets({name}="urgent"))' for name in ("assignee", "priority")))
    assert ask(task).result == count


@pytest.mark.parametrize(
    ("task", "told", "kept"),
    [
        ("get the top 3 tickets by hours", "", False),
        ("How many tickets are there?", "", False),
        ("count the urgent tickets", "", True),
        ("count the pressing tickets", "", True),
        ("count the tickets", "Only urgent ones count.", True),
    ],
)
def test_a_filter_is_dropped_only_if_no_word_could_call_for_it(owner, helpdesk, task, told, kept):
    code = "result = helpdesk_list_tickets({})"
    mended = without_uncalled_filters(code.format("priority='urgent'"), task, toolbox_for(owner).tools, told)
    assert mended == code.format("priority='urgent'" if kept else "")


def test_a_filter_that_rightly_finds_nothing_costs_nothing(ask, model, helpdesk):
    model.codes(task := "count the tickets of x@y.org", "result = len(helpdesk_list_tickets(assignee='x@y.org'))")
    run = ask(task)
    assert (run.result, run.model_calls) == (0, 1)
    assert [request.path for request in helpdesk.requests].count("/tickets") == 1


def test_a_loop_over_a_file_gets_its_lines(ask, model, home):
    (home / "cuga_workspace/a.txt").write_text("one\ntwo\n")
    model.codes("list a.txt", "result = [line.strip() for line in workspace_read_file('a.txt')]")
    assert ask("list a.txt").result == ["one", "two"]


def test_slips_with_one_reading_are_mended_without_the_model(ask, model, helpdesk):
    model.codes(TASK, 'n = Counter(t["hours"] > 9 for t in helpdesk_list_tickets())\nresult = max(n, key=n.get)')
    run = ask(TASK)
    assert (run.result, run.model_calls) == (True, 1)


@pytest.mark.parametrize(
    ("replies", "message", "calls"),
    [
        (["There are 42 tickets."], "wrote no code", 2),
        ([""], "empty", 2),
        ([block("result = 42")], "made up", 2),
        ([block("1 / 0")], "same code. The last error was ZeroDivisionError", 3),
        ([block(f"{n} / 0") for n in range(5)], "three times alike", 3),
        ([block(f"print({n})") for n in range(9)], "limits.turns", 8),
        ([block("while True:\n    pass")], "limits.code_seconds", 2),
        ([completion(f"```python\n{COMMENT}\nresult = 1", "length")], "model.max_tokens", 2),
    ],
)
def test_each_dead_end_names_its_cause(ask, model, helpdesk, configure, replies, message, calls):
    configure(limits={"code_seconds": 0.1})
    model.says(TASK, *replies)
    run = ask(TASK, approve_writes=True)
    assert (run.status, run.model_calls, helpdesk.writes) == ("failed", calls, [])
    assert message in run.error


def test_it_stops_when_a_service_stays_down(ask, model, helpdesk):
    helpdesk.before = lambda request: Response({"detail": "down"}, 503, {"Retry-After": "0"})
    model.codes(TASK, COUNT)
    run = ask(TASK)
    assert (run.status, run.model_calls) == ("failed", 2)
    assert "helpdesk_list_tickets keeps failing" in run.error


def test_a_write_of_an_unfinished_block_is_not_made_twice(ask, model, helpdesk):
    model.codes("comment on ticket 1001", COMMENT, f"result = {COMMENT}")
    assert ask("comment on ticket 1001", approve_writes=True).status == "succeeded"
    assert len(helpdesk.writes) == 1
    assert "already made" in model.prompts[1]


@pytest.mark.parametrize("question", ["What is the capital of France?", "hello", "What is a ticket?"])
def test_a_plain_question_gets_a_plain_answer(owner, model, helpdesk, question):
    model.says(question, "In a few words.")
    solution = solved(owner, Brief(question))
    assert (solution.answer, solution.trace.blocks) == ("In a few words.", ())


@pytest.mark.parametrize("question", ["Which ticket is oldest?", "Who is our best client?", "What is in plan.txt?"])
def test_a_question_about_data_is_not_answered_in_words(owner, model, helpdesk, question):
    model.says(question, "Acme.")
    with pytest.raises(RunError, match="wrote no code"):
        solved(owner, Brief(question))


def test_the_agent_can_ask_the_user(ask, reply, model, helpdesk):
    model.codes("show a ticket", 'result = helpdesk_get_ticket(int(ask_user("Which one?")))["title"]')
    run = ask("show a ticket")
    assert run.question["text"] == "Which one?"
    run = reply(run, text="1002")
    assert (run.result, len(model.prompts)) == ("Ticket 2", 1)


def test_only_a_follow_up_sees_the_history(owner, model, helpdesk):
    history = [Turn("list the sizes", "1\n5", [1, 5])]
    model.codes("now only those above 2", "result = [n for n in previous_result if n > 2]")
    model.codes(TASK, COUNT)
    assert solved(owner, Brief("now only those above 2", history=history)).trace.result == [5]
    solved(owner, Brief(TASK, history=history))
    assert ["list the sizes" in prompt for prompt in model.prompts] == [True, False]


def test_all_that_varies_follows_the_fixed_prefix(owner, model, helpdesk):
    flow = Function(
        "ticket_count", "ticket_count()", "Counts", "def ticket_count():\n    return len(helpdesk_list_tickets())"
    )
    task = "count my tickets of today"
    model.codes(TASK, COUNT)
    model.codes(task, "result = ticket_count()")
    solved(owner, Brief(TASK))
    done = [Call("helpdesk_add_comment", {"text": "hi"}, writes=True)]
    brief = Brief(task, {"lite": ["Mind <b> & {{ x }}."], "code_agent": ["Not this."]}, [flow], writes_done=done)
    assert solved(owner, brief).trace.result == 120
    prefix = model.prompts[0].removesuffix(f"Task: {TASK}")
    assert model.prompts[1].startswith(prefix) and "Not this." not in model.prompts[1]
    for part in ("ticket_count()", "Mind <b> & {{ x }}.", "text='hi'", "date.today() is", "current_user()"):
        assert part in model.prompts[1].removeprefix(prefix)


def test_a_precedent_is_a_worked_turn_and_nobody_is_asked(owner, model, helpdesk, configure):
    configure(features={"cuga_mode": "accurate"}, advanced_features={"lite_mode": False, "api_planner_hitl": True})
    precedent = Trace(TASK, (Block(COUNT),), 120, Moment(datetime.now(UTC), "UTC", 1))
    model.codes("count the low tickets", 'ask_user("Low?")', 'result = len(helpdesk_list_tickets(priority="low"))')
    solution = solved(owner, Brief("count the low tickets", precedent=precedent))
    assert (solution.trace.result, solution.answer, len(model.prompts)) == (40, "", 2)
    assert model.requests[0].json["messages"][-2] == {"role": "assistant", "content": block(COUNT)}


def test_many_tools_give_a_shortlist_and_find_tools(ask, model, helpdesk, configure):
    configure(advanced_features={"shortlisting_tool_threshold": 1})
    model.codes("list tickets", 'print(find_tools("add a comment"))', COUNT)
    assert ask("list tickets").result == 120
    assert "helpdesk_list_tickets(" in model.prompts[0] and "helpdesk_add_comment" not in model.prompts[0]
    assert "Output:\nhelpdesk_add_comment(" in model.prompts[1]
