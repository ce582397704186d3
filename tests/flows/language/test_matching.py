import pytest

from flows.language.learn_patterns import check_patterns
from flows.language.parameters import Example, Parameter
from flows.language.templates import PatternError
from tests.flows.language.taught import TODAY, doubt, sure, taught

TALLEST = taught({"get the tallest tree": {"n": 1}, "get the tallest 2 trees": {"n": 2}})
LEND = taught({"lend the van to Ida Berg": {"person": "Ida Berg"}, "lend the van to Tom": {"person": "Tom"}})
FEED = taught({"feed the goats": {"animals": "goats"}, "feed the guinea pigs": {"animals": "guinea pigs"}})


@pytest.mark.parametrize(
    ("task", "n"),
    [
        ("  GET the Tallest   7 trees!", 7),
        ("Could you please get me the tallest twenty-one trees? Thanks", 21),
        ("get tallest 1 tree", 1),
        ("get the tallest 1,200 trees", 1200),
        ("get the tallest tree.", 1),
    ],
)
def test_case_spacing_politeness_articles_and_plurals_do_not_matter(task, n):
    assert sure(TALLEST, task) == {"n": n}


@pytest.mark.parametrize("count", ["", "-3", "–3", "+3", "!3", "3%", "3rd", "2.5", "3-4", "3 or 4", "~3", "3+", "3m"])
def test_a_sign_a_percentage_an_ordinal_or_a_bare_plural_is_not_a_count(count):
    assert sure(TALLEST, f"get the tallest {count} trees") is None


@pytest.mark.parametrize(
    ("value", "why"),
    [
        ("Ida not Tom", "a negation"),
        ("Eva if free", "a condition"),
        ("Everyone", "a quantifier"),
        ("ａｌｌ", "a quantifier"),
        ("her", "a pronoun"),
        ("Eva, call Bo", "punctuation"),
        ("Eva tomorrow", "a time"),
        ("Eva briefly", "not written as a name"),
        ("Eva In Leeds", "a qualifier"),
        ("Eva's son", "a possessive"),
        ("Eva,Bo", "punctuation"),
        ("Eva ❌", "punctuation"),
        ("Ida Berg Eva Lund", "says more than the taught value"),
        ("berg", "not written as a name"),
        ("Nоbody", "two alphabets"),
        ("Every\u2060one", "punctuation"),
    ],
)
def test_a_slot_does_not_swallow_what_changes_the_task(value, why):
    assert why in doubt(LEND, f"lend the van to {value}")


def test_a_quotation_may_hold_another():
    patterns = taught({f"note '{text}' in the log": {"text": text} for text in ("bees fed", "all is well")})
    assert sure(patterns, "note 'read 'Dune' if it rains' in the log") == {"text": "read 'Dune' if it rains"}
    assert sure(patterns, "note 'rock 'n roll' in the log") == {"text": "rock 'n roll"}


def test_quotes_make_any_words_a_value():
    assert sure(LEND, 'lend the van to "All or Nothing"') == {"person": "All or Nothing"}


def test_a_file_name_is_one_file():
    scan = taught({"scan a.pdf": {"path": "a.pdf"}, "scan old/b.pdf": {"path": "old/b.pdf"}})
    assert sure(scan, "scan all.pdf") == {"path": "all.pdf"}
    assert [sure(scan, f"scan {path}") for path in ("*.pdf", "a.pdf,c.pdf", "a.exe")] == [None] * 3


def test_a_title_may_have_a_preposition_but_not_a_guest():
    plan = taught({f"plan a talk called {t} on Monday": {"title": t} for t in ("state of the art in bees", "honey")})
    assert sure(plan, "plan a talk called life in a hive on Monday") == {"title": "life in a hive"}
    assert sure(plan, "plan a talk called wax with Olga on Monday") is None


def test_values_are_converted_as_the_examples_were():
    examples = {
        "hire a kiln on March 5 for 1.5 hours": {"day": "2024-03-05", "minutes": 90},
        "hire a kiln on April 2 for 45 minutes": {"day": "2024-04-02", "minutes": 45},
    }
    assert sure(taught(examples), "hire a kiln on tomorrow for half an hour") == {"day": "2024-01-11", "minutes": 30}
    assert "more than one way" in doubt(taught(examples), "hire a kiln on 3/4/2024 for 2 hours")


def test_a_unit_may_touch_its_number():
    weigh = taught({"weigh out 2 kg of rye": {"kilos": 2}, "weigh out 5 kg of rye": {"kilos": 5}})
    assert (sure(weigh, "weigh out 3kg of rye"), sure(weigh, "weigh out 3g of rye")) == ({"kilos": 3}, None)


def test_a_declared_parameter_is_a_slot_although_the_examples_agree():
    assert sure(taught({"ring bell 4": {"bell": 4}}), "ring bell 9") == {"bell": 9}


def test_a_tools_enum_closes_a_slot_and_its_replies_widen_one():
    examples = {"paint it red": {"colour": "red"}}
    closed = taught(examples, known={"colour": {"values": ["red", "Sky Blue"], "closed": True}})
    assert (sure(closed, "paint it sky blue"), sure(closed, "paint it green")) == ({"colour": "Sky Blue"}, None)
    seen = taught(examples, known={"colour": {"values": ["red", "black and white"], "closed": False}})
    assert sure(seen, "paint it black and white") == {"colour": "black and white"}


