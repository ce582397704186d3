from datetime import UTC, datetime

import pytest

from agent.clock import Moment
from agent.errors import Conflict
from agent.models import Conversation
from agent.runs.assignment import Brief
from agent.runs.trace import Block, Trace
from agent.solver.feedback import MODULES
from tests.agent.solver.solving import solved
from tests.cuga_site.browsing import visit
from tests.support.loopback import Response
from tests.support.scripted_model import block, completion

TASK, COUNT = "count the tickets", "result = len(helpdesk_list_tickets())"
COMMENT = 'helpdesk_add_comment(ticket_id=1001, text="hi")'


def test_a_simple_task_costs_one_call_and_stands_last(ask, model, helpdesk):
    model.codes(TASK, COUNT)
    run = ask(TASK)
    assert (run.status, run.result, run.model_calls) == ("succeeded", 120, 1)
    assert model.prompts[0].endswith(TASK)
    assert 'helpdesk_list_tickets(priority: "low"|"high"|"urgent"=None, assignee=None) -> [Ticket]' in model.prompts[0]


def test_blocks_share_variables_and_large_output_is_summarised(owner, model, helpdesk):
    model.codes(
        TASK, "tickets = helpdesk_list_tickets()\nprint(tickets * 3)\nprint('the end')", "result = len(tickets)"
    )
    trace = solved(owner, Brief(TASK)).trace
    assert (trace.result, len(trace.blocks)) == (120, 2)
    assert "a list of 120" in model.prompts[1] and "the end" in model.prompts[1]
    assert len(model.prompts[1]) - len(model.prompts[0]) < 20_000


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


def test_the_agent_can_ask_the_user(ask, reply, model, helpdesk):
    model.codes("show a ticket", 'result = helpdesk_get_ticket(int(ask_user("Which one?")))["title"]')
    run = ask("show a ticket")
    assert run.question["text"] == "Which one?"
    run = reply(run, text="1002")
    assert (run.result, len(model.prompts)) == ("Ticket 2", 1)


def test_a_precedent_is_a_worked_turn_and_nobody_is_asked(owner, model, helpdesk, configure):
    configure(features={"cuga_mode": "accurate"}, advanced_features={"lite_mode": False, "api_planner_hitl": True})
    precedent = Trace(TASK, (Block(COUNT),), 120, Moment(datetime.now(UTC), "UTC", 1))
    model.codes("count the low tickets", 'ask_user("Low?")', 'result = len(helpdesk_list_tickets(priority="low"))')
    solution = solved(owner, Brief("count the low tickets", precedent=precedent))
    assert (solution.trace.result, solution.answer, len(model.prompts)) == (40, "", 2)
    assert COUNT in model.requests[0].json["messages"][-2]["tool_calls"][0]["function"]["arguments"]


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        ('result = helpdesk_list_tickets()[0]["time"]', "'assignee', 'hours'"),
        ('result = helpdesk_list_tickets()["items"]', "a list of 120"),
        ("import pandas", "The only modules"),
        ("import operator", "lambda"),
        ('open("a.txt", "w")', "Files cannot be opened"),
        ("result = helpdesk_list_ticket()", "Did you mean helpdesk_list_tickets"),
        ("helpdesk_get_ticket(2 + 2)", "No such ticket"),
    ],
)
def test_an_error_is_sent_back_with_the_facts_behind_it(ask, model, helpdesk, slip, advice):
    model.codes(TASK, slip, COUNT)
    assert ask(TASK).result == 120
    assert advice in model.requests[-1].json["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("result = len(helpdesk_list_tickets(priority='urgent'))", 40),
        ("result = helpdesk_list_tickets(assignee='nobody')", []),
        ("result = helpdesk_get_ticket(ticket_id=1001)['id']", 1001),
        ("helpdesk_list_tickets()\nresult = 'Looked.'", "Looked."),
    ],
)
def test_code_runs_as_it_was_written_whatever_the_tasks_words(ask, model, helpdesk, code, result):
    model.codes(task := "Which priority has the most tickets in plan.txt?", code)
    run = ask(task)
    assert (run.result, run.model_calls, run.steps.get(kind="code").input) == (result, 1, code)
    assert model.prompts[0].endswith(f"by another name.\n\nTask: {task}")


