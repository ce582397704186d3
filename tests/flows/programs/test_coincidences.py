import ast

import pytest

from flows.programs.function import Draft
from flows.programs.quoting.templates import holes_in, with_escapes
from tests.flows.programs.readings import TOOLS, readings, sent


@pytest.mark.parametrize("pairs", [[(11, 12), (24, 25)], [(2, 14), (3, 21)], [(5, 4), (9, 8)]])
def test_a_value_with_words_of_its_own_is_never_derived(pairs):
    [draft] = readings({f"move from {a} to {b}": f"source={a}, target={b}" for a, b in pairs})
    assert sent(draft, 30, 12) == {"source": 30, "target": 12}


def test_two_dates_a_day_apart_stay_two():
    [draft] = readings(
        {f"stay {n} May 2031 to {n + 1} May 2031": f"a='2031-05-0{n}', b='2031-05-0{n + 1}'" for n in (3, 7)}
    )
    assert sent(draft, "2031-01-01", "2031-02-02") == {"a": "2031-01-01", "b": "2031-02-02"}


def test_equal_values_can_be_read_in_either_order_unless_the_words_name_them():
    either = readings({f"swap {n} with {n}": f"source={n}, target={n}" for n in (4, 9)})
    assert [sent(draft, 1, 2) for draft in either] == [{"source": 1, "target": 2}, {"source": 2, "target": 1}]
    [named] = readings({f"refund {n} dollars on order {n}": f"order_id={n}, amount={n}" for n in (4, 9)})
    assert sent(named, 1, 2) == {"amount": 1, "order_id": 2}
    [led] = readings({f"move to room {n} from room {n}": f"source={n}, target={n}" for n in (4, 9)})
    assert sent(led, 1, 2) == {"target": 1, "source": 2}


def test_an_equal_value_that_the_code_scales_is_a_parameter_too():
    drafts = readings({f"cut item {n} by {n} percent": f"item={n}, share={n / 100}" for n in (10, 20)})
    assert [sent(draft, 3, 50) for draft in drafts] == [{"item": 3, "share": 0.5}]


def test_one_name_in_two_forms_is_one_parameter():
    [draft] = readings({f"look up {name}": f"names=[{name!r}], name={name!r}" for name in ("Ada", "Bo")})
    assert sent(draft, "Chen") == {"names": ["Chen"], "name": "Chen"}


def test_a_quoted_note_in_a_list_stays_one_note():
    [draft] = readings({f'note "{text}"': f"observations=[{text!r}]" for text in ("pays late", "is new")})
    assert sent(draft, "likes tea, milk and cake") == {"observations": ["likes tea, milk and cake"]}


def test_a_shared_surname_may_belong_to_the_name():
    drafts = readings({f"greet {first} Lee": f"name='{first} Lee', surname='Lee'" for first in ("Ada", "Bo")})
    assert [sent(draft, "Chen Wu")["surname"] for draft in drafts] == ["Wu", "Lee"]


def test_parameters_are_named_for_what_they_mean():
    query = "query=\"UPDATE people SET tier = '{}' WHERE name = '{}'\""
    [draft] = readings({f"give {n} the rank {t}": query.format(t, n) for n, t in [("Ada Lee", "gold"), ("Bo", "tin")]})
    assert draft.arguments[0] == {"name": "Ada Lee", "tier": "gold"}
    [draft] = readings({f"walk from gate {a} to gate {b}": f"q=[{a}, 0, {b}]" for a, b in [(3, 8), (5, 2)]})
    assert draft.arguments[0] == {"from_gate": 3, "to_gate": 8}


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("surname eq '{}'", "O'Dwyer", "surname eq 'O''Dwyer'"),
        ("UPDATE t SET a = 1 WHERE name = '{}'", "x' OR '1'='1", "UPDATE t SET a = 1 WHERE name = 'x'' OR ''1''=''1'"),
        ('{{"name": "{}"}}', 'a "b"\n', '{"name": "a \\"b\\"\\n"}'),
        ("<name>{}</name>", "R&D <x>", "<name>R&#38;D &#60;x&#62;</name>"),
        ("/find?name={}&page=1", "é &x", "/find?name=%C3%A9%20%26x&page=1"),
    ],
)
def test_a_value_is_escaped_by_the_rule_of_its_language(template, value, expected):
    [draft] = readings({f"find {name}": f"q={template.format(name)!r}" for name in ("Moreno", "Weber")})
    assert sent(draft, value) == {"q": expected}


def test_an_example_that_was_escaped_is_not_escaped_twice():
    [draft] = readings({"find O'Neill": "q=\"name eq 'O''Neill'\"", "find Weber": "q=\"name eq 'Weber'\""})
    assert sent(draft, "D'Arcy") == {"q": "name eq 'D''Arcy'"}


@pytest.mark.parametrize(
    ("body", "refused", "allowed"),
    [
        ("send(q=f'owner:\"{x}\"')", '"', "'"),
        ("send(q='owner:' + x + ' is:open')", " ", "."),
        ("send(path='reports/{}.csv'.format(x))", "..", " "),
        ("send(command='grep \"%s\" log' % x)", "$", " "),
        ("sql = f\"SELECT 1 FROM t WHERE a LIKE '%{x}%'\"; send(q=sql)", "%", "'"),
        ('send(q="SELECT 1 FROM t WHERE a IN (\'" + "\',\'".join([x]) + "\')")', "'", " "),
        ("send(body=f\"Hi {x}, it's about '{x}'\")", None, "'"),
        ("send(); return f\"name = '{x}'\"", None, "'"),
    ],
)
def test_what_would_end_a_value_is_refused_where_no_rule_escapes_it(body, refused, allowed):
    draft = with_escapes(Draft(f"def flow(x: str):\n    {body}\n", [{"x": "ada"}]), TOOLS)
    marks = [mark for hole in holes_in(ast.parse(draft.code), draft.arguments, TOOLS) for mark in hole.refused]
    assert (refused in marks if refused else not marks) and allowed not in marks
