"""A small model leaves the server's name off a function, as the worked examples do."""

import ast
from collections.abc import Collection

from agent.sandbox.cpython_shims import UNPARSABLE


def with_whole_names(code: str, tools: Collection[str]) -> str:
    """Only a name that the code does not define, and that exactly one tool ends on."""
    try:
        nodes = list(ast.walk(tree := ast.parse(code)))
        defined = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        defined |= {getattr(node, field, "") for node in nodes for field in ("name", "arg")}
        called = [node.func for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)]
        changed = False
        for name in (each for each in called if "_" in each.id and each.id not in {*defined, *tools}):
            if len(whole := [tool for tool in tools if tool.endswith(f"_{name.id}")]) == 1:
                name.id, changed = whole[0], True
        return ast.unparse(tree) if changed else code
    except UNPARSABLE:
        return code
