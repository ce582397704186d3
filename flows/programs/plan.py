"""A flow's plan in words, derived from its code."""

import ast
from collections.abc import Iterator, Mapping

from agent.values import shorten
from flows.programs.syntax import callee

VERBS = {
    "sorted": "Sort",
    "sort": "Sort",
    "max": "Take the largest of",
    "min": "Take the smallest of",
    "sum": "Add up",
    "len": "Count",
    "next": "Take the first of",
    "set": "Take the distinct values of",
    "Counter": "Tally",
}


def plan_of(function: ast.FunctionDef, verbs: Mapping[str, str]) -> list[str]:
    """One line a step, indented under its loop or condition. `verbs` says what calling a tool or flow does."""
    return list(steps_of(function.body, verbs))


def steps_of(body: list[ast.stmt], verbs: Mapping[str, str], indent: str = "") -> Iterator[str]:
    for node in body:
        for line, nested in _describe(node, verbs):
            yield indent + shorten(line, 200)
            yield from steps_of(nested, verbs, indent + "  ")


def _describe(node: ast.stmt, verbs: Mapping[str, str]) -> list[tuple[str, list[ast.stmt]]]:
    match node:
        case ast.For():
            return [(f"For each {_text(node.target)} in {_text(node.iter)}:", node.body)]
        case ast.While():
            return [(f"While {_text(node.test)}:", node.body)]
        case ast.If():
            return [(f"If {_text(node.test)}:", node.body), *([("Otherwise:", node.orelse)] if node.orelse else [])]
        case ast.Try():
            return [("Try:", node.body), *(("If that fails:", handler.body) for handler in node.handlers)]
        case ast.FunctionDef():
            return [(f"To {node.name.replace('_', ' ')}:", node.body)]
        case ast.Return(value=ast.expr() as value):
            actions = _actions(value, verbs)
            return [*((action, []) for action in actions), ("Return that" if actions else f"Return {_text(value)}", [])]
        case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target) if node.value:
            *earlier, last = _actions(node.value, verbs) or [f"Take {_text(node.value)}"]
            return [(line, []) for line in [*earlier, f"{last}, as {_text(target)}"]]
        case ast.Expr(value=ast.Constant()) | ast.Import() | ast.ImportFrom() | ast.Pass():
            return []
        case ast.Expr():
            return [(line, []) for line in _actions(node.value, verbs) or [_text(node)]]
    return [(_text(node), [])]


def _actions(node: ast.AST, verbs: Mapping[str, str]) -> list[str]:
    """What an expression does, innermost first."""
    name = callee(node)
    match node:
        case ast.Call() if name in verbs:
            inner = [action for part in ast.iter_child_nodes(node) for action in _actions(part, verbs)]
            given = ", ".join(map(_text, [*node.args, *node.keywords]))
            return [*inner, f"{verbs[name]} {name}" + (f" with {given}" if given else "")]
        case ast.Call(func=ast.Attribute(value=subject)) if name == "sort":
            return _ranking(node, subject, verbs)
        case ast.Call(func=ast.Name(), args=[subject]) if name in VERBS:
            return _ranking(node, subject, verbs)
        case ast.Subscript(slice=ast.Slice(lower=None, upper=ast.expr() as count)):
            inner = _actions(node.value, verbs)
            return [*inner, f"Keep the first {_text(count)}" + ("" if inner else f" of {_text(node.value)}")]
        case ast.ListComp(generators=[loop]) | ast.GeneratorExp(generators=[loop]) | ast.SetComp(generators=[loop]):
            inner = _actions(loop.iter, verbs)
            source = "those" if inner else _text(loop.iter)
            if loop.ifs:
                inner, source = [*inner, f"Keep {source} where {' and '.join(map(_text, loop.ifs))}"], "those"
            if _text(node.elt) == _text(loop.target):
                return inner
            each = _actions(node.elt, verbs) or [f"Take {_text(node.elt)}"]
            return [*inner, *(f"{action} for each of {source}" for action in each)]
    return [action for part in ast.iter_child_nodes(node) for action in _actions(part, verbs)]


def _ranking(node: ast.Call, subject: ast.expr, verbs: Mapping[str, str]) -> list[str]:
    options = {given.arg: given.value for given in node.keywords}
    inner = _actions(subject, verbs)
    line = f"{VERBS[callee(node)]} {'those' if inner else _text(subject)}"
    if key := options.get("key"):
        line += f" by {_text(key.body if isinstance(key, ast.Lambda) else key)}"
    if order := options.get("reverse"):
        line += ", highest first" + ("" if _text(order) == "True" else f" if {_text(order)}")
    return [*inner, line]


def _text(node: ast.AST) -> str:
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str):
        return f"the {node.slice.value}"
    return ast.unparse(node).splitlines()[0]
