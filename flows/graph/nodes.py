"""A flow's control flow as nodes and edges, from its syntax tree alone."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field

from agent.values import shorten
from flows.programs.function import read_function
from flows.programs.plan import steps_of
from flows.programs.syntax import callee

KINDS = {
    "parameter": "Parameter",
    "read": "Reads",
    "write": "Writes",
    "flow": "Runs a flow",
    "model": "Asks the model",
    "transform": "Transforms",
    "decision": "Decides",
    "loop": "Repeats",
    "result": "Result",
}
VERBS = {"read": "Read", "write": "Call", "flow": "Run the flow", "model": "Call"}

Exits = list[tuple[str, str]]  # nodes that lead to whatever comes next, each with its edge's label


@dataclass(frozen=True)
class Node:
    id: str
    kind: str  # one of KINDS
    label: str
    code: str
    lines: range


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    label: str = ""


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)


def graph_of(code: str, callees: Mapping[str, str]) -> Graph:
    """`callees` gives the kind of each tool and flow: read, write, model or flow."""
    function = read_function(code)
    builder = _Builder(code, dict(callees))
    exits: Exits = []
    for parameter in [*function.args.args, *function.args.kwonlyargs]:
        exits += builder.add("parameter", parameter.arg, parameter, [])
    if exits := builder.block(function.body, exits):
        builder.graph.nodes.append(Node("end", "result", "Return nothing", "", range(0)))
        builder.join(exits, "end")
    return builder.graph


@dataclass
class _Builder:
    code: str
    callees: dict[str, str]
    graph: Graph = field(default_factory=Graph)
    loops: list[tuple[str, Exits]] = field(default_factory=list)  # each open loop's head, and its breaks

    def block(self, body: list[ast.stmt], exits: Exits) -> Exits:
        for statement in body:
            exits = self._statement(statement, exits)
        return exits

    def add(self, kind: str, label: str, source: ast.stmt | ast.expr | ast.arg, exits: Exits) -> Exits:
        lines = range(source.lineno, (source.end_lineno or source.lineno) + 1)
        code = ast.get_source_segment(self.code, source) or ""
        self.graph.nodes.append(node := Node(f"n{len(self.graph.nodes)}", kind, shorten(label, 240), code, lines))
        self.join(exits, node.id)
        return [(node.id, "")]

    def join(self, exits: Exits, target: str) -> None:
        self.graph.edges += [Edge(source, target, label) for source, label in exits]

    def _statement(self, statement: ast.stmt, exits: Exits) -> Exits:
        match statement:
            case ast.If():
                head = self._head("decision", f"{ast.unparse(statement.test)}?", statement.test, exits)
                return self.block(statement.body, [(head, "yes")]) + self.block(statement.orelse, [(head, "no")])
            case ast.For() | ast.While():
                return self._loop(statement, exits)
            case ast.Try():
                return self._attempt(statement, exits)
            case ast.Break() | ast.Continue():
                head, breaks = self.loops[-1]
                breaks.extend(exits) if isinstance(statement, ast.Break) else self.join(exits, head)
                return []
            case ast.Return() | ast.Raise():
                self._ending(statement, exits)
                return []
            case ast.FunctionDef():
                if kind := self._kind(statement):
                    self.callees[statement.name] = kind
                return self.add("transform", f"Define {statement.name}", statement, exits)
        steps = self._steps(statement)
        return self.add(self._kind(statement) or "transform", "\n".join(steps), statement, exits) if steps else exits

    def _loop(self, loop: ast.For | ast.While, exits: Exits) -> Exits:
        if isinstance(loop, ast.For):
            head = self._head(
                "loop", f"For each {ast.unparse(loop.target)} in {ast.unparse(loop.iter)}", loop.iter, exits
            )
        else:
            head = self._head("loop", f"While {ast.unparse(loop.test)}", loop.test, exits)
        self.loops.append((head, breaks := Exits()))
        self.join(self.block(loop.body, [(head, "each")]), head)
        self.loops.pop()
        return self.block(loop.orelse, [(head, "done")]) + breaks

    def _attempt(self, attempt: ast.Try, exits: Exits) -> Exits:
        before = len(self.graph.nodes)
        exits = self.block([*attempt.body, *attempt.orelse], exits)
        tried = self.graph.nodes[before:]
        failing = [node for node in tried if node.kind in VERBS] or tried[:1]
        for handler in attempt.handlers:
            exits += self.block(handler.body, [(node.id, "fails") for node in failing])
        return self.block(attempt.finalbody, exits)

    def _ending(self, statement: ast.Return | ast.Raise, exits: Exits) -> None:
        *work, last = self._steps(statement)
        if work:
            exits = self.add(self._kind(statement) or "transform", "\n".join(work), statement, exits)
        self.add("result", last, statement, exits)

    def _head(self, kind: str, label: str, subject: ast.expr, exits: Exits) -> str:
        """A call in a condition or a loop's head gets a node of its own, so that no write hides there."""
        if calling := self._kind(subject):
            exits = self.add(calling, "\n".join(self._steps(ast.Expr(subject))), subject, exits)
        return self.add(kind, label, subject, exits)[0][0]

    def _steps(self, statement: ast.stmt) -> list[str]:
        return list(steps_of([statement], {name: VERBS[kind] for name, kind in self.callees.items()}))

    def _kind(self, node: ast.AST) -> str:
        called = {self.callees.get(callee(part)) for part in ast.walk(node)}
        return next((kind for kind in ("write", "flow", "model", "read") if kind in called), "")
