"""A few lines before the task that say how tasks of its kind are done. They follow from its words and the schemas."""

import re
from collections.abc import Iterator, Sequence

from agent.tools.tool import Tool
from agent.wording import FILE_NAME, PROPER_NAME, stems

MAX_HINTS = 3
READ_TEXT, READ_TABLE = "workspace_read_file", "workspace_read_table"
COMPARES = re.compile(r"\b(than|over|under|above|below|before|after|between|at least|at most|since)\s+\$?\d", re.I)
RANKS_GROUPS = re.compile(r"\b(?:which|what) (\w+) .*\b(most|fewest|least|highest|lowest|largest|smallest)\b", re.I)
BOUND = re.compile(r"min|max|since|until|before|after|from|start|_[gl]te?$|filter|query|where|^q$", re.I)
ADDS_UP = re.compile(r"\b(total|sum|combined)\b", re.I)


def hints(task: str, tools: Sequence[Tool]) -> list[str]:
    # The lists whose subject the task names, such as shop_list_orders for "orders".
    lists = [tool for tool in tools if tool.server and not tool.writes and tool.item_fields]
    named = [tool for tool in lists if _subject(tool) & stems(task)]
    found = [*_files(task, tools), *_look_up(task, named), *_links(task, named)]
    found += [*(() if named else _holders(task, lists)), *_groups(task, lists)]
    bounded = any(BOUND.search(parameter.name) for tool in named for parameter in tool.parameters)
    if named and COMPARES.search(task) and not bounded:
        found.append("Arguments cannot compare. Get the list, then filter it with `if`.")
    return found[:MAX_HINTS]


def _files(task: str, tools: Sequence[Tool]) -> Iterator[str]:
    if not {READ_TEXT, READ_TABLE} <= {tool.name for tool in tools}:
        return
    suffixes = {name.rpartition(".")[2].lower() for name in FILE_NAME.findall(task)}
    if suffixes & {"txt", "md"}:
        yield f"`{READ_TEXT}(path).splitlines()` gives the lines of a text file."
    if suffixes & {"csv", "tsv", "xlsx"}:
        yield f"`{READ_TABLE}(path)` gives the rows of a table."


def _look_up(task: str, named: Sequence[Tool]) -> Iterator[str]:
    """A name that follows its kind, as in "the order Spring Sale"."""
    for tool in named:
        takes_name = any(parameter.name == "name" for parameter in tool.parameters)
        for found in PROPER_NAME.finditer(task):
            kind = "".join(task[: found.start()].split()[-1:])
            if takes_name and "name" in tool.item_fields and stems(kind) & _subject(tool):
                yield f'Start with `{min(stems(kind))} = {tool.name}(name="{found[0]}")[0]`.'


def _links(task: str, named: Sequence[Tool]) -> Iterator[str]:
    for child in named:
        for parent in named:
            keys = [f"{subject}_id" for subject in _subject(parent) if f"{subject}_id" in child.item_fields]
            if not keys or parent is child or "id" not in parent.item_fields:
                continue
            if re.search(rf"\w.*\b(of|at|in|from|for) (all |the )*{keys[0].removesuffix('_id')}s\b", task, re.I):
                yield f'First make the list `{keys[0]}s`. Then keep the {child.name}() whose "{keys[0]}" is in it.'
            else:
                yield f'"{keys[0]}" in {child.name}() is an "id" of {parent.name}(). Match the two by it.'


def _holders(task: str, lists: Sequence[Tool]) -> Iterator[str]:
    """A task may name fields, and not the list that has them."""
    words = stems(task)
    held = {tool.name: [f'"{field}"' for field in tool.item_fields if field in words] for tool in lists}
    if len(holders := [name for name, fields in held.items() if len(fields) > 1]) == 1:
        yield f"{holders[0]}() has {' and '.join(held[holders[0]])}."


def _groups(task: str, lists: Sequence[Tool]) -> Iterator[str]:
    found = RANKS_GROUPS.search(task)
    if not found or not any((field := found[1].lower()) in tool.item_fields for tool in lists):
        return
    pick = "min" if found[2].lower() in ("fewest", "least", "lowest", "smallest") else "max"
    if ADDS_UP.search(task):
        yield f'Make `totals = {{}}`, add up per "{field}" in a loop, then take `{pick}(totals, key=totals.get)`.'
    elif found[2].lower() in ("most", "fewest", "least"):
        yield f'Make `counts = Counter(...)` of each "{field}", then take `{pick}(counts, key=counts.get)`.'


def _subject(tool: Tool) -> set[str]:
    return stems(tool.name.removeprefix(tool.server))
