"""Where a program's values came from: its own message, an earlier one, or records that the agent looked at."""

from datetime import UTC, datetime

import pytest

from agent.clock import Moment
from agent.runs.trace import Block, Call, Trace
from agent.tools.builtin.judgments import model_tools
from agent.tools.tool import Parameter, Tool
from flows.programs.checks.follow_ups import Message, builds_on
from flows.programs.checks.verdicts import verdicts_in
from flows.programs.conversions import Words
from flows.programs.in_short import phrases_for

NOW = Moment(datetime(2030, 6, 12, tzinfo=UTC), "UTC", 1)
STATE, NUMBER = Parameter("state", {"enum": ["open", "closed"]}), Parameter("number", identifies=True)
PARAMETERS = {
    "list_notes": (STATE, Parameter("query"), Parameter("limit")),
    "edit_note": (NUMBER, Parameter("text"), STATE),
}
TOOLS = {name: Tool(name, "", taken, {}, False, print, "desk") for name, taken in PARAMETERS.items()} | model_tools()
NOTES = [
    {"number": 1, "title": "Printer jams on long jobs", "state": "open", "hours": 2},
    {"number": 2, "title": "Please add dark mode", "state": "open", "hours": 3},
    {"number": 3, "title": "Login crashes after update", "state": "open", "hours": 450},
]


def verdicts(task, code):
    look = Block("notes = list_notes()\nprint(notes)", (Call("list_notes", {}, NOTES),), str(NOTES))
    trace = Trace(task, (look, Block(code)), None, NOW)
    return verdicts_in(f"notes = list_notes()\n{code}", trace, Words(task, NOW), TOOLS)


@pytest.mark.parametrize(
    "code",
    [
        "for number, text in {1: 'bug', 2: 'wish'}.items():\n    edit_note(number, text)",
        "edit_note(1, 'bug')\nedit_note(3, 'bug')",
        "edit_note(3, 'bug')",
        "bugs = [1, 3]\nresult = [n for n in notes if n['number'] in bugs]",
        "result = {'Printer jams on long jobs': 'bug'}",
        "for n, kind in zip(notes, ['bug', 'wish', 'bug']):\n    edit_note(n['number'], kind)",
        "result = [notes[0], notes[2]]",
        "result = [n for n in notes if 'jams' in n['title'] or 'crashes' in n['title']]",
        "result = f'Of {len(notes)} notes, most concern the printer and the login.'",
    ],
)
def test_a_verdict_on_what_was_printed_is_found(code):
    assert verdicts("sort the notes out", code)


def test_so_is_one_side_of_a_choice_that_the_task_left():
    assert verdicts("read note 3 and mark it bug or wish", "edit_note(3, 'bug')") == ["bug"]


@pytest.mark.parametrize(
    ("task", "code"),
    [
        ("the longest notes", "result = sorted(notes, key=lambda n: -n['hours'])[:3]"),
        (
            "mean hours of unfinished notes",
            "result = round(sum(n['hours'] for n in notes if n['state'] == 'open') / 3, 2)",
        ),
        ("close the note Please add dark mode", "edit_note(2, state='closed')"),
        ("close notes 1 and 3", "for number in [1, 3]:\n    edit_note(number, state='closed')"),
        (
            "notes on the printer or the login",
            "result = [n for n in notes if 'Printer' in n['title'] or 'Login' in n['title']]",
        ),
        ("how many notes", "result = f'There are {len(notes)} notes in all, with their hours.'"),
        (
            "sort the notes out",
            "result = ask_model_each('Is it like a printer that jams?', notes, ['jams', 'crashes'])",
        ),
    ],
)
def test_a_look_at_the_data_is_no_verdict_by_itself(task, code):
    assert not verdicts(task, code)


SHOWN = "result = list_notes()"
LONG = "result = [n for n in list_notes() if n['hours'] > {}]"


@pytest.mark.parametrize(
    ("earlier", "task", "code", "expected"),
    [
        (("show note 12", "", None), "set its text to done", "edit_note(12, 'done')", True),
        (("show note 12", "", None), "set the text of note 12 to done", "edit_note(12, 'done')", False),
        (("list the notes", SHOWN, NOTES), "close the last note", "edit_note(3, state='closed')", True),
        (("list the notes", SHOWN, NOTES), "the first three notes", "result = list_notes()[:3]", False),
        (("list the notes", SHOWN, NOTES), "unfinished notes", "result = list_notes(state='open')", False),
        (
            ("list the notes", SHOWN, NOTES),
            "round the notes' hours",
            "result = [round(n['hours'], 2) for n in list_notes()]",
            False,
        ),
        (("mean hours of notes", SHOWN, 151.6667), "notes above the mean", LONG.format(151.67), True),
        (("commonest state of notes", SHOWN, "open"), "notes in that state", "result = list_notes(state='open')", True),
        (("notes over 5 hours", LONG.format(5), []), "no, 50", LONG.format(50), True),
        (
            ("notes over a day", LONG.format(24), []),
            "count such notes",
            f"{LONG.format(24)}\nresult = len(result)",
            True,
        ),
        (
            ("notes by kim", "list_notes(query='by:kim')\nwho = 'kim'", []),
            "late notes",
            "list_notes(query='by:kim late')",
            True,
        ),
        (("notes over 5 hours", LONG.format(5), []), "now list those notes over 7 hours", LONG.format(7), False),
    ],
)
def test_a_follow_up_is_told_by_its_values_and_not_by_its_words(earlier, task, code, expected):
    before = Message(Words(earlier[0], NOW), *earlier[1:])
    assert builds_on(Message(Words(task, NOW), code), before, TOOLS) is expected


@pytest.mark.parametrize(
    ("code", "phrases"),
    [
        (
            "def f(n):\n    big = [x for x in g() if x['sum'] >= 5 and x.get('by')['name'].lower() != 'kim']\n"
            "    return sorted(big, key=lambda x: -x['sum'])[:n]",
            [
                "kept those where sum is at least 5 and by name is not “kim”",
                "sorted by sum, highest first",
                "took the first 3",
            ],
        ),
        (
            "since = str(date.today() - timedelta(days=7))\nprint(len(since))\n"
            "r = len([x for x in g() if x['on'] > since])",
            ["kept those where on is over today minus 7 days", "counted them"],
        ),
        ("r = min(g(), key=lambda x: x['sum'] or 0)", ["took the lowest sum"]),
        ("for x in g():\n    if x['done']:\n        continue", ["skipped those where done"]),
    ],
)
def test_code_is_told_in_short(code, phrases):
    assert phrases_for(code, {"n": 3}) == phrases
