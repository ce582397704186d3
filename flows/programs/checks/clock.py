"""Whether a flow's dates come from the clock, and move with it as its tasks say."""

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta

from agent.date_layouts import instant_of, stamps_in
from agent.sandbox.prelude.helpers import add_months, format_date, period_end, period_start
from agent.tools.tool import Tool
from agent.values import Json, Path, leaves
from flows.language.parameters import Parameter
from flows.programs.checks.literals import Witness
from flows.programs.compare import normalised, sites_in
from flows.programs.conversions import Words
from flows.programs.dates.places import Places, reads_clock
from flows.programs.dates.reckonings import Reckoning, edges_of, named_by, named_periods
from flows.programs.literal_sources import Ties
from flows.programs.slots import Slot
from flows.programs.syntax import MUTATORS, bound_names, callee, free_names, read_names

NO_VALUES = (ast.Lambda, ast.Starred, ast.Slice, ast.FormattedValue)
KEEP = "try:\n    _values.append({})\nexcept Exception as _error:\n    _values.append({{'error': str(_error)}})"


def frozen_dates(
    function: ast.FunctionDef,
    parameters: Sequence[Parameter],
    seen: Sequence[Witness],
    tools: Mapping[str, Tool],
    fixed: Collection[str],
) -> list[str]:
    """Literals that comparing the programs would have taken from the clock or from a parameter."""
    tree = normalised(ast.unparse(ast.Module([node for node in function.body if not _is_docstring(node)], [])))
    places, problems = Places(tree, tools), []
    for site in (each for whole in sites_in([tree]) for each in whole.items or [whole]):
        value = str(site.values[0]) if isinstance(site.values[0], date) else site.values[0]
        if not any(stamps_in(str(value))):
            continue
        for witness in seen:
            ties = Ties([witness.words], slots=_slots(parameters, witness))
            if not ties.tie([value], places.of(site.node)):
                continue
            # Whoever wrote the code by hand may mean a date that no words of the task speak of.
            guessed = [guess.pieces[0] for guess in ties.guesses]
            if not guessed or (witness.program and not set(guessed) <= set(fixed)):
                problems.append(f"{value} is frozen in the code. Compute it from datetime.date.today() or a parameter.")
    return list(dict.fromkeys(problems))


def other_days(words: Words) -> dict[date, str]:
    """The days on which reckoning goes wrong, each with what is special about it.

    They lie over a year ahead, where nothing that moves with the clock still equals what was taught.
    """
    today = add_months(words.today, 12)
    ordinary = add_months(today, 9).replace(day=15)
    days = {ordinary + timedelta(count): "each weekday" for count in range(7)}
    for month in (add_months(today, count) for count in range(1, 13)):
        if month.month in (2, 3, 7):
            days[period_end("month", 0, month)] = days[period_start("month", 0, month)] = "a month's first and last day"
    days[period_end("year", 0, today)] = days[period_start("year", 1, today)] = "both sides of a new year"
    offsets = {day: words.moment.on(day).local.utcoffset() for day in (today + timedelta(n) for n in range(367))}
    for day, offset in offsets.items():
        if offsets.get(day - timedelta(1), offset) != offset:
            days |= {day + timedelta(count): "both sides of a clock change" for count in (-1, 0, 1)}
    return days


def clock_slice(code: str, callables: Collection[str]) -> str:
    """A function with the same parameters that gives each value which the flow works out from the clock alone.

    It shows them whether or not a recording leads the flow to where they are used. Empty if there are none.
    """
    tree = ast.parse(code)
    function = next(node for node in tree.body if isinstance(node, ast.FunctionDef))
    if not reads_clock(function):
        return ""
    impure, timed, body = set(callables), set[str](), ast.parse("_values = []").body
    for statement in function.body:
        if not (read_names(statement) & impure or any(isinstance(n, ast.Return) for n in _own_nodes(statement))):
            changed = set(bound_names(statement, nested=False)) | _changed_in_place(statement)
            timed |= changed if reads_clock(statement) or read_names(statement) & timed else set()
            impure -= changed
            body.append(statement)
            continue
        impure |= set(bound_names(statement)) | _changed_in_place(statement)
        for value in _pure_values(statement, impure):
            if reads_clock(value) or free_names(value) & timed:
                body += ast.parse(KEEP.format(ast.unparse(value))).body
    function.body, function.returns = [*body, *ast.parse("return _values").body], None
    return ast.unparse(tree)