@pytest.mark.parametrize("key", ["n.get", "list(n).index"])
def test_correct_python_that_the_sandbox_lacks_costs_no_further_reply(ask, model, key):
    clocks = "datetime.today().date() == date.today(), datetime.utcfromtimestamp(86400).isoformat()"
    model.codes(
        TASK, f"from datetime import date, datetime\nn = {{'a': 1, 'b': 2}}\nresult = max(n, key={key}), {clocks}"
    )
    run = ask(TASK)
    assert (run.result, run.model_calls) == (["b", True, "1970-01-02T00:00:00"], 1)


@pytest.mark.parametrize(
    "reply",
    [
        f"{block(COMMENT)}\n\nNo, that is the wrong ticket. Rather:\n\n{block(COUNT)}",
        f"For example:\n{block(COMMENT)}\nTell me which ticket.",
    ],
)
def test_code_among_words_is_only_shown_and_the_model_is_told_so(ask, model, helpdesk, reply):
    model.says(TASK, reply)
    run = ask(TASK, approve_writes=True)
    assert (run.answer, run.details["own_words"], helpdesk.writes) == (reply, True, [])
    assert "did not run" in model.prompts[1]


@pytest.mark.parametrize(
    ("replies", "message", "calls"),
    [
        ([""], "empty", 3),
        ([block("1 / 0"), "Done!"], "not done. The last error was ZeroDivisionError", 2),
        ([block("1 / 0")], "in the same way again. The last error was ZeroDivisionError", 3),
        ([block(f"print({n})") for n in range(9)], "limits.turns", 4),
        ([block("while True:\n    pass")], "limits.code_seconds", 2),
        ([completion(block(f"{COMMENT}\nresult = 1"), "length")], "model.max_tokens", 3),
        ([completion(f"```python\n{COMMENT}\nresult = 1", "abort")], "cut off", 3),
    ],
)
def test_each_dead_end_names_its_cause(ask, model, helpdesk, configure, replies, message, calls):
    configure(limits={"code_seconds": 0.1, "turns": 4})
    model.says(TASK, *replies)
    run = ask(TASK, approve_writes=True)
    assert (run.status, run.model_calls, helpdesk.writes) == ("failed", calls, [])
    assert message in run.error


@pytest.mark.parametrize("reply", ["There are 42 tickets.", block("result = 42")])
def test_an_answer_is_the_models_own_words_until_its_conversation_calls_a_tool(ask, api, owner, model, helpdesk, reply):
    chat = Conversation.objects.create(owner=owner)
    model.says("guess", reply)
    model.codes(TASK, COUNT)
    runs = [ask(task, conversation=chat) for task in ("guess", TASK, "guess")]
    assert [api(owner).get(f"/api/v1/runs/{run.pk}/").json()["own_words"] for run in runs] == [True, False, False]
    assert visit(owner).get(f"/chat/{chat.pk}/").text.count("The model’s own words") == 1


def test_an_answer_in_words_about_printed_data_cannot_be_saved(ask, save, model, helpdesk):
    model.says(TASK, block("print(len(helpdesk_list_tickets()))"), "There are 120.")
    run = ask(TASK)
    assert (run.answer, run.details["own_words"]) == ("There are 120.", False)
    with pytest.raises(Conflict, match="own words"):
        save(run)


def test_each_module_that_the_model_is_told_of_is_there(ask, model):
    model.codes(TASK, "".join(f"import {name}\n" for name in MODULES.split(", ")) + "result = 1")
    assert ask(TASK).result == 1


@pytest.mark.parametrize(("second", "result"), [("urgent", 40), ("hot", 0)])
def test_a_value_that_is_not_listed_is_sent_back_once_before_any_call(ask, model, helpdesk, second, result):
    model.codes(TASK, *(f"result = len(helpdesk_list_tickets(priority={value!r}))" for value in ("hot", second)))
    run = ask(TASK)
    assert (run.result, run.model_calls, run.steps.filter(kind="call").count()) == (result, 2, 1)
    assert 'priority takes ["low", "high", "urgent"], and not "hot".' in model.prompts[1]
