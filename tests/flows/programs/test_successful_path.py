from datetime import UTC, datetime

from agent.clock import Moment
from agent.runs.trace import Block, Call, Trace
from flows.programs.function import read_function
from flows.programs.plan import plan_of
from flows.programs.successful_path import successful_path

CREATE = Call("create", {"title": "x"}, {"id": 4711, "title": "x"}, writes=True)


def path_of(*blocks):
    trace = Trace("do it", blocks, None, Moment(datetime(2030, 1, 1, tzinfo=UTC), "UTC", 1))
    return successful_path(trace, {"create", "comment"}).splitlines()


def test_it_drops_exploration_and_prints():
    looking = Block("users = list_users()\nrows = list_rows()\nfor row in rows:\n    print(row)\nprint(users[:2])")
    assert path_of(looking, Block("result = len(rows)\nprint(result)")) == ["rows = list_rows()", "result = len(rows)"]


def test_it_keeps_what_a_failed_block_left_for_the_next():
    failed = Block("rows = list_rows()\nresult = rows['a']", error="TypeError", line=2)
    assert path_of(failed, Block("result = rows[0]")) == ["rows = list_rows()", "result = rows[0]"]


def test_it_keeps_changes_made_in_place():
    code = ["rows = list_rows()", "same = rows", "same.sort()", "result = rows"]
    assert path_of(Block("\n".join(code))) == code


def test_it_keeps_the_skipping_of_a_heading():
    code = ["rows = csv.reader(read_lines())", "next(rows)", "result = list(rows)"]
    assert path_of(Block("\n".join(code))) == code


def test_it_keeps_functions_and_what_they_read():
    code = "import math\ndef root():\n    return math.sqrt(size)\nsize = get_size()\nunused = 1\nresult = root()"
    assert [line for line in path_of(Block(code)) if line] == code.replace("unused = 1\n", "").splitlines()


def test_it_keeps_a_write_of_a_failed_block():
    failed = Block("create(title='x')\nresult = 1 / 0", (CREATE,), error="ZeroDivisionError", line=2)
    assert path_of(failed, Block("result = 'ok'")) == ["create(title='x')", "result = 'ok'"]


def test_a_write_that_the_next_block_repeated_stands_once():
    failed = Block("create(title='x')\nresult = 1 / 0", (CREATE,), error="ZeroDivisionError", line=2)
    again = Block("result = create(title='x')", (Call(**{**vars(CREATE), "repeated": True}),))
    assert path_of(failed, again) == ["result = create(title='x')"]


def test_an_id_typed_in_from_a_reply_points_back_at_it():
    created = Block("print(create(title='x'))", (CREATE,), output=str(CREATE.reply))
    assert path_of(created, Block("result = comment(ticket_id=4711)")) == [
        "create_2 = create(title='x')",
        "result = comment(ticket_id=create_2['id'])",
    ]


def test_the_only_hit_of_a_search_has_to_stay_the_only_one():
    found = Call("find_user", {"name": "ana"}, [{"email": "a.li@example.com"}])
    search = Block("hits = find_user(name='ana')\nprint(hits)", (found,), output=str(found.reply))
    assert path_of(search, Block("result = comment(to='a.li@example.com')")) == [
        "[user] = find_user(name='ana')",
        "result = comment(to=user['email'])",
    ]


def test_the_plan_reads_as_steps():
    code = """def flow(n: int):
    top = sorted(list_rows(state="open"), key=lambda row: row["size"], reverse=True)[:n]
    for row in top:
        comment(text="hi")
    return len(top)"""
    assert plan_of(read_function(code), {"list_rows": "Read", "comment": "Call"}) == [
        "Read list_rows with state='open'",
        "Sort those by the size, highest first",
        "Keep the first n, as top",
        "For each row in top:",
        "  Call comment with text='hi'",
        "Count top",
        "Return that",
    ]
