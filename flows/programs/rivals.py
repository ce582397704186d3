"""Readings of the same examples that would do different things on another task."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, permutations, product

from agent.words import stems
from flows.language.argument_spans import place
from flows.language.parameters import Example
from flows.programs.conversions import Words
from flows.programs.function import Draft, parameters_of, read_function, source_of

MAX_ORDERS = 24
START, END = ("from", "source", "origin", "start"), ("to", "target", "destination", "end")
ENDS = {"from": START, "to": END, "into": END}


def in_each_order(draft: Draft, words: Words) -> list[Draft]:
    """Parameters that are equal in every example take the task's words in the order in which they are declared.

    Any order fits the examples. One counts alone only if the words beside the values name the parameters.
    """
    groups: dict[str, list[str]] = {}
    for parameter in parameters_of(read_function(draft.code)):
        if parameter.required:
            values = [str(given.get(parameter.name)).casefold() for given in draft.arguments]
            groups.setdefault(repr(values), []).append(parameter.name)
    equal = [names for names in groups.values() if len(names) > 1]
    if not equal:
        return [draft]
    orders = list(islice(_orders(draft, equal), MAX_ORDERS))
    scores = [_named_right(each, words) for each in orders]
    return [each for each, score in zip(orders, scores, strict=True) if score == max(scores)]


def _orders(draft: Draft, equal: list[list[str]]) -> Iterator[Draft]:
    for choice in product(*map(permutations, equal)):
        tree, moved = ast.parse(draft.code), dict(zip(chain(*equal), chain(*choice), strict=True))
        declared = next(node for node in tree.body if isinstance(node, ast.FunctionDef)).args
        by_name = {given.arg: given for given in declared.args}
        declared.args = [by_name.get(moved.get(given.arg, ""), given) for given in declared.args]
        arguments = [
            {moved.get(name, name): given[moved.get(name, name)] for name in given} for given in draft.arguments
        ]
        yield replace(draft, code=source_of(tree), arguments=arguments)


def _named_right(draft: Draft, words: Words) -> int:
    """How many values follow or precede a word of their parameter's name. A word between two values tells nothing."""
    example = Example(words.task, draft.arguments[0], words.today)
    placing = sorted(place(parameters_of(read_function(draft.code)), [example])[0])
    edges = [0, *(edge for span, _ in placing for edge in span), len(words.task)]
    gaps = [words.task[start:end].split() for start, end in zip(edges[::2], edges[1::2], strict=True)]
    gaps[1:-1] = [gap if len(gap) > 1 or {*gap} <= ENDS.keys() else [] for gap in gaps[1:-1]]
    return sum(_names(name, gaps[index], gaps[index + 1]) for index, (_, name) in enumerate(placing))


def _names(name: str, before: list[str], after: list[str]) -> bool:
    """Whether the words beside a value say what a parameter's name does, as "arriving" says `arrival`."""
    own, beside = ({word[:5] for word in stems(text)} for text in (name, " ".join([*before[-1:], *after[:1]])))
    led = {word for lead in before[-2:] for word in ENDS.get(lead.lower(), ())}
    return bool(own & beside or led & {*name.split("_")})
