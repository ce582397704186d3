"""Models read files with `open`, whatever they are told. Write such reads as calls of the workspace's tool."""

import ast

from agent.sandbox.cpython_shims import UNPARSABLE

READ_TEXT = "workspace_read_file"


def without_open(code: str) -> str:
    """Only a file that is read once is mended: a second read would go on where the first one stopped."""
    try:
        return ast.unparse(_Reader().visit(_Inliner().visit(ast.parse(code)))) if "open(" in code else code
    except UNPARSABLE:
        return code


class _Inliner(ast.NodeTransformer):
    def visit_With(self, node: ast.With) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        opened = {ast.unparse(item.optional_vars): item.context_expr for item in node.items if item.optional_vars}
        uses = [each.id for part in node.body for each in ast.walk(part) if isinstance(each, ast.Name)]
        once = all(_path(call) and uses.count(name) == 1 for name, call in opened.items())
        if len(opened) < len(node.items) or not once or any(_is_read_in_a_loop(part, opened) for part in node.body):
            return node
        return [_Substitution(opened).visit(part) for part in node.body]


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: dict[str, ast.expr]) -> None:
        self.values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.values.get(node.id, node)


class _Reader(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.withitem(file) | ast.Assign(value=file) if _path(file):  # a file that is kept under a name
                return node
        mended: ast.AST = super().visit(node)
        return mended

    def visit_Call(self, node: ast.Call) -> ast.AST:
        lines = "{}.splitlines(True)"
        match node:
            case ast.Call(ast.Attribute(file, "read"), []):
                template = "{}"
            case ast.Call(ast.Attribute(file, "readlines"), []):
                template = lines
            case ast.Call(ast.Attribute(ast.Name("json"), "load"), [file]):
                template = "json.loads({})"
            case _:
                file, template = node, lines
        if path := _path(file):
            return ast.parse(template.format(f"{READ_TEXT}({path})"), mode="eval").body
        return self.generic_visit(node)


def _path(node: ast.expr) -> str:
    """The expression for the path, if the node opens a text file for reading."""
    match node:
        case ast.Call(ast.Name("open"), [path, *rest], keywords):
            modes = [*rest[:1], *(given.value for given in keywords if given.arg == "mode")]
            return ast.unparse(path) if {ast.unparse(mode) for mode in modes} <= {"'r'", "'rt'"} else ""
    return ""


def _is_read_in_a_loop(statement: ast.stmt, files: dict[str, ast.expr]) -> bool:
    loops = (node for node in ast.walk(statement) if isinstance(node, ast.For | ast.While))
    repeated = [part for loop in loops for part in [*loop.body, *([loop.test] if isinstance(loop, ast.While) else [])]]
    return any(isinstance(node, ast.Name) and node.id in files for part in repeated for node in ast.walk(part))
