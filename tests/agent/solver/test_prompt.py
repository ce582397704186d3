"""The model gets the facts."""

from dataclasses import replace
from datetime import UTC, datetime

from agent.clock import Moment
from agent.models import Conversation
from agent.runs.assignment import Brief, Function, Turn
from agent.runs.trace import Call
from agent.solver.prompt import Briefing
from agent.tools.registry import toolbox_for
from agent.tools.signatures import signatures
from agent.tools.tool import Parameter, Tool
from tests.agent.solver.solving import solved
from tests.agent.solver.test_loop import COUNT, TASK

NEW_YEAR = Moment(datetime(2030, 12, 31, 23, 30, tzinfo=UTC), "Europe/Paris", 1)


def prompt(owner, brief, **toolbox):
    tools = replace(toolbox_for(owner), **toolbox)
    return Briefing(brief, list(tools.tools.values()), tools, NEW_YEAR).messages("lite")[-1]["content"]


def test_it_gets_the_local_time_the_user_and_what_a_server_says_of_itself(owner, helpdesk):
    text = prompt(owner, Brief(TASK), instructions={"helpdesk": "Hours are billed.", "unshown": "Not this."})
    for fact in ("Wednesday, 2031-01-01 00:30, in the time zone Europe/Paris", "Olive Owner", "Hours are billed."):
        assert fact in text
    assert "Not this." not in text


def test_it_gets_what_is_said_of_each_argument_and_of_the_fields_inside_it():
    cents = {"type": "integer", "description": "In cents"}
    lines = {"type": "array", "items": {"properties": {"price": {**cents, "default": 5}}}}
    taken = (Parameter("amount", cents, True), Parameter("lines", lines), Parameter("note", {"description": "A note"}))
    assert "\n".join(signatures([Tool("refund", "", taken, lines, True, print)])).splitlines() == [
        "refund(amount: int, lines: [Refund]=None, note=None) -> [Refund]  # Makes a change.",
        "    amount: In cents",
        'Refund is a dict: {"price": int}',
        "    price: In cents (default: 5)",
    ]


def test_a_nested_record_is_spelled_out_whole_and_once():
    person = {"properties": {f"field_{number}": {"type": "string"} for number in range(40)}}
    reply = {"properties": {"author": person, "readers": {"type": "array", "items": person}}}
    line, record = signatures([Tool("get_note", "", (), reply, False, print)])
    assert line == 'get_note() -> {"author": Author, "readers": [Author]}' and '"field_39": str}' in record


def test_it_gets_the_conversation_whatever_the_wording_and_a_side_question_keeps_the_result(ask, owner, model):
    chat = Conversation.objects.create(owner=owner)
    model.codes("list the sizes", "result = [1, 2 + 3]")
    model.codes("divide them", "1 / 0")
    model.says("what is a size?", "How large it is.")
    model.codes("exclude sizes under 2", "result = [n for n in previous_result if n >= 2]")
    tasks = ["list the sizes", "divide them", *["what is a size?"] * 3, "exclude sizes under 2"]
    assert [ask(task, conversation=chat) for task in tasks][-1].result == [5]
    for said in (*tasks, "[1, 2 + 3]", "How large it is.", "ZeroDivisionError"):
        assert said in model.prompts[-1]


def test_a_long_conversation_loses_its_answers_before_its_messages_and_the_oldest_first(owner, configure):
    configure(model={"history_tokens": 500})
    history = [Turn(f"message {number}.", f"answer {number}." + "x" * 5000) for number in range(200)]
    short, long = (prompt(owner, Brief(TASK, history=history[:count])) for count in (50, 200))
    assert "message 0." in short and "answer 49." in short and "answer 0." not in short
    assert "message 199." in long and "message 0." not in long and "without its first" in long
    assert len(long) - len(prompt(owner, Brief(TASK))) < 3000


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
    prefix = model.prompts[0].removesuffix(model.prompts[0][model.prompts[0].index("It is ") :])
    assert model.prompts[1].startswith(prefix) and "Not this." not in model.prompts[1]
    for part in ("ticket_count()", "Mind <b> & {{ x }}.", "text='hi'"):
        assert part in model.prompts[1].removeprefix(prefix)
