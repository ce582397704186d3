"""A list can come plain or in its wrapper, and data as text or parsed. A flow gets the form that it was written for."""

import ast
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from agent.tools.schemas import kind_of
from agent.tools.tool import Shape, Tool, Toolbox
from agent.values import Json
from flows.programs.syntax import callee

RECORDED: dict[str, Shape] = {"a list": "list", "a record": "record", "text": "text"}
DESCRIBED = {"list": "array", "record": "object", "text": "string"}


def shaped_for(toolbox: Toolbox, code: str, expected: Mapping[str, Mapping[str, Json]]) -> Toolbox:
    """What a version has recorded decides. A flow's file has no recordings, so there its code does."""
    kinds = {name: relied.get("fields", {}).get("") for name, relied in expected.items()}
    shapes = _shapes_in(code) | {name: RECORDED[kind] for name, kind in kinds.items() if kind in RECORDED}
    tools = toolbox.tools
    shaped = {
        name: _giving(tools[name], shape) for name, shape in shapes.items() if name in tools and tools[name].server
    }
    for name in expected.keys() & tools.keys():
        by_position = [each for each in expected[name]["arguments"] if (name, each) not in _keywords_in(code)]
        if any(each.paging and each.name in by_position for each in tools[name].parameters):
            shaped[name] = _taking(shaped.get(name, tools[name]), by_position)
    return replace(toolbox, tools={**tools, **shaped})


def _taking(tool: Tool, by_position: list[str]) -> Tool:
    """An argument that has since been found to page keeps its position, or its value would go to the next one."""
    kept = (replace(each, paging=False) if each.name in by_position else each for each in tool.parameters)
    return replace(tool, parameters=tuple(kept))


@lru_cache(1024)
def _keywords_in(code: str) -> set[tuple[str, str | None]]:
    calls = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call))
    return {(callee(call), given.arg) for call in calls for given in call.keywords}


def _giving(tool: Tool, shape: Shape) -> Tool:
    returns = tool.returns if kind_of(tool.returns) in (DESCRIBED[shape], "") else {}
    return replace(
        tool, returns=returns, perform=lambda given, context: tool.invoke(given, replace(context, shape=shape))
    )


@lru_cache(1024)
def _shapes_in(code: str) -> dict[str, Shape]:
    nodes = list(ast.walk(ast.parse(code)))
    stores = Counter(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    held = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name) and stores[target.id] == 1
    }
    records = [value for node in nodes if (value := _read_by_key(node))]
    items = {value.id for value in records if isinstance(value, ast.Name)}
    uses: list[tuple[ast.expr, Shape]] = []
    for node in nodes:
        if isinstance(node, ast.For | ast.comprehension) and ast.unparse(node.target) in items:
            uses.append((node.iter, "list"))
        elif isinstance(node, ast.Call) and node.args and (name := ast.unparse(node.func)) in ("len", "json.loads"):
            uses.append((node.args[0], "list" if name == "len" else "text"))
    uses += [(value, "record") for value in records]
    calls = ((held.get(value.id) if isinstance(value, ast.Name) else value, shape) for value, shape in uses)
    return {name: shape for call, shape in calls if isinstance(call, ast.Call) and (name := callee(call))}


def _read_by_key(node: ast.AST) -> ast.expr | None:
    """The x of x["key"] and of x.get("key")."""
    match node:
        case ast.Subscript(value, ast.Constant(str())) | ast.Call(
            ast.Attribute(value, "get"), [ast.Constant(str()), *_]
        ):
            return value
    return None
