"""What to write instead, after an error that a capable model would understand by itself."""

import re
from collections.abc import Collection

from agent.assist.missing_result import last_value
from agent.runs.trace import Block
from agent.tools.tool import Tool
from agent.words import stems

REMEDIES = {
    r"'dict' object has no attribute": 'Write `x["field"]`, not `x.field`.',
    r"list indices must be|'list' object has no attribute": "That is a list. Loop over it, or take `[0]`.",
    r"string indices must be|'str' object has no attribute": "That is a str. For its lines, use `.splitlines()`.",
    r"'str' and 'datetime|'datetime\.\w+' and 'str'": "Dates are strings. Compare them with `str(day)`.",
    r"'NoneType'": "A value is None. Skip those, or write `(value or 0)`.",
    r"unhashable|instances of 'dict' and 'dict'|'int' and 'dict'": 'Use one field of each dict: `x["field"]`.',
    r"IndexError|empty (sequence|iterable)|iterable argument is empty|ZeroDivision|StopIteration": (
        "A list was empty. Check the filters against the task."
    ),
}


def advice(block: Block, tools: Collection[Tool]) -> str:
    error = block.error
    if not error:
        value = last_value(block.code)
        return f"If that is the answer, write `result = {value}`." if 0 < len(value) <= 120 else "Set it to the answer."
    parts = [remedy for pattern, remedy in REMEDIES.items() if re.search(pattern, error)][:1]
    if missing := re.search(r"There is no file '([^.']+)", error):
        lists = [tool.name for tool in tools if tool.item_fields and stems(missing[1]) & stems(tool.name)]
        parts += [f"Such records come from `{name}()`." for name in lists[:2]]
    elif holders := [tool.name for tool in tools if error.removeprefix("KeyError: ").strip("'") in tool.item_fields]:
        parts.append(f"That is a key of what {' and '.join(holders[:2])} returns.")
    elif error.startswith("NameError") and (name := re.search(r"'(\w+)'", error)):
        alike = [tool.name for tool in tools if stems(name[1]) & stems(tool.name)]
        parts += [f"These functions exist: {', '.join(alike[:6])}."] * bool(alike)
    return "\n".join([*parts, "Write the corrected block."])
