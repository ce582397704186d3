"""The parts of a flow that a run may or may not enter: branches, the bodies of loops, and writes."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from agent.sandbox.coverage import Insertion, noting, with_insertions
from agent.values import shorten
from flows.programs.syntax import ancestors, callee, parents_in

ENTERING = "_entering"  # the host's function, which hears of each part once
NOTE = f"""
_entered = set()
def _enter(part):
    if part not in _entered:
        _entered.add(part)
        {ENTERING}(part)
"""


@dataclass(frozen=True)
class Part:
    key: str  # its place in the code
    text: str  # completes "No example ..."
    node: ast.stmt | ast.expr  # the first thing that it does
    region: tuple[ast.AST, ...] = ()  # all that it holds


def parts_of(tree: ast.AST, writers: Collection[str]) -> list[Part]:
    parents, parts = parents_in(tree), {}
    for node in ast.walk(tree):
        # Python 3.11 misplaces what stands inside an f-string.
        if not any(isinstance(outer, ast.JoinedStr) for outer in ancestors(node, parents)):
            for kind, text, region in _regions(node, writers):
                if first := _first(region[0]):
                    key = f"{kind} {first.lineno}:{first.col_offset}-{first.end_col_offset}"
                    parts[key] = Part(key, text, first, tuple(region))
    return sorted(parts.values(), key=lambda part: (part.node.lineno, part.node.col_offset))


def outermost(parts: list[Part]) -> list[Part]:
    """Without the branches and loops that lie within another of them. Each write stays."""
    inside = {id(part): {node for top in part.region for node in ast.walk(top)} for part in parts}
    outer = [part for part in parts if not part.key.startswith("write")]
    return [
        part for part in parts if part not in outer or not any(inside[id(part)] < inside[id(other)] for other in outer)
    ]


def noting_parts(code: str, keys: Collection[str]) -> str:
    """Code that reports each of these parts as it enters it. It needs NOTE, and every line keeps its number."""
    tree, openings, closings = ast.parse(code), list[Insertion](), list[Insertion]()
    parts = [part for part in parts_of(tree, set(map(callee, ast.walk(tree))) - {""}) if part.key in keys]
    for part in sorted(parts, key=lambda part: isinstance(part.node, ast.expr)):
        node, note = part.node, f"_enter({part.key!r})"
        if isinstance(node, ast.stmt):
            openings += noting(node, note)
        else:
            openings.append((node.lineno, node.col_offset, f"({note} or ("))
            closings.append((node.end_lineno or 0, node.end_col_offset or 0, "))"))
    return with_insertions(code, closings + openings)


def _regions(node: ast.AST, writers: Collection[str]) -> Iterator[tuple[str, str, list[Any]]]:
    match node:
        case ast.If() | ast.IfExp():
            for kind, arm, verb in (("if", node.body, "holds"), ("else", node.orelse, "does not hold")):
                if arm:
                    yield kind, f"met the case that {_text(node.test)} {verb}", arm if isinstance(arm, list) else [arm]
        case ast.While():
            yield "while", f"met the case that {_text(node.test)} holds", node.body
        case ast.For():
            yield "for", f"had anything in {_text(node.iter)}", node.body
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
            tests = " and ".join(_text(test) for loop in node.generators for test in loop.ifs)
            text = f"had anything in {_text(node.generators[-1].iter)}{f' where {tests}' * bool(tests)}"
            yield "each", text, [node.value if isinstance(node, ast.DictComp) else node.elt]
        case ast.ExceptHandler():
            yield "except", f"met the error that line {node.lineno} handles", node.body
        case ast.Call() if callee(node) in writers:
            yield "write", f"made the write {callee(node)} on line {node.lineno}", [node]


def _first(node: ast.stmt | ast.expr) -> ast.stmt | ast.expr | None:
    while isinstance(node, ast.Try | ast.With):
        node = node.body[0]
    return node if isinstance(node, ast.expr) or noting(node, "") else None


def _text(node: ast.AST) -> str:
    return shorten(ast.unparse(node), 100)
