"""Monty makes a list of a generator, `zip` or `enumerate`. Make an iterator of one that is read piece by piece.

One that is read whole stays a list. That differs only in that it can be read again, which saved flows may rely on.
"""

import ast
import builtins
from collections.abc import Iterator

from agent.sandbox.coverage import Insertion

Wrap = tuple[Insertion, Insertion]
READ_IN_PART = {"next", "iter", "islice", "takewhile", "zip"}
WALRUS = "the name that := sets in this generator would hold its last value. Write a for loop, with break"


def lazy_iterators(tree: ast.Module) -> dict[ast.AST, list[Wrap]]:
    nodes = list(ast.walk(tree))
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local = _free_of_tools(nodes)

    def is_read_in_part(node: ast.AST) -> bool:
        match parent := parents[node]:
            case ast.BoolOp() | ast.IfExp():
                return is_read_in_part(parent)
            case ast.For():
                return not isinstance(node, ast.Name) or any(isinstance(part, ast.Break) for part in ast.walk(parent))
            case ast.Assign([ast.Name(name)]) if not isinstance(node, ast.Name):
                reads = [each for each in names if each.id == name and isinstance(each.ctx, ast.Load)]
                loops = [each for each in ast.iter_child_nodes(parents[parent]) if isinstance(each, ast.For)]
                is_read_once = len(reads) == 1 and any(reads[0] in ast.walk(loop.iter) for loop in loops)
                return any(map(is_read_in_part, reads)) or is_read_once
            case ast.comprehension():
                return isinstance(parents[parent], ast.GeneratorExp) and is_read_in_part(parents[parent])
        return callee(parent) in READ_IN_PART or (callee(parent) in ("any", "all") and not isinstance(node, ast.Name))

    def wraps(node: ast.AST) -> Iterator[Wrap]:
        match node, parents.get(node):
            case ast.GeneratorExp() as inner, ast.Call(ast.Attribute(grown, "extend")):
                if ast.dump(grown) in ast.dump(inner) and _called(inner) <= local:  # it looks at what it has added
                    yield around(inner, "_new for _new in (", f") if {ast.unparse(grown)}.append(_new)", inset=1)
                    yield from _generator(inner)
            case ast.GeneratorExp() as inner, _ if is_read_in_part(inner):
                bound = {part.target.id for part in ast.walk(inner) if isinstance(part, ast.NamedExpr)}
                outside = {(name.id, type(name.ctx)) for name in set(names) - set(ast.walk(inner))}
                if any((name, ast.Load) in outside and (name, ast.Store) not in outside for name in bound):
                    yield around(inner, f"_refuse('{WALRUS}') or (", ")", inset=1)
                elif _called(*_done_for_each_item(inner)) <= local:
                    yield from _generator(inner)
                else:  # Monty cannot call a tool from inside an iterator
                    yield around(inner, "_iter(", ")", inset=1)
            case ast.Call(ast.Name("zip" | "enumerate")) as call, _ if is_read_in_part(call):
                yield around(call, "_lazy_", "")
            case ast.Call() as call, _ if callee(call) in ("reversed", "finditer") and is_read_in_part(call):
                yield around(call, "_iter(", ")")

    return {node: list(wraps(node)) for node in nodes if isinstance(node, ast.GeneratorExp | ast.Call)}


def around(node: ast.expr | ast.stmt, before: str, after: str, inset: int = 0) -> Wrap:
    end = (node.end_lineno or 0, (node.end_col_offset or 0) - inset, after)
    return (node.lineno, node.col_offset + inset, before), end


def callee(node: ast.AST) -> str:
    return getattr(node.func, "id", getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else ""


def _generator(node: ast.GeneratorExp) -> Iterator[Wrap]:
    yield around(node, "_generator(lambda *_one: [", "])", inset=1)  # its brackets may be those of a call
    yield around(node.generators[0].iter, "_one or _hold(", ")")


def _done_for_each_item(node: ast.GeneratorExp) -> list[ast.AST]:
    first, *inner = node.generators
    return [node] if callee(first.iter) in ("map", "filter") else [node.elt, *first.ifs, *inner]


def _called(*trees: ast.AST) -> set[str]:
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {call.func.id for call in calls if isinstance(call.func, ast.Name)}


def _free_of_tools(nodes: list[ast.AST]) -> set[str]:
    """The functions that are known to call no tool."""
    known = {*dir(builtins), *(node.asname or node.name for node in nodes if isinstance(node, ast.alias))}
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    while more := {function.name for function in functions if _called(function) <= known} - known:
        known |= more
    return known
