"""Mend the slips in a model's code that have only one reading, which saves a model call each."""

import ast
from collections.abc import Collection

from agent.assist import open_calls
from agent.sandbox.cpython_shims import UNPARSABLE
from agent.sandbox.interpreter import sets_result
from agent.tools.tool import Tool

IMPORTS = {
    **{name: f"import {name}" for name in ("csv", "itertools", "json", "math", "random", "re", "statistics")},
    **{name: f"from collections import {name}" for name in ("Counter", "defaultdict")},
    **{name: f"from datetime import {name}" for name in ("date", "datetime", "timedelta", "timezone")},
    **{name: f"from statistics import {name}" for name in ("mean", "median")},
}
MODULE_ONLY = ("date", "datetime", "timedelta", "timezone")  # `datetime.date` is of the module, `datetime.now` not


def with_imports(code: str, earlier: str) -> str:
    """`earlier` is the code whose names are still defined."""
    try:
        tree, before = _tree(code), ast.parse(earlier)
    except UNPARSABLE:
        return code
    nodes = list(ast.walk(tree))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    missing = sorted((used & IMPORTS.keys()) - _bound(tree) - _bound(before))
    as_module = any(isinstance(n, ast.Attribute) and n.attr in MODULE_ONLY and _is(n.value, "datetime") for n in nodes)
    imports = ["import datetime" if name == "datetime" and as_module else IMPORTS[name] for name in missing]
    return "\n".join([*imports, code])


def without_open(code: str) -> str:
    try:
        return ast.unparse(open_calls.without_open(_tree(code))) if "open(" in code else code
    except UNPARSABLE:
        return code


def without_imports_of(code: str, given: Collection[str]) -> str:
    """The given functions need no import."""
    try:
        tree = _tree(code)
    except UNPARSABLE:
        return code
    imports = (node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom))
    needless = [node for node in imports if all(each.name in given and not each.asname for each in node.names)]
    tree.body = [node for node in tree.body if node not in needless]
    return ast.unparse(tree) if needless else code


def with_right_prefixes(code: str, tools: Collection[Tool], defined: str) -> str:
    """A read may be called under another service's prefix. `defined` is the code whose names are still defined."""
    try:
        tree = _tree(code)
        known = _bound(tree) | _bound(ast.parse(defined)) | {tool.name for tool in tools}
    except UNPARSABLE:
        return code
    before = ast.dump(tree)
    for called in (node.func for node in ast.walk(tree) if isinstance(node, ast.Call)):
        if isinstance(called, ast.Name) and called.id not in known:
            meant = [tool for tool in tools if tool.name == f"{tool.server}_{called.id.partition('_')[2]}"]
            if len(meant) == 1 and not meant[0].writes:
                called.id = meant[0].name
    return code if ast.dump(tree) == before else ast.unparse(tree)


def with_writes_as_result(code: str, writers: Collection[str]) -> str:
    """A block that ends on a write, or on a loop of them, and prints nothing has done its task."""
    try:
        tree = _tree(code)
    except UNPARSABLE:
        return code
    called = {ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    if not tree.body or sets_result(code) or "print" in called:
        return code
    last = tree.body[-1]
    statements = (node for node in ast.walk(last) if isinstance(node, ast.Expr))
    writes = [
        node for node in statements if isinstance(node.value, ast.Call) and ast.unparse(node.value.func) in writers
    ]
    if last in writes:
        tree.body[-1:] = ast.parse(f"result = {ast.unparse(last)}").body
    elif writes and isinstance(last, ast.For):
        for write in writes:
            write.value = _expression(f"result.append({ast.unparse(write)})")
        tree.body[-1:-1] = ast.parse("result = []").body
    else:
        return code
    return ast.unparse(tree)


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


def _expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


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
