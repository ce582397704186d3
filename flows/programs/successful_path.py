"""Reduce a run to its successful path: without failed code and exploration, but with every write that it made."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from agent.runs.trace import Block, Trace
from flows.programs.copied_ids import refer_to_replies
from flows.programs.syntax import bound_names, callee, mutates, read_names


@dataclass(frozen=True)
class Statement:
    node: ast.stmt
    block: int


def successful_path(trace: Trace, writers: Collection[str]) -> str:
    """One program that does what the run did. `writers` are the tools and flows that write."""
    bodies = [_completed(block) for block in trace.blocks]
    refer_to_replies(trace, bodies)
    statements = [Statement(node, index) for index, body in enumerate(bodies) for node in body]
    functions = {each.node.name: each.node for each in statements if isinstance(each.node, ast.FunctionDef)}
    aliases = _aliases([each.node for each in statements])

    needed, kept = {"result"}, []
    for statement in reversed(statements):
        node = statement.node
        reached = [node] if isinstance(node, ast.FunctionDef) else list(_with_functions(node, functions))
        reads = set().union(*map(read_names, reached))
        changed = set(bound_names(node, nested=False))
        runs = not isinstance(node, ast.FunctionDef)
        if runs and any(map(mutates, reached)):
            changed |= reads.union(*(aliases[name] for name in reads))
        if changed & needed or (runs and _must_stay(statement, reads & set(writers), trace)):
            if isinstance(node, ast.Assign | ast.AnnAssign | ast.FunctionDef | ast.Import | ast.ImportFrom):
                needed -= set(bound_names(node, nested=False))
            needed |= reads if runs else set()
            kept.append(node)
    return ast.unparse(ast.Module(kept[::-1], []))


def _completed(block: Block) -> list[ast.stmt]:
    if block.error and block.line is None:
        return []
    body = ast.parse(block.code).body
    if block.error and block.line:
        body = [node for node in body if (node.end_lineno or 0) < block.line]
    return _WithoutPrints().visit(ast.Module(body, [])).body


class _WithoutPrints(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> list[ast.stmt]:
        if not (isinstance(node.value, ast.Call) and callee(node.value) == "print"):
            return [] if isinstance(node.value, ast.Constant | ast.Name) else [node]
        return [ast.Expr(argument) for argument in node.value.args if _may_act(argument)]

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if getattr(node, "body", None) == [] and not isinstance(node, ast.Module):
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
        return node


def _may_act(node: ast.AST) -> bool:
    harmless = ("len", "str", "repr", "type", "sorted", "list", "sum", "round")
    named = (part for part in ast.walk(node) if isinstance(part, ast.Call) and isinstance(part.func, ast.Name))
    return mutates(node) or any(callee(call) not in harmless for call in named)


def _with_functions(node: ast.stmt, functions: dict[str, ast.FunctionDef]) -> Iterator[ast.stmt]:
    pending, seen = [node], set[str]()
    while pending:
        yield (current := pending.pop())
        called = (read_names(current) & functions.keys()) - seen
        seen |= called
        pending += [functions[name] for name in called]


def _aliases(nodes: list[ast.stmt]) -> dict[str, set[str]]:
    """For each variable, those that may hold the same objects."""
    aliases: dict[str, set[str]] = defaultdict(set)
    for node in nodes:
        if isinstance(node, ast.Assign) and (isinstance(node.value, ast.Name | ast.Subscript | ast.ListComp)):
            sources = read_names(node.value) - set(bound_names(node.value))
            for name in bound_names(node, nested=False):
                aliases[name] |= sources.union(*(aliases[source] for source in sources))
    return aliases


def _must_stay(statement: Statement, writers: set[str], trace: Trace) -> bool:
    block, later = trace.blocks[statement.block], trace.blocks[statement.block + 1 :]
    if not block.error:
        return bool(writers) or any(isinstance(part, ast.Raise | ast.Assert) for part in ast.walk(statement.node))
    repeated = {call.key for successor in later for call in successor.calls if call.repeated}
    made = [call for call in block.calls if call.writes and not call.error and call.key not in repeated]
    tools = {call.tool for call in block.calls}
    # A name that is not among the block's tools is a flow, which may have made any of the writes.
    return any(call.tool in writers or writers - tools for call in made)