@pytest.mark.parametrize(
    ("task", "value"),
    [
        ("walk to Elm Farm, by noon", "Elm Farm,"),
        ("post 'Hi'saying 'rye is in' today", "rye"),
        ("label it (draft)", "(draft)"),
        ("open 'kids' room' now", "kids' room"),
    ],
)
def test_an_example_with_slips_of_punctuation_matches_its_own_pattern(task, value):
    assert sure(taught({task: {"x": value}}), task) == {"x": value}


def test_a_list_is_split_into_its_items():
    tag = taught({"greet Al and Bo": {"names": ["Al", "Bo"]}, "greet Cy": {"names": ["Cy"]}})
    assert sure(tag, "greet Di, Ed and Flo") == {"names": ["Di", "Ed", "Flo"]}
    assert sure(tag, "greet Di and everyone") is None


def test_an_argument_that_its_task_does_not_hold_is_refused():
    with pytest.raises(PatternError, match="n = 7 cannot be found"):
        taught({"get the tallest trees": {"n": 7}, "get the tallest 2 trees": {"n": 2}})


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [("ring {", "stray brace"), ("ring {gong}", "parameters are: bell"), ("{bell}", "any task"), ("ring", "lacks")],
)
def test_an_edited_pattern_is_told_what_is_wrong(pattern, problem):
    examples = [Example(f"ring bell {bell}", {"bell": bell}, TODAY) for bell in (4, 5)]
    assert problem in check_patterns([Parameter("bell", "int")], examples, [pattern])[0]


def test_two_quotations_are_not_one_value():
    texts = {"Hay is in": "barn", "Who has the keys?": "yard"}
    post = taught(
        {f'post "{text}" in the {room} channel': {"text": text, "room": room} for text, room in texts.items()}
    )
    assert sure(post, 'post "hi and bye" in the barn channel') == {"text": "hi and bye", "room": "barn"}
    assert sure(post, 'post "hi" and "bye" in the barn channel') is None


def test_a_trailing_qualifier_is_not_swallowed_into_a_title():
    titles = ("Crash on startup", "Fix the login page")
    report = taught({f"open an issue titled {title}": {"title": title} for title in titles})
    assert sure(report, "open an issue titled Typo the readme has") == {"title": "Typo the readme has"}
    for rest in ("in the docs repo", "with high priority", "for Olga", "on Friday", "tomorrow"):
        assert sure(report, f"open an issue titled Broken link {rest}") is None


@pytest.mark.parametrize(
    ("wording", "values", "plain", "negated"),
    [
        ("gieße die {} im Garten", ("roten Rosen", "tulpen"), "bohnen", "bohnen nicht"),
        ("arrose les {}", ("roses rouges", "tulipes"), "haricots verts", "haricots pas"),
        ("riega las {}", ("rosas rojas", "fresas"), "judías verdes", "judías nunca"),
    ],
)
def test_a_negation_in_the_patterns_own_language_is_noticed(wording, values, plain, negated):
    water = taught({wording.format(value): {"plants": value} for value in values})
    assert sure(water, wording.format(plain)) == {"plants": plain}
    assert "may negate" in doubt(water, wording.format(negated))


@pytest.mark.parametrize(
    ("examples", "quoted", "value"),
    [
        (["budget.txt", "minutes.txt"], "Terms and Conditions.txt", None),
        (["INV-1", "INV-20"], "not an invoice", None),
        (["al@example.com", "bo@example.com"], "all staff", None),
        (["March 5", "May 9"], "the day after", None),
        ([["rye"], ["oats"]], "salt and pepper", ["salt and pepper"]),
        ([4, 7], "12", 12),
    ],
)
def test_a_quoted_value_is_taken_as_it_stands_in_every_kind_of_slot(examples, quoted, value):
    fetch = taught({f"file away {each[0] if isinstance(each, list) else each}": {"x": each} for each in examples})
    assert sure(fetch, f'file away "{quoted}"') == {"x": value or quoted}


@pytest.mark.parametrize(("length", "days"), [("2 weeks", 14), ("48 hours", 2), ("one week", 7), ("30 hours", None)])
def test_another_unit_of_time_is_converted_to_the_slots(length, days):
    sales = taught({f"sum the sales of the last {days} days": {"days": days} for days in (3, 30)})
    assert sure(sales, f"sum the sales of the last {length}") == (days and {"days": days})


def test_a_count_of_days_is_no_length_of_time():
    best = taught({f"rank the top {n} days by sales": {"n": n} for n in (3, 5)})
    assert sure(best, "rank the top 2 weeks by sales") is None


@pytest.mark.parametrize("sign", ["", "#"])
@pytest.mark.parametrize("kind", [int, str])
def test_a_number_sign_may_be_added_or_left_out(sign, kind):
    close = taught({f"close issue {sign}{n}": {"issue": kind(n)} for n in (12, 30)})
    assert sure(close, "close issue #7") == sure(close, "close issue 7") == {"issue": kind(7)}


def test_an_example_is_read_as_it_was_taught_although_another_wording_fits_it_too():
    examples = {"pin it to the wish list": {"board": "wish list"}, "pin it to the tools list": {"board": "tools"}}
    assert [sure(taught(examples), task) for task in examples] == list(examples.values())


def test_two_new_values_side_by_side_are_not_told_apart_by_their_order_alone():
    find = taught({"find the novel silk road": {"kind": "novel", "name": "silk road"}})
    assert sure(find, "find the novel dune") == {"kind": "novel", "name": "dune"}
    assert sure(find, "find the labyrinth game") is None
