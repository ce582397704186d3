"""Follow each text parameter into the queries, paths, commands and documents that a flow builds for its tools."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from string import Formatter
from typing import Any

from agent.sandbox.prelude.helpers import escaped
from agent.tools.tool import Tool
from agent.values import Json, leaves
from flows.programs.conversions import ISO_DATE
from flows.programs.function import Draft, parameters_of, source_of
from flows.programs.naming import argument_at, name_at
from flows.programs.quoting.languages import HOLE, Landing, holds, landing_between
from flows.programs.syntax import ancestors, bound_names, callee, constants, feeding, parents_in, read_names

NO_TEXT = ("int", "float", "len", "bool", "round", "fromisoformat", "strptime", "dumps")
Taint = set[tuple[str, bool]]  # parameters, each with whether the code has escaped it
Template = list[str | ast.expr]


@dataclass(frozen=True)
class Hole:
    """Where a parameter lands in a longer text."""

    node: ast.expr
    parameter: str
    landing: Landing
    is_escaped: bool
    taught: tuple[str, ...]

    @property
    def refused(self) -> list[str]:
        """What an example held has been seen to do no harm."""
        marks = [*self.landing.refused, *(() if self.is_escaped else self.landing.ending)]
        return [mark for mark in marks if not any(holds(value, mark) for value in self.taught)]


def holes_in(tree: ast.Module, arguments: Sequence[Mapping[str, Json]], tools: Mapping[str, Tool]) -> list[Hole]:
    """Of the last function in the tree. Those before it are the flows that it calls."""
    function = [node for node in tree.body if isinstance(node, ast.FunctionDef)][-1]
    texts = [each.name for each in parameters_of(function) if "str" in each.type and not each.choices]
    taught = {name: tuple(str(value) for given in arguments for _, value in leaves(given.get(name))) for name in texts}
    free = [name for name in texts if not all(map(ISO_DATE.fullmatch, taught[name]))]  # a date is checked as one
    follower = _Follower(tree, free, tools)
    return [
        Hole(node, name, landing, is_escaped, taught[name])
        for template in (ast.walk(tree) if free else ())
        if follower.reaches_a_tool(template)
        for node, landing in follower.landings(template)
        for name, is_escaped in sorted(follower.taint(node) if landing else ())
        if landing
    ]


def with_escapes(draft: Draft, tools: Mapping[str, Tool]) -> Draft:
    """The function with each value escaped whose language has a known rule, as far as the examples allow."""
    tree = ast.parse(draft.code)
    holes = [hole for hole in holes_in(tree, draft.arguments, tools) if hole.landing.language]
    settled = {
        hole.node
        for hole in holes
        if hole.is_escaped
        or any(escaped(value, hole.landing.language) != value for value in hole.taught)
        or any(set(str(part.value)) & set(hole.landing.ending) for part in constants(hole.node))
    }
    languages: dict[ast.AST, str] = {hole.node: hole.landing.language for hole in holes if hole.node not in settled}

    class Escaper(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            self.generic_visit(node)
            if isinstance(node, ast.expr) and node in languages:
                return ast.Call(ast.Name("escaped", ast.Load()), [node, ast.Constant(languages[node])], [])
            return node

    with suppress(ValueError):  # an f-string that this Python cannot write; its value is then guarded by refusal
        return replace(draft, code=source_of(Escaper().visit(tree))) if languages else draft
    return draft


class _Follower:
    def __init__(self, tree: ast.Module, parameters: list[str], tools: Mapping[str, Tool]) -> None:
        self.tools, self.parents = tools, parents_in(tree)
        self.held: dict[str, Taint] = defaultdict(set, {name: {(name, False)} for name in parameters})
        functions = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        self.sinks = {node for node in ast.walk(tree) if callee(node) in {*tools, *functions}}
        self.sent = feeding(tree, set().union(*map(read_names, self.sinks)))
        used = [tools[callee(node)] for node in self.sinks if callee(node) in tools]
        said = [tool.description for tool in used] + [str(node.value) for node in constants(tree)]
        self.context = " ".join([*said, *(str(each.schema) for tool in used for each in tool.parameters)])
        moves = [move for node in ast.walk(tree) for move in _moves(node, functions)] if parameters else []
        for _ in range(len(moves)):
            sizes = sum(map(len, self.held.values()))
            for name, value in moves:
                taint = self.taint(value)
                if name in parameters and taint == {(name, True)}:
                    self.held[name] = taint  # as in `name = name.replace("'", "''")`
                self.held[name] |= taint
            if sizes == sum(map(len, self.held.values())):
                break

    def taint(self, node: ast.AST) -> Taint:
        if isinstance(node, ast.Name):
            return set(self.held[node.id])
        if callee(node) in (*NO_TEXT, *self.tools) or isinstance(node, ast.Compare):
            return set()
        if _template(node):  # what stands between quotes of its own is dealt with there
            inner = [hole for hole, landing in self.landings(node) if not (landing and landing.quoted)]
        elif isinstance(node, ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.Subscript):
            inner = [node.value if isinstance(node, ast.Subscript) else node.elt]
        else:
            inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return {(name, done or _escapes(node)) for child in inner for name, done in self.taint(child)}

    def reaches_a_tool(self, node: ast.AST) -> bool:
        is_part = (
            isinstance(node, ast.BinOp) and isinstance(self.parents[node], ast.BinOp) and _template(self.parents[node])
        )
        if is_part or not _template(node):
            return False
        around = list(ancestors(node, self.parents))
        statement = next(each for each in around if isinstance(each, ast.stmt))
        scope = next(each for each in around if isinstance(each, ast.FunctionDef))
        changed = (
            read_names(statement) if isinstance(statement, ast.Expr) else set(bound_names(statement, nested=False))
        )
        returned = isinstance(statement, ast.Return) and isinstance(self.parents[scope], ast.FunctionDef)
        return bool(self.sinks.intersection(around) or changed & self.sent or (returned and scope.name in self.sent))

    def landings(self, node: ast.AST) -> Iterator[tuple[ast.expr, Landing | None]]:
        template = _template(node)
        texts = [part if isinstance(part, str) else HOLE for part in template]
        argument = argument_at(node, self.parents, self.tools)
        name = name_at(node, self.parents, self.tools) or (argument.name if argument else "")
        for index, part in enumerate(template):
            if not isinstance(part, str):
                yield part, landing_between("".join(texts[:index]), "".join(texts[index + 1 :]), name, self.context)


def _moves(node: ast.AST, functions: Mapping[str, ast.FunctionDef]) -> list[tuple[str, ast.expr]]:
    """The names that a piece of code gives a value to."""
    match node:
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            return [
                (name, value) for target, value in zip(targets, values, strict=False) for name in bound_names(target)
            ]
        case ast.Assign(targets=[target, *_], value=value) | ast.For(target=target, iter=value):
            return [(name, value) for name in bound_names(target) or read_names(target)]
        case ast.comprehension(target=target, iter=value):
            return [(name, value) for name in bound_names(target)]
        case ast.AugAssign() | ast.AnnAssign() | ast.NamedExpr() if node.value:
            return [(name, node.value) for name in bound_names(node.target)]
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="append" | "extend" | "add"), args=[value]):
            return [(name, value)]
        case ast.Call() if callee(node) in functions:
            declared = [given.arg for given in functions[callee(node)].args.args]
            return [*zip(declared, node.args, strict=False), *((str(each.arg), each.value) for each in node.keywords)]
    return []


def _template(node: ast.AST) -> Template:
    """The fixed texts and the values of code that puts a text together, in any of Python's ways."""
    parts: Template = []
    match node:
        case ast.JoinedStr():
            parts = [_part(each.value if isinstance(each, ast.FormattedValue) else each) for each in node.values]
        case ast.BinOp(op=ast.Add()):
            parts = [part for side in (node.left, node.right) for part in _summands(side)]
        case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod()):
            values = iter(node.right.elts if isinstance(node.right, ast.Tuple) else [node.right])
            pieces = re.split(r"(%[-+0-9.]*[sdrf])", text.replace("%%", "％"))
            parts = [next(values, piece) if index % 2 else piece for index, piece in enumerate(pieces)]
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format")):
            given = {str(index): value for index, value in enumerate(node.args)}
            given |= {str(each.arg): each.value for each in node.keywords}
            with suppress(ValueError):
                for fixed, key, _, _ in Formatter().parse(text):
                    unnamed = str(sum(not isinstance(part, str) for part in parts))
                    parts += [fixed] if key is None else [fixed, given.get(key or unnamed, "")]
    return parts if any(isinstance(part, str) for part in parts) else []


def _summands(node: ast.expr) -> Template:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return [*_summands(node.left), *_summands(node.right)]
    return [_part(node)]


def _part(node: ast.expr) -> str | ast.expr:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else node


def _escapes(node: ast.AST) -> bool:
    replaced = node.args[0] if isinstance(node, ast.Call) and callee(node) == "replace" and node.args else None
    return callee(node) == "escaped" or getattr(replaced, "value", None) in ("'", '"')
