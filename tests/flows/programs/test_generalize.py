"""Each test generalizes some programs, then calls the function that comes out with values that it never saw."""

import datetime
from datetime import date

import pytest

from agent.clock import Moment
from agent.sandbox.prelude import helpers
from flows.programs.compare import ShapesDiffer
from flows.programs.conversions import Words
from flows.programs.function import parameters_of, read_function
from flows.programs.generalize import Solved, Untied, generalize
from flows.programs.naming import flow_name
from flows.programs.transplant import transplanted, unwrapping_single

TODAY = date.today()  # noqa: DTZ011  (the generated code reads this clock)
AUTHOR = {"username": "owner", "name": "Olive Owner", "email": "owner@example.com"}
ROWS = [{"name": name, "size": size} for name, size in zip("abcde", (3, 9, 1, 7, 5), strict=True)]


def day(offset):
    return (TODAY + datetime.timedelta(offset)).isoformat()


def solved(task, program, result=None):
    return Solved(
        Words(task, Moment(datetime.datetime.combine(TODAY, datetime.time(12), datetime.UTC), "UTC", 0)),
        program,
        result,
    )


def draft_of(programs):
    return generalize([solved(task, program) for task, program in programs.items()], AUTHOR, {})[0]


def function_of(draft):
    names = {"rows": lambda: ROWS, "send": lambda **given: given, "current_user": lambda: {"email": "bo@example.com"}}
    exec(draft.code, names := names | vars(helpers))
    return names["flow"]


def sending(first, second):
    """The function for two (task, arguments of send) examples."""
    return function_of(draft_of({task: f"result = send({given})" for task, given in (first, second)}))


def test_an_implied_one_becomes_a_default():
    program = "result = sorted(rows(), key=lambda row: row['size'], reverse=True)[:{}]"
    draft = draft_of({"get top row by size": program.format(1), "get top 2 rows by size": program.format(2)})
    assert draft.code.startswith("def flow(n: int = 1)")
    assert draft.arguments == [{"n": 1}, {"n": 2}]
    assert [row["size"] for row in function_of(draft)(3)] == [9, 7, 5]


@pytest.mark.parametrize(
    ("first", "second", "arguments", "expected"),
    [
        (("take three", "count=3"), ("take twenty-one", "count=21"), [8], {"count": 8}),
        (("pay $15.50", "cents=1550"), ("pay $3", "cents=300"), [0.29], {"cents": 29}),
        (("cut by 10%", "factor=0.9"), ("cut by 25%", "factor=0.75"), [50], {"factor": 0.5}),
        (("book 1.5 hours", "minutes=90"), ("book 45 minutes", "minutes=45"), [120], {"minutes": 120}),
        (("book 1.5 hours", "length='90'"), ("book 2 hours", "length='120'"), [30], {"length": "30"}),
        (("show the 2nd", "index=1"), ("show the fifth", "index=4"), [3], {"index": 2}),
        (("greet ana li", "who='Ana Li'"), ("greet bo", "who='Bo'"), ["chen wu"], {"who": "Chen Wu"}),
        (("set in review", "to='IN_REVIEW'"), ("set done", "to='DONE'"), ["on hold"], {"to": "ON_HOLD"}),
        (("zip 94102", "code='94102'"), ("zip 10001", "code='10001'"), ["02134"], {"code": "02134"}),
        (("read a/b.txt", "path='a/b.txt'"), ("read c.csv", "path='c.csv'"), ["d/e"], {"path": "d/e"}),
        (('say "hi, you"', "text='hi, you'"), ('say "go {x}"', "text='go {x}'"), ["ok"], {"text": "ok"}),
        (("tag a, b and c", "tags=['a', 'b', 'c']"), ("tag d", "tags=['d']"), [["x", "y"]], {"tags": ["x", "y"]}),
        (("mail Ana", "to='ana@x.org'"), ("mail Bo", "to='bo@x.org'"), ["Chen"], {"to": "chen@x.org"}),
        (
            ("chase New York", "title='Update on New York, please'"),
            ("chase Ohio", "title='Update on Ohio, please'"),
            ["Utah"],
            {"title": "Update on Utah, please"},
        ),
        (
            ("meet on 5 December 2031 at 3:30", "start='2031-12-05 15:30:00'"),
            ("meet on 7 January 2032 at 11", "start='2032-01-07 11:00:00'"),
            ["2033-02-01", "09:15"],
            {"start": "2033-02-01 09:15:00"},
        ),
        (
            ("list 5 May 2031", "since='2031-05-05', before='2031-05-06'"),
            ("list 7 June 2031", "since='2031-06-07', before='2031-06-08'"),
            ["2031-12-31"],
            {"since": "2031-12-31", "before": "2032-01-01"},
        ),
        (("the last 3 days", f"since={day(-3)!r}"), ("the last 9 days", f"since={day(-9)!r}"), [5], {"since": day(-5)}),
        (("next 2 weeks", f"due={day(14)!r}"), ("next 3 weeks", f"due={day(21)!r}"), [1], {"due": day(7)}),
        (("highest first", "order='desc'"), ("lowest first", "order='asc'"), ["lowest"], {"order": "asc"}),
    ],
)
def test_it_ties_a_literal_to_its_words(first, second, arguments, expected):
    assert sending(first, second)(*arguments) == expected


