"""Tell the model what its block did and what to write instead. Of large values it gets only a summary."""

import re
from collections.abc import Sequence

from agent.assist.code_fixes import last_value
from agent.runs.trace import Block, Call
from agent.sandbox.interpreter import Outcome
from agent.tools.signatures import shape_of, signatures
from agent.tools.tool import Tool
from agent.values import preview, shorten
from agent.words import stems

SHOWN_OUTPUT = 2000
MODULES = "json, re, math, datetime, collections, itertools, functools, statistics, csv and decimal"
REMEDIES = {
    r"No module named 'operator'": 'Write `lambda x: x["field"]` instead.',
    r"No module named 'heapq'": "Write `sorted(items, key=...)[:n]` instead.",
    r"No module named 'io'": "Pass `text.splitlines()` instead of a file.",
    r"No module named '(requests|urllib|http|socket)": "There is no network. Call the given functions.",
    r"ModuleNotFoundError|ImportError": f"The given functions need no import. The only modules are {MODULES}.",
    r"the 'del' statement": "Write `items.pop(key)` instead.",
    r"support yield": "Build a list and return it.",
    r"cannot suspend": "Call the function in a loop first, keep its replies in a dict, and use that in `key=`.",
    r"name 'input' is not": "Write `ask_user(question)` instead.",
    r"'dict' object has no attribute": 'Write `x["field"]`, not `x.field`.',
    r"list indices must be|'list' object has no attribute": "That is a list. Loop over it, or take `[0]`.",
    r"string indices must be|'str' object has no attribute": "That is a str. For its lines, use `.splitlines()`.",
    r"'str' and 'datetime|'datetime\.\w+' and 'str'": "Dates are strings. Compare them with `str(day)`.",
    r"'NoneType'": "A value is None. Skip those, or write `(value or 0)`.",
    r"unhashable|instances of 'dict' and 'dict'|'int' and 'dict'": 'Use one field of each dict: `x["field"]`.',
    r"IndexError|empty (sequence|iterable)|iterable argument is empty|ZeroDivision|StopIteration": (
        "A list was empty. Check the filters against the task."
    ),
    r"^TimeoutError": "A loop never ends, or does too much. Use a `for` loop, and a dict for look-ups.",
    r"^MemoryError": "Keep and print less.",
}
ABOUT_DATA = re.compile(r"KeyError|IndexError|AttributeError|indices|subscriptable|not iterable|empty|ZeroDivision")


def about_error(block: Block, outcome: Outcome, calls: Sequence[Call], tools: Sequence[Tool]) -> str:
    """`calls` are those of the whole run."""
    error, lines = block.error, block.code.splitlines()
    line = lines[at - 1].strip() if (at := outcome.inner_line) and at <= len(lines) else ""
    parts = [_printed(block), f"`{shorten(line, 160)}` failed." if line else "", shorten(error, 600)]
    parts.append(next((remedy for pattern, remedy in REMEDIES.items() if re.search(pattern, error)), ""))
    if error.startswith(("PermissionError", "FileNotFoundError")):
        readers = [tool for tool in tools if tool.name.startswith("workspace_")]
        parts += ["Files cannot be opened. Use:", *signatures(readers)]
    elif missing := re.search(r"There is no file '([^.']+)", error):
        lists = [tool.name for tool in tools if tool.item_fields and stems(missing[1]) & stems(tool.name)]
        parts += [f"Such records come from `{name}()`." for name in lists[:2]]
    elif ABOUT_DATA.search(error):
        parts += [f"{shorten(str(call), 120)} returned {shape_of(call.reply)}." for call in _latest(calls)]
        parts += _where_key_is(error, tools)
    elif error.startswith("NameError") and (name := re.search(r"'(\w+)'", error)):
        alike = [tool.name for tool in tools if stems(name[1]) & stems(tool.name)] or _holders(block.code, tools)
        parts.append(f"These functions exist: {', '.join(alike[:6])}." if alike else "")
    return "\n".join(filter(None, parts))


def about_unfinished(block: Block) -> str:
    shown = _printed(block) or "\n".join(
        f"{shorten(str(call), 120)} returned {preview(call.reply, 600)}" for call in _latest(block.calls)
    )
    value = last_value(block.code)
    example = f"If that is the answer, write `result = {value}`." if 0 < len(value) <= 120 else "Set it to the answer."
    return f"{shown}\n`result` is not set yet. {example}".strip()


def _printed(block: Block) -> str:
    output = block.output.strip()
    if len(output) <= SHOWN_OUTPUT:
        return output and f"Output:\n{output}"
    shapes = [f"{call.tool} returned {shape_of(call.reply)}." for call in _latest(block.calls)]
    cut = "The rest is cut. The variables hold all of it, so compute the answer from them."
    return "\n".join(["Output:", shorten(output, SHOWN_OUTPUT // 2), cut, *shapes])


def _latest(calls: Sequence[Call]) -> list[Call]:
    return list({call.tool: call for call in calls if not call.error}.values())[-3:]


def _holders(code: str, tools: Sequence[Tool]) -> list[str]:
    """The lists whose records have every key that the code reads."""
    keys = set(re.findall(r"""\[['"](\w+)['"]\]""", code))
    return [tool.name for tool in tools if keys and keys <= tool.item_fields.keys()]


def _where_key_is(error: str, tools: Sequence[Tool]) -> list[str]:
    key = error.removeprefix("KeyError: ").strip("'\"")
    holders = [tool.name for tool in tools if key in tool.item_fields]
    return [f"{key!r} is a key of what {' and '.join(holders[:2])} returns."] if holders else []
