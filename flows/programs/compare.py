"""Lay the examples' programs over one another, and find the places where they differ."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agent.values import Json, digest
from flows.programs.syntax import NOT_LITERAL, bound_names, callee, literal, rename

OPPOSITE_FUNCTIONS = ({"max", "min"}, {"any", "all"})
DATE_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")
IGNORED_FIELDS = ("ctx", "kind", "type_comment")


class ShapesDiffer(Exception):
    """The programs differ in more than their literals."""


@dataclass(frozen=True, eq=False)
class Site:
    """A place in the first program, and what each example has there."""

    node: ast.expr
    values: tuple[Json, ...]
    variants: tuple[ast.expr, ...] = ()  # where they differ by an operator or a function, and not by a literal
    items: tuple["Site", ...] = ()  # of lists that have one length

    @property
    def varies(self) -> bool:
        return any(value != self.values[0] for value in self.values)


def normalised(program: str) -> ast.Module:
    """A program without the differences that mean nothing."""
    tree = ast.parse(program)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            if callee(node) in ("date", "datetime") and node.keywords:
                _spell_out_date(node)
            if callee(node) in ("sorted", "sort") and all(given.arg != "reverse" for given in node.keywords):
                node.keywords.append(ast.keyword("reverse", ast.Constant(False)))
        elif isinstance(node, ast.Slice) and node.lower and literal(node.lower) == 0:
            node.lower = None
    return tree


def shape_of(program: str) -> str:
    """Equal for programs that differ only in their values and in the names of their variables."""
    tree = normalised(program)
    rename(tree, {name: f"_{index}" for index, name in enumerate(dict.fromkeys(bound_names(tree)))})
    return digest(ast.dump(_WithoutValues().visit(tree)))


class _WithoutValues(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Call):
            node.keywords.sort(key=lambda given: given.arg or "")
        if isinstance(node, ast.Subscript) and isinstance(literal(node.slice), str):
            return ast.Attribute(self.visit(node.value), literal(node.slice), ast.Load())
        return self.generic_visit(node) if literal(node) is NOT_LITERAL else ast.Constant(None)


def _spell_out_date(call: ast.Call) -> None:
    """Leave a call on plain numbers, which reads as one literal."""
    named = {given.arg: given for given in call.keywords}
    while (name := DATE_FIELDS[min(len(call.args), len(DATE_FIELDS) - 1)]) in named:
        call.args.append(named.pop(name).value)
    call.keywords = list(named.values())
    if list(named) == ["tzinfo"] and literal(plain := ast.Call(call.func, call.args, [])) is not NOT_LITERAL:
        call.func, call.args = ast.Attribute(plain, "replace", ast.Load()), []


def sites_in(trees: Sequence[ast.Module]) -> list[Site]:
    """Every literal of the first tree, and every opposite. The other trees get the first one's variable names."""
    names = list(dict.fromkeys(bound_names(trees[0])))
    for tree in trees[1:]:
        if len(own := list(dict.fromkeys(bound_names(tree)))) == len(names) and set(own) != set(names):
            rename(tree, dict(zip(own, names, strict=True)))
    return list(_sites(trees))


def _sites(nodes: Sequence[Any]) -> Iterator[Site]:
    first = nodes[0]
    if isinstance(first, ast.expr) and all(isinstance(node, ast.expr) for node in nodes):
        values = tuple(map(literal, nodes))
        if all(value is not NOT_LITERAL for value in values):
            yield Site(first, values, items=_items(nodes, values))
            return
        if all(isinstance(node, ast.Name) for node in nodes) and {node.id for node in nodes} in OPPOSITE_FUNCTIONS:
            yield Site(first, tuple(node.id for node in nodes), tuple(nodes))
            return
    if any(type(node) is not type(first) for node in nodes):
        raise ShapesDiffer
    if isinstance(first, ast.AST):
        yield from _sites_within(nodes)
    elif isinstance(first, list):
        if any(len(node) != len(first) for node in nodes):
            raise ShapesDiffer
        for row in zip(*nodes, strict=True):
            yield from _sites(row)
    elif any(node != first for node in nodes):
        raise ShapesDiffer


def _sites_within(nodes: Sequence[Any]) -> Iterator[Site]:
    first = nodes[0]
    for field in first._fields:
        children = [getattr(node, field, None) for node in nodes]
        if field == "keywords":
            children = [sorted(keywords or [], key=lambda given: given.arg or "") for keywords in children]
        if field == "ops":
            operators = tuple(" ".join(type(operator).__name__ for operator in node.ops) for node in nodes)
            if len(set(operators)) > 1:
                yield Site(first, operators, tuple(nodes))
        elif field not in IGNORED_FIELDS:
            yield from _sites(children)


def _items(nodes: Sequence[Any], values: tuple[Json, ...]) -> tuple[Site, ...]:
    if not all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return ()
    return tuple(_sites([node.elts for node in nodes]))
