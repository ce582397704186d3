from dataclasses import replace

import pytest

from agent.runs.execution import dry_run
from agent.sandbox.interpreter import Program
from agent.tools.tool import Toolbox
from agent.values import to_json
from tests.agent.sandbox.test_interpreter import ECHO, MOMENT, run

IMPORTS = "import itertools, re\nfrom datetime import date, datetime\n"
EITHER_YEAR = """def day(text):
    try:
        return datetime.strptime(text, '%m/%d/%Y')
    except ValueError:
        return datetime.strptime(text, '%m/%d/%y')
"""


@pytest.mark.parametrize(
    "code",
    [
        "rows = (line.split(',') for line in ['a,b', '1,2', '3,4'])\nresult = [next(rows), next(rows), list(rows)]",
        "pairs = zip('a', 'b')\nresult = [next(pairs), next(pairs, None)]",
        "result = [hasattr(each, name) for each in ('', {}, 1, date(2030, 1, 1)) for name in ('get', 'isoformat')]",
        r"result = ['é', re.sub(r'([a-z])([A-Z])', r'\1_\2', 'dueDate')]",
        r"result = re.compile(r'(\d+);').sub(r'\1st\n\\1 $1\t\g<1>', '1;')",
        r"result = re.sub('(a)', repl=r'\1b', string=re.sub('x', 'a', 'x'))",
        "result = f\"{re.sub('a', 'b', 'a')}\" f'''\n{datetime.strptime('2030', '%Y').year}'''",
        EITHER_YEAR + "result = [day('1/5/24'), day('1/5/2024')]",
    ],
)
def test_the_sandbox_agrees_with_cpython(code):
    names = {}
    exec(IMPORTS + code, names)
    assert run(IMPORTS + code).result == to_json(names["result"])


def test_a_flow_that_is_called_agrees_too():
    assert run("result = day('1/5/24').year", library=IMPORTS + EITHER_YEAR).result == 2024


def test_a_lazy_result_is_read_as_a_list():
    assert run(IMPORTS + "result = itertools.islice(itertools.chain([1], [2, 3]), 2)").result == [1, 2]


@pytest.mark.parametrize(
    ("code", "written"),
    [
        ("result = next(send(n) for n in [1, 2])", []),
        ("def tell(n):\n    return saved(n)\nresult = any(tell(n) for n in [1, 2])", []),
        ("for sent in (send(n) for n in [1, 2]):\n    break", []),
        ("result = sum(send(n) for n in [1, 2])", [1, 2]),
        ("result = send(next(echo(n) for n in [1, 2]))", [1]),
    ],
)
def test_a_generator_that_might_be_left_unfinished_may_not_write(code, written):
    toolbox = Toolbox({"echo": ECHO, "send": replace(ECHO, name="send", returns={"type": "integer"}, writes=True)})
    trial = dry_run(Program(code, MOMENT, "def saved(n):\n    return send(n)"), toolbox)
    assert [call.arguments["value"] for call in trial.calls if call.writes] == written
    assert ("Write a `for` loop" in trial.outcome.error) == (not written)
