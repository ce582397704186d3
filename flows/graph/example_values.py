"""The values that a flow's statements had in one example. They come from its recording, so no tool is called."""

import ast

from agent.sandbox import interpreter
from agent.sandbox.interpreter import Program, Raise, Request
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
    unused = list(example.calls)

    def answer(request: Request) -> Json | Raise:
        own = [call for call in unused if call.tool == request.name] or [
            call for call in example.calls or () if call.tool == request.name
        ]
        if not own:
            return Raise(RuntimeError("no reply is recorded"))
        given = [*request.positional, *request.keywords.values()]
        call = min(own, key=lambda call: sum(value not in given for value in call.arguments.values()))
        if call in unused:
            unused.remove(call)
        return Raise(RuntimeError(call.error)) if call.error else call.reply

    program = Program(f"{_keeping(code)}\n{call_of(name, arguments)}\nresult = _values", example.moment, library + KEEP)
    outcome = interpreter.execute(program, answer, {call.tool for call in example.calls})
    return {int(line): _shown(*kept) for line, kept in (outcome.result or {}).items()}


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
