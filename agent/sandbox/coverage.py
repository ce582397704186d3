"""Rewrite code so that it notes which of its lines it reaches. Every line keeps its number and its meaning."""

import ast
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
