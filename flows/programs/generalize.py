"""Turn the programs of several examples into one function, without a model."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from agent.values import Json
from flows.programs.choices import choice_for
from flows.programs.compare import Site, normalised, sites_in
from flows.programs.conversions import CASES, DATES, Conversion, Words
from flows.programs.function import Draft, build_function
from flows.programs.naming import name_at, role_at
from flows.programs.relative_dates import ISO_DATE, current_period
from flows.programs.syntax import callee, expression, parents_in
from flows.programs.ties import Ties

FIRST_PERSON = re.compile(r"\b(?:i|me|my|mine|myself)\b", re.IGNORECASE)


class Untied(Exception):
    """A literal differs between the examples, and no words of their tasks explain it."""


@dataclass(frozen=True)
class Solved:
    """An example and the successful path of its solution."""

    task: str
    today: date
    program: str
    result: Json = None


@dataclass
class _Rewrite:
    ties: Ties
    parents: dict[ast.AST, ast.AST]
    author: Mapping[str, str]
    replacements: dict[ast.AST, str] = field(default_factory=dict)
    branches: dict[ast.AST, tuple[str, dict[str, ast.expr]]] = field(default_factory=dict)
    hints: dict[str, list[str]] = field(default_factory=dict)  # placeholder → names that the code suggests
    roles: dict[str, str] = field(default_factory=dict)


def generalize(examples: Sequence[Solved], author: Mapping[str, str]) -> Draft:
    """Raises ShapesDiffer or Untied. `author` is what current_user() gives for whoever taught the examples."""
    trees = [normalised(example.program) for example in examples]
    rewrite = _Rewrite(Ties([Words(each.task, each.today) for each in examples]), parents_in(trees[0]), author)
    # Short values first, so that longer texts can be built from them. Choices last, among the words left over.
    sites = sorted(sites_in(trees), key=lambda site: len(site.values[0]) if isinstance(site.values[0], str) else 0)
    for untied in [left for site in sites for left in _tie(site, rewrite)]:
        _choose(untied, rewrite)
    body = _Replacer(rewrite).visit(trees[0])
    hints = _told_apart(rewrite.hints, rewrite.roles)
    return build_function(body, rewrite.ties.slots, hints, [example.result for example in examples])


def _tie(site: Site, rewrite: _Rewrite) -> list[Site]:
    """Find code for a site. Returns the sites that vary and have none yet."""
    code = None if site.variants else _code_for(site, rewrite)
    if code:
        _use(site, code, rewrite)
        return []
    if site.items:
        return [left for item in site.items for left in _tie(item, rewrite)]
    return [site] if site.varies else []


def _code_for(site: Site, rewrite: _Rewrite) -> str | None:
    ties, first = rewrite.ties, site.values[0]
    if any(isinstance(value, date) for value in site.values):
        code = ties.tie([str(value) for value in site.values])
        return code and f"{DATES}.{type(first).__name__}.fromisoformat({code})"
    if site.varies or (isinstance(first, str) and ISO_DATE.search(first)):
        code = ties.tie(site.values, _case_of_the_other_side(site, rewrite.parents))
        return code and (f"set({code})" if isinstance(site.node, ast.Set) else code)
    if any(words.find(str(first)) for words in ties.tasks):
        return None
    if all(FIRST_PERSON.search(words.task) for words in ties.tasks):
        for key, value in rewrite.author.items():
            if value and isinstance(first, str) and first.lower() == value.lower() and not _is_key(site, rewrite):
                return f"current_user()[{key!r}]" + ("" if first == value else ".lower()")
    return current_period(first, ties.tasks[0])


def _is_key(site: Site, rewrite: _Rewrite) -> bool:
    return name_at(site.node, rewrite.parents) == "field" or site.node in getattr(
        rewrite.parents[site.node], "keys", ()
    )


def _case_of_the_other_side(site: Site, parents: dict[ast.AST, ast.AST]) -> list[Conversion]:
    """Text that is compared with `x.lower()` has to be in lower case, even if every example typed it so."""
    parent = parents[site.node]
    called = {callee(node) for node in ast.walk(parent)} if isinstance(parent, ast.Compare | ast.Call) else set()
    wanted = ".lower()" if called & {"lower", "casefold"} else ".upper()" if "upper" in called else None
    return [case for case in CASES if wanted and case.code.endswith(wanted)]


def _choose(site: Site, rewrite: _Rewrite) -> None:
    slot = choice_for(site.values, rewrite.ties)
    if slot is None:
        shown = [ast.unparse(node) for node in site.variants] or [repr(value) for value in site.values]
        raise Untied(f"The programs differ in {' and '.join(dict.fromkeys(shown))}, and no words of the tasks say why.")
    name = rewrite.ties.placeholder(slot)
    if site.variants:
        rewrite.branches[site.node] = name, dict(zip(slot.arguments, site.variants, strict=True))
        rewrite.hints.setdefault(name, []).append("comparison" if isinstance(site.node, ast.Compare) else "order")
        return
    table = dict(zip(slot.arguments, site.values, strict=True))
    chosen = [word for word, value in table.items() if value is True]
    is_flag = len(chosen) == 1 and all(isinstance(value, bool) for value in table.values())
    _use(site, f"{name} == {chosen[0]!r}" if is_flag else f"{table!r}[{name}]", rewrite)


def _use(site: Site, code: str, rewrite: _Rewrite) -> None:
    rewrite.replacements[site.node] = code
    hint = name_at(site.node, rewrite.parents)
    for name, factor in re.findall(r"(?:days=)(_slot_\d+_)( \* 7)?", code):
        rewrite.hints.setdefault(name, []).append("weeks" if factor else "days")
    for name in re.findall(r"_slot_\d+_", code):
        rewrite.hints.setdefault(name, []).append(hint)
        rewrite.roles.setdefault(name, role_at(site.node, rewrite.parents))


def _told_apart(hints: dict[str, list[str]], roles: dict[str, str]) -> dict[str, list[str]]:
    """Two names of people become `sender_name` and `to_name`."""
    counts = Counter(own[0] for own in hints.values())
    return {
        name: [f"{roles[name]}_{own[0]}", *own] if counts[own[0]] > 1 and own[0] and roles.get(name) else own
        for name, own in hints.items()
    }


class _Replacer(ast.NodeTransformer):
    def __init__(self, rewrite: _Rewrite) -> None:
        self.rewrite = rewrite

    def visit(self, node: ast.AST) -> Any:
        if node in self.rewrite.replacements:
            return expression(self.rewrite.replacements[node])
        self.generic_visit(node)
        if node in self.rewrite.branches:
            return self._branch(node, *self.rewrite.branches[node])
        if isinstance(node, ast.JoinedStr):
            node.values = [part for value in node.values for part in _as_fstring_parts(value)]
        elif isinstance(node, ast.Call) and callee(node) in ("sorted", "sort"):
            node.keywords = [given for given in node.keywords if ast.unparse(given) != "reverse=False"]
        return node

    def _branch(self, node: ast.AST, name: str, variants: dict[str, ast.expr]) -> ast.expr:
        def variant(other: ast.expr) -> ast.expr:
            if isinstance(node, ast.Compare) and isinstance(other, ast.Compare):
                return ast.Compare(copy.deepcopy(node.left), other.ops, copy.deepcopy(node.comparators))
            return other

        *earlier, (_, last) = variants.items()
        chosen = variant(last)
        for word, other in reversed(earlier):
            chosen = ast.IfExp(expression(f"{name} == {word!r}"), variant(other), chosen)
        return chosen


def _as_fstring_parts(value: ast.expr) -> list[ast.expr]:
    if isinstance(value, ast.JoinedStr):
        return value.values
    return [value] if isinstance(value, ast.Constant | ast.FormattedValue) else [ast.FormattedValue(value, -1, None)]
