"""An agent often prints a reply, then types an id from it into its next block. Point such ids back at the reply."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agent.runs.trace import Call, Trace
from agent.values import Json, Path, leaves
from agent.words import stands_in
from flows.programs.syntax import NOT_LITERAL, bound_names, callee, expression, literal, read_names, unused_name

ID_FIELD = re.compile(r"(?i:(?:^|[_\-. ])(?:id|ids|uuid|key|number|ref|sha|slug|url|email|ts))$|[a-z](?:Id|ID)$")


def is_id(path: Path, value: Json) -> bool:
    """Whether a value in a reply names one thing, rather than describing it."""
    if isinstance(value, bool) or not isinstance(value, str | int) or value in ("", 0):
        return False
    fields = [step for step in path if isinstance(step, str)]
    return bool(ID_FIELD.search(fields[-1])) if fields else isinstance(value, str)


@dataclass
class _Reply:
    """A statement that makes one call, and what that call returned."""

    body: list[ast.stmt]
    statement: ast.Assign | ast.Expr
    call: Call
    variable: str = ""


def refer_to_replies(trace: Trace, bodies: list[list[ast.stmt]]) -> None:
    """Rewrite the blocks' statements in place."""
    taken = {name for body in bodies for node in body for name in [*bound_names(node), *read_names(node)]}
    sources: dict[tuple[type, Json], tuple[_Reply, Path]] = {}
    for block, body in zip(trace.blocks, bodies, strict=True):
        body[:] = [_Referrer(sources, taken).visit(node) for node in body]
        for reply in _single_replies(block.calls, body):
            for path, value in leaves(reply.call.reply):
                fresh = is_id(path, value) and value not in reply.call.arguments.values()
                if fresh and _is_certain(reply.call.reply, path) and _was_seen(value, block.output, trace.task):
                    sources.setdefault((type(value), value), (reply, path))


def _was_seen(value: Json, output: str, task: str) -> bool:
    return str(value) in output and not stands_in(value, task)


def _single_replies(calls: tuple[Call, ...], body: list[ast.stmt]) -> Iterator[_Reply]:
    counts = Counter(call.tool for call in calls)
    once = {call.tool: call for call in calls if counts[call.tool] == 1 and not call.error}
    for node in body:
        if isinstance(node, ast.Assign | ast.Expr) and callee(node.value) in once:
            yield _Reply(body, node, once[callee(node.value)])


def _is_certain(reply: Json, path: Path) -> bool:
    """An item picked from a longer list was picked by eye, which no program repeats."""
    if isinstance(reply, list):
        return len(reply) == 1 and all(isinstance(step, str) for step in path[1:])
    return all(isinstance(step, str) for step in path)


class _Referrer(ast.NodeTransformer):
    def __init__(self, sources: dict[tuple[type, Json], tuple[_Reply, Path]], taken: set[str]) -> None:
        self.sources, self.taken = sources, taken

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.JoinedStr):
            return node
        if isinstance(node, ast.Subscript):
            node.value = self.visit(node.value)  # an index is a position, whatever id it equals
            return node
        value = literal(node)
        if value is NOT_LITERAL or isinstance(value, list) or (type(value), value) not in self.sources:
            return self.generic_visit(node)
        reply, path = self.sources[type(value), value]
        return expression(self._variable(reply) + "".join(f"[{step!r}]" for step in path if isinstance(step, str)))

    def _variable(self, reply: _Reply) -> str:
        if not reply.variable:
            statement = reply.statement
            reply.variable = unused_name(reply.call.tool.split("_")[-1], self.taken)
            self.taken.add(reply.variable)
            # Unpacking fails unless exactly one item is found, as it was for the agent.
            target = f"[{reply.variable}]" if isinstance(reply.call.reply, list) else reply.variable
            binding = ast.parse(f"{target} = {ast.unparse(statement.value)}").body[0]
            index = reply.body.index(statement)
            statement.value = expression(target)
            reply.body[index : index + 1] = [binding, statement] if isinstance(statement, ast.Assign) else [binding]
        return reply.variable
