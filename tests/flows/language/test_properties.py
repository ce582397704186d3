import json
from contextlib import suppress
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flows.language.argument_spans import place
from flows.language.learn_patterns import check_patterns
from flows.language.matching import MAX_STEPS, Budget, Fit
from flows.language.parameters import Example, Parameter
from flows.language.tagger import train
from flows.language.tasks import Task
from flows.language.templates import PatternError, cut, parse, render
from tests.flows.language.taught import TODAY, sure, taught

PATTERN = 'send {count} crates worth {price} to {person} on {day} marked "{label}"'
EXAMPLES = [
    {"count": 3, "price": 19.5, "person": "Ida Berg", "day": "2024-02-01", "label": "glass"},
    {"count": 40, "price": 250.25, "person": "Tom", "day": "2024-03-09", "label": "keep dry"},
]
SEND = taught({PATTERN.format(**arguments): arguments for arguments in EXAMPLES})
TASKS = [Task(example.task, TODAY) for example in SEND.examples]
PLACINGS = place([slot.parameter for slot in SEND.slots.values()], SEND.examples)
TAGGER = train(SEND.slots, [(t, p, np.zeros((len(t.words), 0))) for t, p in zip(TASKS, PLACINGS, strict=True)])
LOOSE = taught({f"mix {a} x {b} x {c} x {d}": {"a": a, "b": b, "c": c, "d": d} for a, b, c, d in ["pqrs", "tuvw"]})

syllables = st.lists(st.sampled_from(["ka", "lö", "mir", "zu", "ñe", "ob"]), min_size=2, max_size=4)
names = st.lists(syllables.map("".join).map(str.title), min_size=1, max_size=3).map(" ".join)
labels = st.text(st.sampled_from("abnot ifé日9%-,.!{}"), min_size=1, max_size=30).map(str.strip)
PIECES = [
    *"{}\"'“”’()-–.,:;!?%$#\n\u200b\ue000İßſ²٣½K",
    "{count}",
    "{x}",
    " ",
    " ",
    "and then ",
    "a ",
    "the ",
    "n't",
    "'s",
]
PIECES += [
    "1e400",
    "9" * 40,
    "0",
    "31",
    "May ",
    "first ",
    "hundred ",
    "pm",
    " hours",
    " days ago",
    "next friday",
    "please ",
]
noise = st.text(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=10).map("".join)


@given(
    st.fixed_dictionaries(
        {
            "count": st.integers(0, 10**12),
            "price": st.integers(0, 10**8).map(lambda cents: cents / 100),
            "person": names,
            "day": st.dates(date(1900, 1, 1), date(2200, 1, 1)).map(str),
            "label": labels.filter(lambda label: any(map(str.isalnum, label))),
        }
    )
)
def test_rendering_a_pattern_and_matching_it_gives_the_arguments_back(arguments):
    assert sure(SEND, render(PATTERN, {name: str(value) for name, value in arguments.items()})) == arguments


@given(st.sampled_from(["not", "unless", "every", "them", "and delete"]), st.integers(0, 11))
def test_a_word_that_changes_the_meaning_stops_a_replay_wherever_it_stands(word, at):
    said = PATTERN.format(**EXAMPLES[0]).split()
    assert sure(SEND, " ".join([*said[:at], word, *said[at:]])) is None


@given(noise)
def test_any_text_survives_being_made_a_pattern(text):
    assert parse(cut(text, [])).names == ()
    assert render(cut(text, []), {}) == " ".join(text.split())


@given(st.sampled_from(list(EXAMPLES[0])), noise)
def test_any_text_in_a_slot_gives_arguments_of_the_right_types_or_none(name, text):
    task = Task(PATTERN.format(**EXAMPLES[0] | {name: text}), TODAY)
    found, tagged = SEND.fit(task, Budget()), TAGGER.tag(task, np.zeros((len(task.words), 0)), list(SEND.slots))
    for arguments in filter(None, [found and found[1].arguments, tagged and Fit(tagged).arguments]):
        assert list(map(type, arguments.values())) == [int, float, str, str, str]
        json.dumps(arguments, allow_nan=False)


@given(noise, noise)
def test_any_example_is_learned_or_refused_with_a_reason(wording, value):
    task = f"note {wording} {value}"
    with suppress(PatternError):
        patterns = taught({task: {"x": value}})
        assert patterns.patterns and set(sure(patterns, task) or {}) <= {"x"}


@given(noise)
def test_any_edited_pattern_is_accepted_only_if_it_matches_the_examples(pattern):
    examples = [Example("ring bell 4", {"count": 4}, TODAY)]
    assert check_patterns([Parameter("count", "int")], examples, [pattern])


@pytest.mark.parametrize("unit", ["x ", "k x ", "the ", '"x" x ', "1,", "x and ", "( x "])
def test_the_work_on_a_text_is_bounded_however_long_it_is(unit, monkeypatch):
    lengths, read = [], type(LOOSE.slots["a"]).read
    monkeypatch.setattr(type(LOOSE.slots["a"]), "read", lambda *given: lengths.append(len(given[1])) or read(*given))
    assert sure(LOOSE, f"mix {unit * 1500}x z") is None
    assert sum(lengths) <= MAX_STEPS * len(unit)


def test_a_match_that_runs_out_of_steps_is_never_sure():
    task, enough = Task("mix e x f x g x h", TODAY), Budget()
    assert LOOSE.fit(task, enough)[1].doubts == []
    fits = [LOOSE.fit(task, Budget(limit)) for limit in range(1, MAX_STEPS - enough.left + 1)]
    assert all(found is None or found[1].doubts for found in fits)
