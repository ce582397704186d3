"""Mend the slips in a model's code that have only one reading, which saves a model call each."""

import ast

from agent.sandbox import sets_result
from agent.shims import UNPARSABLE

IMPORTS = {
    **{name: f"import {name}" for name in ("csv", "itertools", "json", "math", "random", "re", "statistics")},
    **{name: f"from collections import {name}" for name in ("Counter", "defaultdict")},
    **{name: f"from datetime import {name}" for name in ("date", "datetime", "timedelta")},
    **{name: f"from statistics import {name}" for name in ("mean", "median")},
}
MODULE_ONLY = ("date", "datetime", "timedelta", "timezone")  # `datetime.date` is of the module, `datetime.now` not


def mended(code: str, earlier: str = "") -> str:
    """`earlier` is the code whose names are still defined."""
    try:
        tree, before = _tree(code), ast.parse(earlier)
    except UNPARSABLE:
        return code
    nodes = list(ast.walk(tree))
    if any([_wrap_key(node) or _split_lines(node) for node in nodes]):  # noqa: C419  (each is to be mended)
        code = ast.unparse(tree)
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    missing = sorted((used & IMPORTS.keys()) - _bound(tree) - _bound(before))
    as_module = any(isinstance(n, ast.Attribute) and n.attr in MODULE_ONLY and _is(n.value, "datetime") for n in nodes)
    imports = ["import datetime" if name == "datetime" and as_module else IMPORTS[name] for name in missing]
    return "\n".join([*imports, code])


def last_value(code: str) -> str:
    """What a block that does not set `result` ends on, as an expression that `result` could be set to."""
    try:
        last = _tree(code).body[-1]
    except (*UNPARSABLE, IndexError):
        return ""
    if sets_result(code):
        return ""
    if isinstance(last, ast.Assign):
        return ast.unparse(last.targets[0])
    if not isinstance(last, ast.Expr):
        return ""
    if isinstance(last.value, ast.Call) and _is(last.value.func, "print"):
        return ast.unparse(last.value.args[-1]) if last.value.args else ""
    return ast.unparse(last.value)


def _tree(code: str) -> ast.Module:
    tree = ast.parse(code)
    ast.unparse(tree)  # which gives up at a lesser depth than the parser does
    return tree


def _wrap_key(node: ast.AST) -> bool:
    """The sandbox has no bound methods, so `key=counts.get` becomes a lambda."""
    if not (isinstance(node, ast.keyword) and node.arg == "key" and isinstance(node.value, ast.Attribute)):
        return False
    if node.value.attr not in ("get", "count", "index"):
        return False
    node.value = ast.parse(f"lambda each: {ast.unparse(node.value)}(each)", mode="eval").body
    return True


def _split_lines(node: ast.AST) -> bool:
    """A loop over a file means its lines, as it would with `open`, and not the letters of its text."""
    if not (isinstance(node, ast.For | ast.comprehension) and isinstance(node.iter, ast.Call)):
        return False
    if not _is(node.iter.func, "workspace_read_file"):
        return False
    node.iter = ast.Call(ast.Attribute(node.iter, "splitlines", ast.Load()), [], [])
    return True


def _bound(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
    return names


def _is(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name
