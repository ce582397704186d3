import sys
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
        "from re import sub as swap\nimport json, re as rx\nresult = [swap('a$', 'b', 'a\\n'), rx.findall('a*', 'ab')]",
        "map, zip, list, type, iter = range(5)\nresult = next(re.sub('a', 'b', s) for s in ['a', None])",
        'result = f"{any(1 / n for n in [1, 0])}"',
        "ns = [1, 2, 3]\nfor i, n in enumerate(ns[:0] or ns):\n    ns[(i + 1) % 3] += n\nresult = ns",
        "def half(n):\n    return 1 / n\nresult = next(\n    half(n)  # é\n    for n in (2, 0)\n    if n < 5\n)",
        "try:\n    None.get('a')\nexcept:\n    result = 1",
        "result = re.findall('a  # one [\\n *', 'ab', re.VERBOSE)",
        EITHER_YEAR + "result = [day('1/5/24'), day('1/5/2024')]",
    ],
)
def test_the_sandbox_agrees_with_cpython(code):
    names = {}
    exec(IMPORTS + code, names)
    assert run(IMPORTS + code).result == to_json(names["result"])


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("try:\n    result = date(2030, 1, 1).isocalendar()\nexcept Exception:\n    result = 0", "do without it"),
        ("try:\n    result = sorted([1], key=lambda n: echo(n))\nexcept:\n    result = 0", "in a `for` loop"),
        ("result = getattr('a', 'upper', None)", "inside a lambda"),
        ("any((hit := n) > 1 for n in [2, 3])\nresult = hit", "with break"),
        (r"result = re.findall(r'\w+', 'é', re.ASCII)", "[A-Za-z0-9_]"),
        pytest.param(
            "result = f'{ {'a': 1}['a']}'",
            "the other kind of quote",
            marks=pytest.mark.skipif(sys.version_info >= (3, 12), reason="it reads that"),
        ),
        ("class Empty:\n    def __bool__(self):\n        return False", "plain name"),
    ],
)
def test_what_cannot_agree_fails_and_says_what_to_write(code, advice):
    assert advice in run(IMPORTS + code).error


@pytest.mark.parametrize(
    ("code", "result"),
    [
        (
            "pairs = zip('a', 'b')\nresult = [list(pairs), dict(pairs), len(pairs), pairs[0][0]]",
            [[["a", "b"]], {"a": "b"}, 1, "a"],
        ),
        ("got = (echo(n) for n in [1, 2, 3])\nresult = [next(got), sum(got)]", [1, 5]),
        ("def get(n):\n    return echo(n)\nresult = any(get(n) for n in [0, 1])", True),
        ("result = all(n for n in map(lambda n: echo(n), [1]))", True),
    ],
)
def test_iterators_that_are_read_again_or_call_tools_keep_working(code, result):
    assert run(code).result == result


def test_an_iterator_and_a_pattern_last_into_the_next_block():
    first = run(IMPORTS + "ns = (n for n in [1, 2])\nnext(ns)\nend = re.compile('a$')", keep_state=True)
    assert run("result = [list(ns), re.findall(end, 'a\\n')]", state=first.state).result == [[2], ["a"]]


def test_an_error_keeps_its_line():
    assert run("import re\nany(\n    1 / n for n in [0]\n)").inner_line == 3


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
