"""Turn the programs of several examples into one function, without a model."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from agent.tools.tool import Tool
from agent.values import Json
from flows.programs.choices import choice_for
from flows.programs.compare import Site, normalised, sites_in
from flows.programs.conversions import CASES, DATES, Conversion, Words
from flows.programs.dates.places import Places
from flows.programs.dates.reckonings import UNIT
from flows.programs.function import Draft, build_function, words_before
from flows.programs.literal_sources import Ties
from flows.programs.naming import noun_in, role_at
from flows.programs.slots import Slot
from flows.programs.syntax import callee, expression, unused_name

FIRST_PERSON = re.compile(r"\b(?:i|me|my|mine|myself)\b", re.IGNORECASE)
MAX_READINGS = 48


class Untied(Exception):
    """A literal differs between the examples, and no words of their tasks explain it."""


@dataclass(frozen=True)
class Solved:
    """An example and the successful path of its solution."""

    words: Words
    program: str
    result: Json = None


@dataclass
class _Rewrite:
    ties: Ties
    places: Places
    author: Mapping[str, str]
    replacements: dict[ast.AST, str] = field(default_factory=dict)
    branches: dict[ast.AST, tuple[str, dict[str, ast.expr]]] = field(default_factory=dict)
    hints: dict[str, list[str]] = field(default_factory=dict)  # placeholder → names that the code suggests
    roles: dict[str, str] = field(default_factory=dict)


def generalize(examples: Sequence[Solved], author: Mapping[str, str], tools: Mapping[str, Tool]) -> list[Draft]:
    """Every reading that fits the examples, the likeliest first. Raises ShapesDiffer or Untied.

    `author` is what current_user() gives for whoever taught the examples.
    """
    drafts: dict[str, Draft] = {}
    paths, failures = [list[int]()], []
    for path in paths:
        if len(paths) > MAX_READINGS:
            raise Untied(f"The examples fit over {MAX_READINGS} programs. Use more varied values.")
        ties = Ties([example.words for example in examples], path)
        try:
            draft = _reading(examples, ties, author, tools)
            drafts.setdefault(draft.code, draft)
        except Untied as error:
            failures.append(error)
        for skipped, options in enumerate(list(ties.forks.values())[len(path) :]):
            paths += [[*path, *[0] * skipped, option] for option in range(1, options)]
    if not drafts:
        raise failures[0]
    return [
        draft
        for code, draft in drafts.items()
        if all(
            _conventions(code) <= _conventions(other.code) for other in drafts.values() if other.fixed == draft.fixed
        )
    ]


def _conventions(code: str) -> int:
    """One program writes its dates in one layout and starts its weeks on one day, if it can be read so."""
    layouts = set(re.findall(r"strftime\(.(%.*?).\)", code))
    weeks = {"first_weekday" in given for given in re.findall(r"period_\w+\(.week.([^)]*)", code)}
    return (len(layouts) or 1) + (len(weeks) or 1)


def _reading(examples: Sequence[Solved], ties: Ties, author: Mapping[str, str], tools: Mapping[str, Tool]) -> Draft:
    trees = [normalised(example.program) for example in examples]
    rewrite, found = _Rewrite(ties, Places(trees[0], tools), author), sites_in(trees)
    # A list that has one item in every example is one value, whatever commas the next one holds.
    sites = [item for site in found for item in (site.items if len(site.items) == 1 else [site])]
    # Values with words of their own come first, and short ones before the longer texts that may be built from them.
    sites.sort(key=lambda site: (not site.varies, len(site.values[0]) if isinstance(site.values[0], str) else 0))
    for code_for in (_own_words, _code_for):
        sites = [left for site in sites for left in _tie(site, rewrite, code_for)]
    for untied in (site for site in sites if site.varies):  # choices last, among the words left over
        _choose(untied, rewrite)
    watched, hints = _watched(found, rewrite), _told_apart(rewrite.hints, rewrite.roles)
    body = _Replacer(rewrite).visit(trees[0])
    draft = build_function(body, ties, hints, [example.result for example in examples], watched)
    return replace(draft, fixed=tuple(guess.pieces[0] for guess in ties.guesses if not guess.code))


def _tie(site: Site, rewrite: _Rewrite, code_for: Callable[[Site, _Rewrite], str | None]) -> list[Site]:
    """Find code for a site. Returns the sites that have none yet."""
    if not site.variants and (code := code_for(site, rewrite)):
        _use(site, f"set({code})" if isinstance(site.node, ast.Set) else code, rewrite)
        return []
    return [left for item in site.items for left in _tie(item, rewrite, code_for)] if site.items else [site]


def _own_words(site: Site, rewrite: _Rewrite) -> str | None:
    if not site.varies or any(isinstance(value, date) for value in site.values):
        return None
    preferred = _case_of_the_other_side(site, rewrite.places.parents)
    return rewrite.ties.own_words(site.values, rewrite.places.of(site.node), preferred)


def _code_for(site: Site, rewrite: _Rewrite) -> str | None:
    ties, first, place = rewrite.ties, site.values[0], rewrite.places.of(site.node)
    if any(isinstance(value, date) for value in site.values):
        code = ties.tie([str(value) for value in site.values], place)
        if code and type(first) is date and code.endswith(".isoformat()"):
            return code.removesuffix(".isoformat()")
        return code and f"{DATES}.{type(first).__name__}.fromisoformat({code})"
    if code := ties.tie(site.values, place, _case_of_the_other_side(site, rewrite.places.parents)):
        return code
    if site.varies or not isinstance(first, str) or any(words.find(first) for words in ties.tasks):
        return None
    if all(FIRST_PERSON.search(words.task) for words in ties.tasks) and not _is_key(site, rewrite):
        for key, value in rewrite.author.items():
            if value and first.lower() == value.lower():
                return f"current_user()[{key!r}]" + ("" if first == value else ".lower()")
    return None


def _watched(sites: list[Site], rewrite: _Rewrite) -> dict[str, str]:
    """The code of each literal that may be tied otherwise in another reading, under a label that is the same in all."""
    watched: dict[str, str] = {}
    for site in (each for whole in sites for each in (whole, *whole.items)):
        label = unused_name(rewrite.places.of(site.node).name or "value", set(watched))
        watched[label] = "None" if site.variants else rewrite.replacements.get(site.node, repr(site.values[0]))
        if isinstance(site.values[0], date) and site.node not in rewrite.replacements:
            watched[label] = repr(site.values[0].isoformat())
    return watched


def _is_key(site: Site, rewrite: _Rewrite) -> bool:
    keys = getattr(rewrite.places.parents[site.node], "keys", ())
    return rewrite.places.of(site.node).name == "field" or site.node in keys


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
        raise Untied(
            f"The programs differ in {' and '.join(dict.fromkeys(shown))}, and nothing in the tasks explains that."
        )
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
    hint, ties = rewrite.places.of(site.node).name, rewrite.ties
    for name in re.findall(r"_slot_\d+_", code):
        slot, hints = ties.slots[int(name.split("_")[2])], rewrite.hints.setdefault(name, [])
        if (
            slot.kind == "number"
            and (unit := _unit_after(slot, ties.tasks[-1]))
            and re.search("timedelta|_months|period_", code)
        ):
            hints.append(unit)
        elif slot.kind == "duration" and "timedelta" in code:
            hints.append("minutes")
        elif name in ties.labels and name not in ties.names and slot.kind not in ("date", "time"):
            # A text is named for all that it holds, such as `query`, which says nothing of one value in it.
            hints += [ties.labels[name], noun_in(words_before(slot, ties.tasks[-1]))]
        hints.append(hint)
        rewrite.roles.setdefault(name, role_at(site.node, rewrite.places.parents))


def _unit_after(slot: Slot, words: Words) -> str:
    found = [UNIT.match(words.task, end + 1) for _, end in slot.spans[-1]]
    return next((f"{unit[1].lower()}s" for unit in found if unit), "")


def _told_apart(hints: dict[str, list[str]], roles: dict[str, str]) -> dict[str, list[str]]:
    """Two names of people become `sender_name` and `to_name`."""
    hints = {name: list(filter(None, own)) or [""] for name, own in hints.items()}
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
