"""Which rows may touch the same record, and so have to keep their order. The flow's code tells, before any row runs.

A call names its record by its ids. An id that the code works out, or finds in a reply, may be any record's.
"""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from django.contrib.auth.models import User

from agent.tools.registry import toolbox_for
from agent.tools.tool import Tool
from agent.values import Json, leaves
from flows.models import FlowVersion
from flows.programs.syntax import bound_names, callee, read_names

CONVERSIONS = ("str", "int")
RESPELLINGS = ("strip", "lower", "upper", "casefold")


@dataclass(frozen=True)
class Touch:
    """A record is named by values, and holds each record that has those and more. No values mean the whole service."""

    server: str
    writes: bool
    values: frozenset[str] = frozenset()
    parameters: frozenset[str] = frozenset()  # whose arguments a row adds to the values


Footprint = frozenset[Touch]


def footprint_for(user: User, version: FlowVersion) -> Footprint:
    """Nothing for a flow that only reads."""
    toolbox = toolbox_for(user, {known["server"] for known in version.tools.values()})
    names = read_names(ast.parse(version.library)) | read_names(tree := ast.parse(version.code))
    tools = {name: tool for name, tool in toolbox.tools.items() if name in names}
    missing = {Touch(known["server"], known["writes"]) for name, known in version.tools.items() if name not in tools}
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and callee(node) in tools]
    mentions = Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    hidden = {*(mentions - Counter(map(callee, calls))), *read_names(ast.parse(version.library))}
    touches = missing | {Touch(tool.server, tool.writes) for name, tool in tools.items() if name in hidden}
    code = _Code(version, tree)
    touches.update(touch for call in calls for touch in code.touches(tools[callee(call)], call))
    written = {touch.server for touch in touches if touch.writes}
    return frozenset(touch for touch in touches if touch.server in written)


def row_footprint(flow: Footprint, arguments: Mapping[str, Json]) -> Footprint:
    def filled(touch: Touch) -> Touch:
        given = (arguments.get(name) for name in touch.parameters)
        return Touch(touch.server, touch.writes, touch.values | {_plain(value) for value in given if value is not None})

    return frozenset(map(filled, flow))


def overlap(one: Footprint, other: Footprint) -> bool:
    return any(
        (a.writes or b.writes) and a.server == b.server and (a.values <= b.values or b.values <= a.values)
        for a in one
        for b in other
    )


def named_records(footprint: Footprint) -> Footprint:
    return frozenset(touch for touch in footprint if touch.values)


def always_overlaps(flow: Footprint) -> bool:
    """Whether any two rows do, whatever their arguments."""
    names = {name for touch in flow for name in touch.parameters}
    return overlap(*(row_footprint(flow, {name: f"\0{row} {name}" for name in names}) for row in (1, 2)))


class _Code:
    def __init__(self, version: FlowVersion, tree: ast.Module) -> None:
        bound = Counter(bound_names(tree))
        self._parameters = {each.name: each for each in version.signature if bound[each.name] == 1}
        self._variables = {
            node.targets[0].id: node.value
            for node in ast.walk(tree)
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name) and bound[node.targets[0].id] == 1
        }

    def touches(self, tool: Tool, call: ast.Call) -> Iterator[Touch]:
        names = [each.name for each in tool.parameters if not each.paging]
        given = dict(zip(names, call.args, strict=False)) | {each.arg or "": each.value for each in call.keywords}
        ids = [each for each in tool.parameters if each.identifies and each.name in given]
        # The parts of a path name one record together. Any other id may name a record by itself.
        records = [[given[each.name]] for each in ids if not each.in_path]
        records += filter(None, [[given[each.name] for each in ids if each.in_path]])
        if "" in given or any(isinstance(each, ast.Starred) for each in call.args):
            records = [[]]
        elif tool.writes and not ids:  # it may make a record, or find one by any of its values
            records = [[part] for value in given.values() for part in self._parts(value)]
        for record in records or [[]]:
            sources = [self._source(node) for node in record]
            values = (_plain(node.value) for node in sources if isinstance(node, ast.Constant))
            parameters = (node.id for node in sources if isinstance(node, ast.Name))
            yield Touch(tool.server, tool.writes, frozenset(values), frozenset(parameters))

    def _source(self, node: ast.expr, depth: int = 0) -> ast.Constant | ast.Name | None:
        """The literal or the parameter that an expression stands for."""
        match node:
            case ast.Constant():
                return node
            case ast.Name(name) if name in self._parameters:
                return None if self._parameters[name].type.startswith("list") else node
            case ast.Name(name) if name in self._variables and depth < 10:
                return self._source(self._variables[name], depth + 1)
            case ast.Call(ast.Name(name), [inner], []) if name in CONVERSIONS:
                return self._source(inner, depth)
            case ast.Call(ast.Attribute(inner, name), [], []) if name in RESPELLINGS:
                return self._source(inner, depth)
        return None

    def _parts(self, node: ast.expr, depth: int = 0) -> list[ast.expr]:
        """What a value is put together from, as far as that could name a record. A flag or an amount could not."""
        match self._source(node) or node:
            case ast.Constant(bool() | float() | None):
                return []
            case ast.Name(name) if name in self._parameters and self._parameters[name].type in ("bool", "float"):
                return []
            case ast.Name(name) if name in self._variables and depth < 10:
                return self._parts(self._variables[name], depth + 1)
            case ast.JoinedStr(pieces) if inner := [
                each.value for each in pieces if isinstance(each, ast.FormattedValue)
            ]:
                return [part for each in inner for part in self._parts(each, depth)]
        return [node]


def _plain(value: Json) -> str:
    """7, "7" and "007" may be one id, as may Ada and ada."""
    text = " ".join(str(leaf) for _, leaf in leaves(value)).strip().casefold()
    return text.removesuffix(".0").lstrip("#0") or "0"
