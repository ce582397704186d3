from io import StringIO

import pytest

from agent.assist.file_opening import without_open
from agent.assist.function_names import with_whole_names
from agent.assist.missing_result import with_writes_as_result
from agent.values import to_json


@pytest.mark.parametrize(
    "code",
    [
        "with open('a.txt') as file:\n    result = file.read()",
        "with open('a.txt', 'r', encoding='utf-8') as file:\n    lines = file.readlines()\nresult = lines",
        "with open('a.txt') as one, open('a.txt', mode='r') as two:\n    result = [set(one) == set(two)]",
        "result = []\nwith open('a.txt') as file:\n    for line in file:\n        result.append(line.strip())",
        "import csv\nwith open('a.txt') as file:\n    result = list(csv.DictReader(file))",
        "import json\nresult = json.load(open('a.json'))",
        "result = sorted(map(str.strip, open('a.txt').read().splitlines()), key=str.lower)",
    ],
)
def test_a_file_that_is_opened_reads_as_in_cpython(ask, model, home, code):
    files, task = {"a.txt": "b,c\nD,e\n", "a.json": '{"a": [1]}'}, "read a.json" if "json" in code else "read a.txt"
    for name, text in files.items():
        (home / "cuga_workspace" / name).write_text(text)
    names = {"open": lambda name, *_, **__: StringIO(files[name])}
    exec(code, names)
    model.codes(task, code)
    solved = ask(task)
    assert (solved.result, solved.model_calls) == (to_json(names["result"]), 1)


@pytest.mark.parametrize(
    "code",
    [
        "with open('a.txt', 'w') as file:\n    file.write('a')",
        "result = open('a.txt', mode).read()",
        "file = open('a.txt')\nresult = file.read()",
        "with open('a.txt') as file:\n    head = next(file)\n    result = list(file)",
        "with open('a.txt') as file:\n    for n in range(2):\n        result = next(file)",
    ],
)
def test_a_file_that_may_be_written_or_read_twice_is_left_alone(code):
    assert "workspace_" not in without_open(code)


@pytest.mark.parametrize(
    ("code", "finished"),
    [
        ("send(1)", "result = send(1)"),
        (
            "for n in ns:\n    if n:\n        send(n)",
            "result = []\nfor n in ns:\n    if n:\n        result.append(send(n))",
        ),
        ("look(1)", None),
        ("print(look(1))\nsend(1)", None),
        ("result = 1\nsend(1)", None),
        ("", None),
    ],
)
def test_a_block_that_ends_on_writes_gives_them_as_its_result(code, finished):
    assert with_writes_as_result(code, {"send"}) == (finished or code)


@pytest.mark.parametrize(
    ("code", "mended"),
    [
        ("list_orders()", "shop_list_orders()"),
        ("list_items()", "list_items()"),
        ("def list_orders():\n    pass\nlist_orders()", "def list_orders():\n    pass\nlist_orders()"),
    ],
)
def test_a_name_gets_its_server_only_where_that_is_plain(code, mended):
    assert with_whole_names(code, ["shop_list_orders", "shop_list_items", "depot_list_items"]) == mended
