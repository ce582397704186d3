"""Correct Python that the sandbox lacks, written in another way with the same meaning."""

import ast

from agent.sandbox.cpython_shims import UNPARSABLE


def rewritten(code: str) -> str:
    try:
        tree = _Rewriter().visit(ast.parse(code))
        changed = ast.unparse(tree)
    except UNPARSABLE:
        return code
    if changed == ast.unparse(ast.parse(code)):
        return code
    return f"from datetime import timezone\n{changed}" if "timezone.utc" in changed else changed


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        match node := self.generic_visit(node):
            case ast.Call(ast.Attribute(kind, "today" | "utcnow" | "utcfromtimestamp" as name)) if _is_datetime(kind):
                given = "".join(f"{ast.unparse(each)}, " for each in node.args)
                utc = f"{name.removeprefix('utc')}({given}timezone.utc).replace(tzinfo=None)"
                return _expression(f"{ast.unparse(kind)}.{'now()' if name == 'today' else utc}")
            # A method is no value there.
            case ast.keyword("key", ast.Attribute(attr="get" | "count" | "index") as method):
                node.value = _expression(f"lambda each: {ast.unparse(method)}(each)")
            case ast.keyword("key", ast.Attribute(ast.Name("str"), name)):
                node.value = _expression(f"lambda each: each.{name}()")
            case ast.Call(ast.Name("map" | "filter"), [ast.Attribute(ast.Name("str"), name), _]):
                node.args[0] = _expression(f"lambda each: each.{name}()")
        return node


def _expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def _is_datetime(node: ast.expr) -> bool:
    return ast.unparse(node) in ("datetime", "datetime.datetime")
