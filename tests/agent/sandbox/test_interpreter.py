from datetime import UTC, datetime

import pytest

from agent.clock import Moment
from agent.runs.execution import dry_run
from agent.sandbox.interpreter import Program
from agent.tools.tool import Parameter, Tool, Toolbox

MOMENT = Moment(datetime(2030, 1, 1, 23, 30, tzinfo=UTC), "Europe/Berlin", 7)
ECHO = Tool("echo", "", (Parameter("value", required=True),), {}, False, lambda given, _: given["value"])


def run(code, **options):
    return dry_run(Program(code, MOMENT, **options), Toolbox({"echo": ECHO})).outcome


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("result = {3, 1, 2}", [1, 2, 3]),
        ("result = {1: float('nan')}", {"1": None}),
        ("result = {'a': 1}.keys()", ["a"]),
        ("result = 'a\\x00'", "a\ufffd"),
        ("result = next(n for n in [4, 5])", 4),
        ("result = [echo(id) for id, type in [(1, 'a'), (2, 'b')] if type == 'b']", [2]),
        ("result = [dir for dir in 'a'] + [sum for sum in [1]] + [sum([1, 2])]", ["a", 1, 3]),
        ("say = echo\nresult = say(1)", 1),
        ("import datetime\nresult = datetime.date.today()", "2030-01-02"),
    ],
)
def test_a_result_comes_back_as_json(code, result):
    assert run(code).result == result


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("while True: pass", "limits.code_seconds"),
        ("x = [0] * 10**9", "limits.memory_mb"),
        ("while True: print('x' * 1000)", "limits.output_characters"),
        ("open('/etc/hostname').read()", "PermissionError"),
        ("import os\nos.environ['HOME']", "not supported"),
        ("import socket", "ModuleNotFoundError"),
        ("eccho(1)", "Did you mean echo?"),
        ("echo(valu=1)", "Did you mean 'value'?"),
        ("result = 10 ** 5000", "cannot be stored"),
        ("result = []\nresult.append(result)", None),
    ],
)
def test_code_stays_within_its_limits(configure, code, error):
    configure(limits={"code_seconds": 0.2, "output_characters": 10_000})
    outcome = run(code)
    assert error in outcome.error if error else outcome.finished


def test_tool_calls_are_capped_beyond_the_reach_of_except(configure):
    configure(limits={"tool_calls": 5})
    assert (
        "more than 5 tool calls"
        in run("while True:\n    try:\n        echo(1)\n    except BaseException:\n        pass").error
    )


def test_variables_pass_only_through_a_kept_state():
    first = run("secret = 41\n1 / 0", keep_state=True)
    assert first.line == 2
    assert run("result = secret + 1", state=first.state).result == 42
    assert "NameError" in run("result = secret").error
