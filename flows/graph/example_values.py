"""The values that a flow's statements had in one example. They come from its recording, so no tool is called."""

import ast
from collections.abc import Sequence

from agent.runs.execution import dry_run
from agent.runs.trace import Call
from agent.sandbox.interpreter import Program
from agent.tools.tool import Parameter, Tool, Toolbox
from agent.values import Json, preview
from flows.programs.function import call_of
from flows.saving.examples import Evidence

SHOWN_ITEMS = 3
KEEP = f"""
_values = {{}}
def _keep(line, value):
    if line not in _values:
        _values[line] = [len(value), value[:{SHOWN_ITEMS}]] if isinstance(value, list) else [None, value]
    return value
"""


def example_values(name: str, code: str, library: str, arguments: dict[str, Json], example: Evidence) -> dict[int, str]:
    """By line. A statement in a loop shows its first value."""
    if example.calls is None:
        return {}
    program = Program(f"{_keeping(code)}\n{call_of(name, arguments)}\nresult = _values", example.moment, library + KEEP)
    outcome = dry_run(program, _recorded_tools(example.calls), example.calls, live=False).outcome
    return {int(line): _shown(*kept) for line, kept in (outcome.result or {}).items()}


def _recorded_tools(calls: Sequence[Call]) -> Toolbox:
    """As the recording shows them, since their servers may be down or changed."""
    tools = {}
    for name, writes in {call.tool: call.writes for call in calls}.items():
        taken = dict.fromkeys(argument for call in calls if call.tool == name for argument in call.arguments)
        tools[name] = Tool(name, "", tuple(map(Parameter, taken)), {}, writes, lambda *_: None)
    return Toolbox(tools)


def _keeping(code: str) -> str:
    tree = ast.parse(code)
    for node in list(ast.walk(tree)):
        part = next((name for name in ("test", "iter", "value") if getattr(node, name, None)), None)
        if isinstance(node, ast.stmt) and part:
            value = getattr(node, part)
            line = ast.Constant(node.lineno if part == "value" else value.lineno)
            setattr(node, part, ast.Call(ast.Name("_keep", ast.Load()), [line, value], []))
    return ast.unparse(tree)


def _shown(length: int | None, value: Json) -> str:
    text = preview(value, 600)
    return f"{length:,} items, starting {text}" if length and length > SHOWN_ITEMS else text
