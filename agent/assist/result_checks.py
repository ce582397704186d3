"""Reasons, found by program, not to believe a block's result."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence

from agent.assist.task_words import FILE_NAME, needs_data
from agent.runs.assignment import PREVIOUS, Brief
from agent.runs.trace import Block, Call
from agent.sandbox.cpython_shims import UNPARSABLE
from agent.tools.tool import Tool, Toolbox
from agent.values import Json, leaves, shorten

MAX_LEAVES = 200_000
ASKS_FOR_ONE_COUNT = re.compile(r"\W*(how many|count)\b(?!.*\b(per|by|each|every|which|list|show|name)\b)", re.I)


def is_made_up(blocks: Sequence[Block], brief: Brief, toolbox: Toolbox) -> bool:
    unread = reads_nothing(blocks) and not brief.writes_done
    return is_written_blind(blocks) or (unread and needs_data(brief.task, toolbox.tools.values()))


def unused_file(task: str, blocks: Sequence[Block]) -> str:
    used = str([(block.code, [call.arguments for call in block.calls]) for block in blocks])
    unused = (name for name in FILE_NAME.findall(task) if name.rpartition("/")[2] not in used)
    return next((f"The code does not use the file {name}." for name in unused), "")


def misfit(blocks: Sequence[Block]) -> str:
    calls = [call for block in blocks for call in block.calls]
    return next(filter(None, (_misfit(field, text, calls) for field, text in _comparisons(blocks[-1].code))), "")


def uncounted(task: str, result: Json) -> str:
    wrong = isinstance(result, list) and ASKS_FOR_ONE_COUNT.match(task)
    return "The task asks for a number, and that is a list. Write `result = len(...)`." if wrong else ""


def reads_nothing(blocks: Sequence[Block]) -> bool:
    """Whether no data can have reached the result."""
    answered = any(not call.error for block in blocks for call in block.calls)
    handled = bool(blocks[-1].calls)  # such as a 404 that the code caught, which is an answer too
    return not (answered or handled or any(PREVIOUS in block.code for block in blocks))


def is_written_blind(blocks: Sequence[Block]) -> bool:
    """Whether the first block read data, and then set `result` to a literal without having seen that data."""
    block = blocks[-1]
    if len(blocks) > 1 or not block.calls or any(call.writes for call in block.calls):
        return False
    try:
        last = ast.parse(block.code).body[-1]
        named = isinstance(last, ast.Assign) and ast.unparse(last.targets[0]) == "result"
        return isinstance(last, ast.Assign) and named and ast.literal_eval(last.value) is not None
    except (*UNPARSABLE, TypeError):
        return False


def invented_argument(code: str, known: str, tools: Mapping[str, Tool]) -> str:
    """An id that the model cannot have had from the text that it knew."""
    try:
        calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    except UNPARSABLE:
        return ""
    for name, given in (argument for call in calls for argument in _arguments(call, tools)):
        value = given.value if isinstance(given, ast.Constant) else None
        if value is None or not name.endswith("_id"):
            continue
        if not re.search(rf"(?<![^\W_]){re.escape(str(value))}(?![^\W_])", known):
            return f"The task gives no {name}. Do not guess one: list the records, and find it there."
    return ""


def _arguments(call: ast.Call, tools: Mapping[str, Tool]) -> Iterator[tuple[str, ast.expr]]:
    if tool := tools.get(ast.unparse(call.func)):
        yield from zip((each.name for each in tool.parameters if not each.paging), call.args, strict=False)
    yield from ((keyword.arg or "", keyword.value) for keyword in call.keywords)


def _comparisons(code: str) -> Iterator[tuple[str, str]]:
    """The field and the text of each `x["field"] == "text"`."""
    try:
        tree = ast.parse(code)
    except UNPARSABLE:
        return
    for node in ast.walk(tree):
        match node:
            case ast.Compare(
                ast.Subscript(slice=ast.Constant(str(field))), [ast.Eq() | ast.NotEq()], [ast.Constant(str(text))]
            ):
                yield field, text


def _misfit(field: str, text: str, calls: Sequence[Call]) -> str:
    """Where the data holds a text that the code looks for under another field, or in another case."""
    near = None
    found = (leaf for call in calls for leaf in leaves(call.reply))
    for _, (path, value) in zip(range(MAX_LEAVES), found, strict=False):
        if isinstance(value, str) and path and isinstance(path[-1], str) and value.lower() == text.lower():
            if (path[-1], value) == (field, text):
                return ""
            near = (path[-1], value) if near is None or path[-1] == field else near
    return f"No {field!r} is {text!r}. The data has {near[0]!r}: {shorten(near[1], 80)!r}." if near and text else ""