def stuck_periods(words: Words, values: Mapping[date, list[Json]]) -> list[str]:
    """`values` has what the clock slice gives on the day of the task, and on others.

    A value that is the edge of the task's period on that day has to be so on every day. One of several equal
    values is enough, since the others may mean today.
    """
    groups: dict[str, list[Path]] = {}
    for path, value in leaves(values[words.today]):
        groups.setdefault(str(value), []).append(path)
    periods = named_periods(words)
    starts, edges = [Reckoning(0, *each) for each in periods], [edge for each in periods for edge in edges_of(*each)]
    rolling = [way for tier in named_by(words, "day")[:3] for way in tier if not way.unit and (way.days or way.offset)]
    shown = [
        (start, path) for start in starts for text in groups if _shows(text, start, words) for path in groups[text]
    ]
    is_over = all(offset for _, offset in periods)  # or yet to come, so that today is no bound of it
    is_kept = any(_first_miss(start, path, words, values) is None for start, path in shown)
    for text, paths in groups.items():
        if is_kept and not is_over and _shows(text, Reckoning(0), words, days_only=True):
            continue
        wanted = [way for way in (edges if shown and is_over else starts) if _shows(text, way, words)]
        allowed = [*wanted, *(way for way in [*edges, *rolling] if _shows(text, way, words, days_only=True))]
        misses = [_first_miss(way, path, words, values) for way in allowed for path in paths]
        if wanted and all(misses) and (day := misses[0]):
            got, right = dict(leaves(values[day])).get(paths[0]), wanted[0].on(words.on(day))
            return [f'For "{words.task}" on {day:%A} {day}, the code takes {got} where the period has {right}.']
    return []


def _first_miss(way: Reckoning, path: Path, words: Words, values: Mapping[date, list[Json]]) -> date | None:
    forms = _shows(str(dict(leaves(values[words.today]))[path]), way, words)
    for day, own in values.items():
        forms = forms & _shows(str(dict(leaves(own)).get(path)), way, words.on(day))
        if not forms:
            return day
    return None


def _shows(text: str, way: Reckoning, words: Words, days_only: bool = False) -> set[str]:
    """The layouts in which a value holds the day that a reckoning gives."""
    day, found = way.on(words), set()
    for stamp, layout in ((each, layout) for each in stamps_in(text) for layout in each.layouts):
        if layout.pattern == "%s":
            instant = instant_of(stamp.text)
            fits = day in (instant.date(), instant.astimezone(words.moment.local.tzinfo).date())
        else:
            is_date = layout.day or (stamp.text == text and layout.unit == way.unit)
            is_fine_enough = layout.unit == "day" or not (days_only or way.days)
            fits = bool(is_date and is_fine_enough) and format_date(day, layout.pattern) == stamp.text
        if fits:
            found.add(layout.pattern.replace("%-", "%").replace("%b", "%B"))
    return found


def _slots(parameters: Sequence[Parameter], witness: Witness) -> list[Slot]:
    dates = {value for _, value in witness.words.read("date")}
    return [
        Slot("date" if isinstance(value, str) and value in dates else "", (value,), (witness.spans(parameter.name),))
        for parameter in parameters
        for value in [witness.example.arguments.get(parameter.name)]
    ]


def _pure_values(node: ast.AST, impure: set[str]) -> Iterator[ast.expr]:
    """The largest expressions in which no tool's reply has a part."""
    if isinstance(node, ast.expr) and not (
        isinstance(node, NO_VALUES) or read_names(node) & impure or bound_names(node)
    ):
        yield node
    else:
        yield from (value for child in ast.iter_child_nodes(node) for value in _pure_values(child, impure))


def _changed_in_place(statement: ast.stmt) -> set[str]:
    stored = (node for node in ast.walk(statement) if isinstance(getattr(node, "ctx", None), ast.Store))
    called = (node.func for node in ast.walk(statement) if isinstance(node, ast.Call) and callee(node) in MUTATORS)
    return set().union(*map(read_names, [*stored, *called]))


def _own_nodes(statement: ast.stmt) -> Iterator[ast.AST]:
    return iter(()) if isinstance(statement, ast.FunctionDef) else ast.walk(statement)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