def test_it_takes_the_alignment_that_all_examples_agree_on():
    draft = draft_of(
        {
            "refund 7 dollars on order 7": "result = send(order_id=7, amount=7)",
            "refund 40 dollars on order 9": "result = send(order_id=9, amount=40)",
        }
    )
    assert draft.arguments == [{"amount": 7, "order_id": 7}, {"amount": 40, "order_id": 9}]


def test_one_value_used_twice_is_one_parameter():
    draft = draft_of({f"mail {who}": f"result = send(to={who!r}, text='Hi {who}!')" for who in ("Ana", "Bo")})
    assert function_of(draft)("Chen") == {"to": "Chen", "text": "Hi Chen!"}


def test_a_literal_that_never_changes_stays_even_if_it_equals_a_value():
    draft = draft_of({f"take {n}": f"result = [round(2.555, 2), send(n={n})]" for n in (2, 3)})
    assert function_of(draft)(1) == [round(2.555, 2), {"n": 1}]


@pytest.mark.parametrize(
    ("highest", "lowest"),
    [
        ("sorted(sizes, reverse=True)[0]", "sorted(sizes)[0]"),
        ("max(sizes)", "min(sizes)"),
        ("[s for s in sizes if s > 8 or s < 2][0 > 1]", "[s for s in sizes if s > 8 or s < 2][0 < 1]"),
    ],
)
def test_opposite_words_become_a_choice(highest, lowest):
    sizes = "sizes = [row['size'] for row in rows()]\nresult = "
    draft = draft_of({"get the highest size": sizes + highest, "show the lowest size": sizes + lowest})
    (parameter,) = parameters_of(read_function(draft.code))
    assert parameter.choices == ("highest", "lowest")
    assert [function_of(draft)(word) for word in parameter.choices] == [9, 1]


def test_text_compared_in_lower_case_is_lowered():
    program = "result = [row['size'] for row in rows() if row['name'].lower() == {!r}]"
    assert function_of(draft_of({f"size of {name}": program.format(name) for name in "bc"}))("D") == [7]


@pytest.mark.parametrize(
    ("task", "frozen"),
    [
        ("list what is overdue", day(0)),
        ("list all future ones", day(1)),
        ("list what has expired", day(-1)),
        ("list what is due tomorrow", day(1)),
        ("list the last 30 days", day(-30)),
        ("list last week", day(-TODAY.weekday() - 7)),
        ("list this month", TODAY.replace(day=1).isoformat()),
        ("list this month", TODAY.strftime("%Y-%m")),
        ("list this year", f"{TODAY.year}-01-01T00:00"),
    ],
)
def test_a_date_counted_from_today_is_not_frozen(task, frozen):
    draft = draft_of({task: f"result = send(since={frozen!r})"})
    assert str(TODAY.year) not in draft.code
    assert function_of(draft)() == {"since": frozen}


