"""Agents solve like tasks in unlike ways. Rewrite one example's program for the others, so that they can be compared.

This only proposes: the function that comes of it still has to reproduce what each example really gave.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from agent.date_layouts import stamps_at
from agent.values import Json
from flows.programs.compare import ShapesDiffer, normalised, sites_in
from flows.programs.conversions import VALUE, Conversion, Span, Words, conversions_to
from flows.programs.dates.stamps import counted_dates, given_dates
from flows.programs.function import Draft, parameters_of, read_function
from flows.programs.generalize import Solved
from flows.programs.syntax import expression

IMPLIED_COUNT = 1
FILLER = frozenset({"a", "an", "the", "please"})


@dataclass(frozen=True)
class Change:
    """Words of the model task, and those that stand in their place in another."""

    old: Span
    new: Span


def transplanted(model: Solved, examples: Sequence[Solved]) -> list[Solved]:
    """The examples, each with the model's program. Raises ShapesDiffer if their tasks differ in more than values."""
    return [
        example if example is model else replace(example, program=_rewritten(model, example)) for example in examples
    ]


def unwrapping_single(draft: Draft, results: Sequence[Json]) -> Draft:
    """Where "the top account" gave an account and "the top 2" a list, make the function do the same."""
    function = read_function(draft.code)
    counts = [parameter.name for parameter in parameters_of(function) if parameter.default == IMPLIED_COUNT]
    last = function.body[-1]
    if len(counts) != 1 or not isinstance(last, ast.Return) or last.value is None:
        return draft
    if [given[counts[0]] == IMPLIED_COUNT for given in draft.arguments] != [not isinstance(r, list) for r in results]:
        return draft
    ending = f"result = {ast.unparse(last.value)}\nreturn result[0] if {counts[0]} == 1 and result else result"
    function.body[-1:] = ast.parse(ending).body[ast.unparse(last.value) == "result" :]
    return replace(draft, code=draft.code[: draft.code.index("def ")] + ast.unparse(function) + "\n")


def _rewritten(model: Solved, example: Solved) -> str:
    old, new = model.words, example.words
    changes, tree = _changes(old.task, new.task), normalised(model.program)
    sites = [item for site in sites_in([tree]) for item in site.items or [site]]
    explained: list[Change] = []
    replacements = {}
    for site in sites:
        for value, covered in _counterparts(site.values[0], old, new, changes):
            # A small number may stand in the code for another reason too, and nothing tells which is which.
            if covered[0] in explained and not isinstance(value, str) and abs(site.values[0]) <= 10:
                raise ShapesDiffer
            replacements[site.node] = value
            explained += covered
            break
    if set(explained) != set(changes):
        raise ShapesDiffer

    class Replacer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return expression(repr(replacements[node])) if node in replacements else self.generic_visit(node)

    return ast.unparse(Replacer().visit(tree))


def _changes(old: str, new: str) -> list[Change]:
    def words(task: str) -> list[re.Match[str]]:
        return [word for word in re.finditer(r"\w+", task) if word[0].lower() not in FILLER]

    def span(found: list[re.Match[str]], first: int, last: int, task: str) -> Span:
        start = found[first].start() if first < len(found) else len(task)
        return start, found[last - 1].end() if last > first else start

    left, right = words(old), words(new)
    stems = [[re.sub(r"ies$", "y", word[0].lower()).removesuffix("s") for word in side] for side in (left, right)]
    operations = SequenceMatcher(None, stems[0], stems[1], autojunk=False).get_opcodes()
    return [Change(span(left, a, b, old), span(right, c, d, new)) for tag, a, b, c, d in operations if tag != "equal"]


def _counterparts(value: Json, old: Words, new: Words, changes: list[Change]) -> Iterator[tuple[Json, list[Change]]]:
    """What a literal becomes for the other task, with the changes that this accounts for."""
    if not isinstance(value, str | int | float):
        return
    stamps = stamps_at(value[:60]) if isinstance(value, str) else ()
    patterns = [each.pattern for stamp in stamps if stamp.text == value for each in stamp.layouts if each.day]
    dates = [
        each
        for form in patterns
        for each in (*given_dates(form, [0]), *counted_dates(form, old), *given_dates(form, [1, -1]))
    ]
    for conversion in [*dates, *conversions_to(value)]:
        if conversion.kind != "text" and conversion.code != VALUE and not isinstance(value, str):
            continue  # with one example, any number is some multiple of another
        for (start, end), _ in old.sources(conversion, value):
            covered = [change for change in changes if start <= change.old[0] and change.old[1] <= end]
            if covered:
                span = covered[0].new[0] - (covered[0].old[0] - start), covered[-1].new[1] + (end - covered[-1].old[1])
                yield from ((counterpart, covered) for counterpart in _read_at(new, conversion, span))


def _read_at(words: Words, conversion: Conversion, span: Span) -> list[Json]:
    if span[0] == span[1]:
        return [IMPLIED_COUNT] if (conversion.kind, conversion.code) == ("number", VALUE) else []
    if conversion.kind == "text":
        return [words.convert(conversion, words.task[slice(*span)])]
    return [words.convert(conversion, value) for at, value in words.read(conversion.kind) if at == span]
