"""A small model often does the work, and forgets to set `result`."""

import ast
from collections.abc import Collection

from agent.sandbox.cpython_shims import UNPARSABLE
from agent.sandbox.interpreter import sets_result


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
    if isinstance(last.value, ast.Call) and ast.unparse(last.value.func) == "print":
        return ast.unparse(last.value.args[-1]) if last.value.args else ""
    return ast.unparse(last.value)


def _tree(code: str) -> ast.Module:
    tree = ast.parse(code)
    ast.unparse(tree)  # which gives up at a lesser depth than the parser does
    return tree


def _expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body
