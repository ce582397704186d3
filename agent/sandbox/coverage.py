"""Rewrite code so that it notes which of its lines it reaches. Every line keeps its number and its meaning."""

import ast
import builtins
import math
from functools import lru_cache

REACHED = "_reached"
BRANCHING = (ast.If, ast.For, ast.While, ast.Try)

Insertion = tuple[int, int, str]  # line, column and text


@lru_cache(maxsize=1024)
def noting_lines(code: str) -> str:
    """Code without a branch or a loop comes back as it is, since it has only one path."""
    statements = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.stmt)]
    if not any(isinstance(node, BRANCHING) for node in statements):
        return code
    return with_insertions(
        code, [each for node in statements for each in noting(node, f"{REACHED}.add({node.lineno})")]
    )


@lru_cache(maxsize=1024)
def most_calls(function: str) -> float:
    """How many calls one function can make at most. No bound is known if it loops, or may pass a function on."""
    nodes = list(ast.walk(ast.parse(function)))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    defined = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef)]
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    passed_on = any(node not in called and node.id not in own and not hasattr(builtins, node.id) for node in names)
    recurses = len(defined) != 1 or any(node.id == getattr(defined[0], "name", "") for node in names)
    loops = any(isinstance(node, ast.For | ast.While | ast.comprehension) for node in nodes)
    return math.inf if passed_on or recurses or loops else len(called)


def with_insertions(code: str, insertions: list[Insertion]) -> str:
    """Insertions at one place come out in the order given."""
    lines = code.encode().splitlines(keepends=True)  # columns count bytes
    for line, column, text in sorted(insertions, key=lambda each: each[:2])[::-1]:
        lines[line - 1] = lines[line - 1][:column] + text.encode() + lines[line - 1][column:]
    return b"".join(lines).decode()


def noting(node: ast.stmt, note: str) -> list[Insertion]:
    """What makes a statement evaluate `note` first, which has to give None. Nothing where that cannot be done."""
    if isinstance(node, ast.If | ast.While | ast.For):
        head = node.iter if isinstance(node, ast.For) else node.test
        return [(head.lineno, head.col_offset, f"{note} or ("), (head.end_lineno or 0, head.end_col_offset or 0, ")")]
    is_simple = not {"body", "cases"} & set(node._fields)
    return [(node.lineno, node.col_offset, f"{note}; ")] if is_simple else []
