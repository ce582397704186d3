"""Questions about Python syntax trees."""

import ast
from collections.abc import Iterator
from datetime import date, datetime

from agent.values import Json

NOT_LITERAL = object()
MUTATORS = frozenset(
    {
        "add",
        "append",
        "clear",
        "discard",
        "extend",
        "insert",
        "pop",
        "remove",
        "reverse",
        "setdefault",
        "sort",
        "update",
    }
)


def expression(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def callee(node: ast.AST) -> str:
    """The name that a call calls, without its receiver; empty for anything else."""
    if not isinstance(node, ast.Call):
        return ""
    return node.func.id if isinstance(node.func, ast.Name) else getattr(node.func, "attr", "")


def read_names(node: ast.AST) -> set[str]:
    names = {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Load)}
    updated = (part.target for part in ast.walk(node) if isinstance(part, ast.AugAssign))
    return names | {target.id for target in updated if isinstance(target, ast.Name)}


def bound_names(node: ast.AST, nested: bool = True) -> list[str]:
    """The names that code binds, in order. Without `nested`, only those that outlive the statement."""
    names = []
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        names.append(node.id)
    elif isinstance(node, ast.alias):
        names.append((node.asname or node.name).split(".")[0])
    elif isinstance(node, ast.arg):
        names.append(node.arg)
    elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
        names.append(node.name)
    if nested or not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda | ast.comprehension):
        for child in ast.iter_child_nodes(node):
            names += bound_names(child, nested)
    return names


def free_names(node: ast.AST) -> set[str]:
    return read_names(node) - set(bound_names(node))


def mutates(node: ast.AST) -> bool:
    """Whether code may change an object in place."""
    return any(
        (isinstance(part, ast.Subscript | ast.Attribute) and isinstance(part.ctx, ast.Store))
        or (isinstance(part, ast.Call) and isinstance(part.func, ast.Attribute) and part.func.attr in MUTATORS)
        or (isinstance(part, ast.Call) and callee(part) == "next" and ast.Name in map(type, part.args[:1]))
        or isinstance(part, ast.AugAssign | ast.Global | ast.Nonlocal)
        for part in ast.walk(node)
    )


def feeding(tree: ast.AST, names: set[str]) -> set[str]:
    """The names, and all that they are computed from."""
    flows, outermost = [], tree.body if isinstance(tree, ast.Module) else [tree]
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt) and node not in outermost and not isinstance(node, ast.If | ast.Try):
            targets = set(bound_names(node, nested=False)) | (read_names(node) if mutates(node) else set())
            flows.append((targets, read_names(node)))
    while more := set().union(*(reads for targets, reads in flows if targets & names)) - names:
        names = names | more
    return names


def literal(node: ast.AST) -> Json:
    """The value of a scalar, a flat list or a date written out in the code, or NOT_LITERAL."""
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str | int | float | None) else NOT_LITERAL
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -value if isinstance(value := literal(node.operand), int | float) else NOT_LITERAL
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        items = [literal(item) for item in node.elts]
        return items if all(isinstance(item, str | int | float) for item in items) else NOT_LITERAL
    if isinstance(node, ast.Call) and callee(node) in ("date", "datetime") and not node.keywords:
        try:
            return (date if callee(node) == "date" else datetime)(*map(literal, node.args))
        except (TypeError, ValueError):
            return NOT_LITERAL
    return NOT_LITERAL


def parents_in(tree: ast.AST) -> dict[ast.AST, ast.AST]:
    return {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}


def ancestors(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> Iterator[ast.AST]:
    while node in parents:
        node = parents[node]
        yield node


def constants(node: ast.AST) -> list[ast.Constant]:
    """Texts and numbers, without docstrings."""
    docstrings = {part.value for part in ast.walk(node) if isinstance(part, ast.Expr)}
    found = (part for part in ast.walk(node) if isinstance(part, ast.Constant) and part not in docstrings)
    return [part for part in found if isinstance(part.value, str | int | float) and not isinstance(part.value, bool)]


def rename(tree: ast.AST, names: dict[str, str]) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = names.get(node.arg, node.arg)
        elif isinstance(node, ast.FunctionDef):
            node.name = names.get(node.name, node.name)


def unused_name(wanted: str, taken: set[str]) -> str:
    return next(name for n in range(1, len(taken) + 2) if (name := wanted if n == 1 else f"{wanted}_{n}") not in taken)
