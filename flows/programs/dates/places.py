"""What the code around a literal says about it as a date: which bound it is, and whether a bare number may be one."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from agent.date_layouts import Layout, stamps_in
from agent.tools.tool import Schema, Tool
from agent.values import Json
from flows.programs.dates.reckonings import DAYS_IN, LOWER, UPPER
from flows.programs.naming import argument_at, label_in, name_at
from flows.programs.syntax import NOT_LITERAL, callee, literal, parents_in

CLOCK_CALLS = ("today", "now", "utcnow", "period_start", "period_end")
RECKONING_CALLS = ("date", "datetime", "time", "timedelta", "replace", "add_months", *CLOCK_CALLS)
TABLE = 4  # items
SIDES = {
    LOWER: re.compile(r"(?:^|_)(?:since|from|start|after|min|begin|gte?|ge)(?:_|$)"),
    UPPER: re.compile(r"(?:^|_)(?:until|to|end|before|max|lte?|le)(?:_|$)"),
}
OPERATOR = re.compile(r"(?:(?P<lower>>=?|\bg[et]|\bbetween)|<=?|\bl[et]|\band)\s*['\"]?$", re.IGNORECASE)


@dataclass(frozen=True)
class Place:
    name: str = ""
    side: str = ""
    others: bool = False  # the program takes a date from somewhere else as well
    selects: bool = False  # a bare number here picks data, and is no part of a sum or of a date that the code reckons
    needs_year: bool = False  # a month, a weekday or a number without one is no date here
    described: tuple[str, ...] = ()  # the values that the tool's description prescribes for the argument that it is
    fields: frozenset[str] = frozenset()  # of a date, which the program gives one by one, as in month=5

    def after(self, text: str) -> "Place":
        """The place inside a literal, after some of its text."""
        if not text:
            return self
        name, operator = label_in(text), OPERATOR.search(text)
        side = (LOWER if operator["lower"] else UPPER) if operator else _side_named(name)
        return replace(
            self, name=name, side=side, selects=self.selects and not DAYS_IN.keys().isdisjoint(name.split("_"))
        )


class Places:
    def __init__(self, tree: ast.AST, tools: Mapping[str, Tool]) -> None:
        self.parents, self.tools = parents_in(tree), tools
        self._reads_clock = reads_clock(tree)
        values = ((node, literal(node)) for node in ast.walk(tree))
        texts = ((node, str(value)) for node, value in values if value is not NOT_LITERAL)
        self._dated = [
            node for node, text in texts for stamp in stamps_in(text) if _has_year_and_more(stamp.layouts[0])
        ]
        numbers = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and str(node.value).isdigit())
        names = {word for node in numbers for word in name_at(node, self.parents, tools).split("_")}
        self._fields = frozenset(names & {"day", "week", "month", "quarter"})

    def of(self, node: ast.AST) -> Place:
        parent, name = self.parents[node], name_at(node, self.parents, self.tools)
        argument = argument_at(node, self.parents, self.tools)
        holder = self.parents[parent] if isinstance(parent, ast.List) else parent
        is_given = isinstance(holder, ast.keyword) and callee(self.parents[holder]) not in RECKONING_CALLS
        is_given |= (isinstance(holder, ast.Dict) and node in holder.values) or callee(holder) in self.tools
        selects = is_given or (isinstance(holder, ast.Compare | ast.Assign) and not self._reads_clock)
        # Code that reckons by itself has tables of months and tests for weekdays, which mean no date.
        is_table = sum(map(_names_a_time, ast.iter_child_nodes(parent))) >= TABLE
        needs_year = is_table or (self._reads_clock and not argument and not is_given)
        others = self._reads_clock or len(self._dated) > (node in self._dated)
        described = tuple(map(str, prescribed(argument.schema))) if argument else ()
        return Place(
            name,
            _side_compared(node, parent) or _side_named(name),
            others,
            selects,
            needs_year,
            described,
            self._fields,
        )


def prescribed(schema: Schema) -> list[Json]:
    return [*schema.get("enum", ()), *(schema[key] for key in ("const", "default") if key in schema)]


def reads_clock(tree: ast.AST) -> bool:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return any(callee(call) in CLOCK_CALLS or ast.unparse(call.func) == "time.time" for call in calls)


def _names_a_time(node: ast.AST) -> bool:
    return isinstance(text := literal(node), str) and text.isalpha() and any(stamps_in(text))


def _has_year_and_more(layout: Layout) -> bool:
    return bool(layout.day) and layout.unit != "year"


def _side_named(name: str) -> str:
    sides = [side for side, pattern in SIDES.items() if pattern.search(name)]
    return sides[0] if len(sides) == 1 else ""


def _side_compared(node: ast.AST, parent: ast.AST) -> str:
    if not isinstance(parent, ast.Compare):
        return ""
    on_left = node is parent.left
    operator = parent.ops[0 if on_left else parent.comparators.index(node)]  # type: ignore[arg-type]
    if not isinstance(operator, ast.Gt | ast.GtE | ast.Lt | ast.LtE):
        return ""
    return LOWER if isinstance(operator, ast.Gt | ast.GtE) != on_left else UPPER
