"""Finding the words that each example's arguments came from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import combinations, islice, pairwise, product

from agent.values import Json
from flows.language.parameters import Example, Parameter
from flows.language.templates import Span, cut, parse
from flows.language.values.readers import options, readers_for
from flows.language.values.readings import readings
from flows.language.words import fold, words

MAX_OCCURRENCES = 6
MAX_PLACINGS = 200

Placing = tuple[tuple[Span, str], ...]
Context = tuple[str, str]  # a side, and the word on it


@dataclass(frozen=True)
class _Sighted:
    example: Example
    spans: dict[str, list[Span]]

    def contexts(self, span: Span) -> set[Context]:
        found = [word for word in words(self.example.task) if not word.optional]
        before = [word.stem for word in found if word.end <= span[0]][-1:]
        after = [word.stem for word in found if word.start >= span[1]][:1]
        return {("before", "".join(before)), ("after", "".join(after))}


def place(parameters: Sequence[Parameter], examples: Sequence[Example]) -> list[Placing]:
    """For each example, where its arguments stand: of all the possibilities, the one that the others agree on."""
    sighted = [
        _Sighted(example, {p.name: occurrences(p, value_of(p, example), example) for p in parameters})
        for example in examples
    ]
    choices = [_placings(one) for one in sighted]
    keys = [[parse(cut(one.example.task, p)).key for p in found] for one, found in zip(sighted, choices, strict=True)]
    chosen = []
    for one, placings, own_keys in zip(sighted, choices, keys, strict=True):
        others = [other for other in sighted if other is not one]
        scores = [
            (
                sum(key in theirs for theirs in keys),
                sum(_support(one, span, name, others) for span, name in placing),
            )
            for placing, key in zip(placings, own_keys, strict=True)
        ]
        chosen.append(placings[scores.index(max(scores))])
    return chosen


def value_of(parameter: Parameter, example: Example) -> Json:
    return example.arguments.get(parameter.name, parameter.default)


def occurrences(parameter: Parameter, value: Json, example: Example) -> list[Span]:
    """The stretches of whole words that read as a value, without those inside a longer one."""
    task, found = example.task, words(example.task)
    starts, ends = {word.start for word in found}, {word.end for word in found}
    spans = list(_readable(task, example.today))
    for text in {str(item) for item in (value if isinstance(value, list) else [value]) if str(item).strip()}:
        spans += [literal.span() for literal in re.finditer(r"\s+".join(map(re.escape, text.split())), task, re.I)]
    if isinstance(value, list):
        spans += _stretches(task, value)
    fitting = {
        (start, end)
        for start, end in spans
        if (start in starts or not task[start].isalnum())
        and (end in ends or not task[end - 1].isalnum())
        and _reads_as(task[start:end], value, parameter, example)
    }
    outer = [span for span in fitting if not any(o != span and o[0] <= span[0] and span[1] <= o[1] for o in fitting)]
    apart = [(start, end) for start, end in outer if not re.search(r"\w[-.@]?$", task[max(start - 2, 0) : start])]
    apart = [(start, end) for start, end in apart if not re.match(r"[-.@]?\w", task[end : end + 2])]
    exact = [(start, end) for start, end in apart or outer if not _is_article(task, start, end)]
    return sorted(exact or apart or outer)[:MAX_OCCURRENCES]


@lru_cache(maxsize=64)
def _readable(task: str, today: date) -> tuple[Span, ...]:
    return tuple((found.start, found.end) for found in readings(task, today) if found.kind != "quoted")


def _is_article(task: str, start: int, end: int) -> bool:
    return any(word.article and (word.start, word.end) == (start, end) for word in words(task))


def _stretches(task: str, values: list[Json]) -> Iterator[Span]:
    """From a list's first item to its last, however long the items are."""
    if values:
        first, last = (re.escape(str(item)) for item in (values[0], values[-1]))
        starts = islice(re.finditer(rf"[\"“'‘]?{first}", task, re.I), MAX_OCCURRENCES)
        ends = islice(re.finditer(rf"{last}[\"”'’]?", task, re.I), MAX_OCCURRENCES)
        yield from ((a.start(), b.end()) for a, b in product(starts, ends) if a.start() < b.end())


def _reads_as(text: str, value: Json, parameter: Parameter, example: Example) -> bool:
    if isinstance(value, str) and fold(text) == fold(value):
        return True
    return any(
        option == value
        for reader in readers_for(parameter)
        for option, _ in options(reader, text, parameter, example.today)
    )


def _placings(one: _Sighted) -> list[Placing]:
    """Each way to give as many arguments as possible some of their occurrences, with no overlap."""
    placings: list[Placing] = [()]
    longest_first = sorted(one.spans.items(), key=lambda item: -max((b - a for a, b in item[1]), default=0))
    for name, spans in longest_first:
        subsets = [subset for size in range(len(spans), -1, -1) for subset in combinations(spans, size)]
        grown = (placing + tuple((span, name) for span in subset) for placing in placings for subset in subsets)
        apart = [placing for placing in grown if all(a[0][1] <= b[0][0] for a, b in pairwise(sorted(placing)))]
        placings = sorted(apart, key=lambda placing: -len({name for _, name in placing}))[:MAX_PLACINGS]
    fullest = len({name for _, name in placings[0]})
    return [placing for placing in placings if len({name for _, name in placing}) == fullest]


def _support(one: _Sighted, span: Span, name: str, others: list[_Sighted]) -> int:
    """Positive if other examples have this argument between the same words, negative if these words never change."""
    contexts, text = one.contexts(span), fold(one.example.task[span[0] : span[1]])
    differing = [other for other in others if other.example.arguments.get(name) != one.example.arguments.get(name)]
    for other in differing:
        same_words = re.finditer(rf"(?<!\w){re.escape(text)}(?!\w)", other.example.task, re.I)
        if any(other.contexts(found.span()) == contexts for found in islice(same_words, MAX_OCCURRENCES)):
            return -3
    shared = (len(contexts & other.contexts(theirs)) for other in differing for theirs in other.spans[name])
    if best := max(shared, default=0):
        return best
    # A number that no other example has here is likely to be a coincidence; a name is not.
    return -1 if not text.isalpha() and len(text) < 3 and any(other.spans[name] for other in differing) else 0