def test_a_date_that_the_task_spells_out_stays():
    assert "'2020-03-01'" in draft_of({"list since 2020-03-01": "result = send(since='2020-03-01')"}).code


def test_me_is_whoever_runs_the_flow():
    draft = draft_of({"list my tickets": "result = send(assignee='owner@example.com')"})
    assert function_of(draft)() == {"assignee": "bo@example.com"}


def test_the_author_named_in_the_task_stays():
    assert (
        "current_user" not in draft_of({"tell me about owner@example.com": "result = send(a='owner@example.com')"}).code
    )


def test_variable_names_and_keyword_order_do_not_matter():
    draft = draft_of({"take 2": "a = send(n=2, x=0)\nresult = a", "take 3": "b = send(x=0, n=3)\nresult = b"})
    assert function_of(draft)(4) == {"n": 4, "x": 0}


def test_parameters_are_named_after_their_use():
    program = (
        "city = {!r}\nresult = [r for r in rows() if r['size'] > {}] + [send(field='status', value={!r}, at=city)]"
    )
    draft = draft_of(
        {
            "in Oslo above 3 set won": program.format("Oslo", 3, "won"),
            "in Rome above 5 set lost": program.format("Rome", 5, "lost"),
        }
    )
    assert draft.code.startswith("def flow(city: str, size: int, status: str)")


def test_an_id_that_was_looked_up_is_not_made_a_choice():
    with pytest.raises(Untied, match="17 and 23"):
        draft_of({"close Acme": "result = send(id=17)", "close Globex": "result = send(id=23)"})


def test_one_examples_program_serves_for_another_of_a_different_shape():
    examples = [
        solved("get the top row by size", "result = max(rows(), key=lambda row: row['size'])", ROWS[1]),
        solved("get top 2 rows by size", "result = sorted(rows(), key=lambda r: -r['size'])[:2]", ROWS[1::2]),
    ]
    with pytest.raises(ShapesDiffer):
        generalize(examples, AUTHOR, {})
    [draft] = generalize(transplanted(examples[1], examples), AUTHOR, {})
    function = function_of(unwrapping_single(draft, [example.result for example in examples]))
    assert (function(), function(2)) == (ROWS[1], ROWS[1::2])


def test_a_program_is_not_reused_for_a_task_that_says_more():
    examples = [solved("top 2 rows", "result = rows()[:2]"), solved("top 3 rows in Texas", "result = 0")]
    with pytest.raises(ShapesDiffer):
        transplanted(examples[0], examples)


def test_two_values_of_one_kind_are_named_by_their_roles():
    program = "sender = send(name={!r})\nto = send(name={!r})\nresult = [sender, to]"
    draft = draft_of({f"pass from {a} to {b}": program.format(a, b) for a, b in [("Ana", "Bo"), ("Chen", "Dee")]})
    assert draft.arguments[0] == {"sender_name": "Ana", "to_name": "Bo"}


def test_a_flow_is_named_after_its_plainest_wording():
    patterns = ["I think {name}'s hives haven't been fed. Can you feed them?", "feed {name}'s hives", "feed my hives"]
    assert flow_name(patterns, taken={"feed_hives"}) == "feed_hives_2"


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("Sow a {crop} in {field}", "sow_crop"),
        ('Close gate {n} in {field} with the note "{text}"', "close_gate_with_note"),
    ],
)
def test_a_name_says_more_than_a_verb_and_has_no_dangling_word(pattern, name):
    assert flow_name([pattern], taken=()) == name


def test_a_name_that_is_looked_up_says_whose_it_is():
    program = "row = next(r for r in list_rows() if r['name'] == '{}')\nresult = row['size']"
    draft = draft_of({f"measure {name}": program.format(name) for name in ("ash", "elm")})
    assert "(row_name: str)" in draft.code
