"""A few lines before the task that say how tasks of its kind are done. They follow from its words and the schemas."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from agent.assist.filter_checks import narrows_nothing
from agent.assist.open_calls import READ_TEXT
from agent.assist.task_words import FILE_NAME
from agent.tools.tool import Tool
from agent.words import PROPER_NAME, stems

MAX_HINTS = 3
READ_TABLE = "workspace_read_table"
ID = re.compile(r"id|.*_id|.*Id")
COMPARES = re.compile(r"\b(than|over|under|above|below|before|after|between|at least|at most|since)\s+\$?\d", re.I)
RANKS_GROUPS = re.compile(r"\b(?:which|what) (\w+) .*\b(most|fewest|least|highest|lowest|largest|smallest)\b", re.I)
BOUND = re.compile(r"min|max|since|until|before|after|from|start|_[gl]te?$|filter|query|where|^q$", re.I)
GROUPS_BY = re.compile(r"\b(?:per|by|each|every) (\w+)", re.I)
EXTREME = re.compile(r"\b(?:(highest|largest|biggest|greatest|most)|lowest|smallest|fewest|least)\b", re.I)
PAST_PERIOD = re.compile(r"\b(?:last|past) (\d+) (day|week)s\b", re.I)
SETS_MANY = re.compile(r"\b(?:all|every|each)\b.* (?:as|to) (\w+)\W*$", re.I)
ADDS_UP = re.compile(r"\b(total|sum|combined)\b", re.I)


def hints(task: str, tools: Sequence[Tool]) -> list[str]:
    # The lists whose subject the task names, such as shop_list_orders for "orders".
    lists = [tool for tool in tools if tool.server and not tool.writes and tool.item_fields]
    named = [tool for tool in lists if _subject(tool) & stems(task)]
    found = [*_files(task, tools), *_look_up(task, named), *_links(task, named, tools)]
    found += [*(() if named else _holders(task, lists)), *_groups(task, lists), *_period(task, named)]
    bounded = any(BOUND.search(parameter.name) for tool in named for parameter in tool.parameters)
    if named and COMPARES.search(task) and not bounded:
        found.append("Arguments cannot compare. Get the list, then filter it with `if`.")
    return [*found, *_change(task, tools)][:MAX_HINTS]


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
        for found in PROPER_NAME.finditer(task):
            kind = "".join(task[: found.start()].split()[-1:])
            if "name" in tool.item_fields and stems(kind) & _subject(tool):
                kept = f'[x for x in {tool.name}() if x["name"] == "{found[0]}"]'
                matches = f'{tool.name}(name="{found[0]}")' if _takes(tool, "name") else kept
                yield f"Start with `{min(stems(kind))} = {matches}[0]`."


def _links(task: str, named: Sequence[Tool], tools: Sequence[Tool]) -> Iterator[str]:
    """How to get from the list that the task narrows, which it names last, to the one that it asks about."""
    words = task.split()

    def mention(tool: Tool) -> int:
        return next(place for place, word in enumerate(words) if stems(word) & _subject(tool))

    for child, parent in permutations(named, 2):
        kind = next((kind for kind in sorted(_subject(parent)) if f"{kind}_id" in child.item_fields), None)
        if kind is None or "id" not in parent.item_fields:
            continue
        key, item = f"{kind}_id", min(stems(words[mention(child)]) & _subject(child))
        if mention(parent) < mention(child):
            its_id = f'{item}["{key}"]'
            yield f"{_first_find(item, child, task, named)} Then `{kind} = {_by_id(parent, key, its_id, tools)}`."
        elif kind in re.findall(r"\w+", words[mention(parent)].lower()):
            kept = f'[x for x in {child.name}() if x["{key}"] == {kind}["id"]]'
            direct = f'{child.name}({key}={kind}["id"])' if _takes(child, key) else kept
            yield f"{_first_find(kind, parent, task, named)} Then get its {item}s with `{direct}`."
        else:
            yield (
                f'First get the {kind}s. Then `ids = [x["id"] for x in {kind}s]` '
                f'and `{item}s = [x for x in {child.name}() if x["{key}"] in ids]`.'
            )


def _first_find(item: str, listing: Tool, task: str, named: Sequence[Tool]) -> str:
    fields = listing.item_fields.items()
    numbers = [name for name, field in fields if field.get("type") in ("integer", "number") and not ID.fullmatch(name)]
    meant = [name for name in numbers if stems(name) <= stems(task)] or numbers
    if not (extreme := EXTREME.search(task)) or len(meant) != 1 or not narrows_nothing(task, named):
        return f"First find the {item}."
    return f'First `{item} = {"max" if extreme[1] else "min"}({listing.name}(), key=lambda x: x["{meant[0]}"])`.'


def _by_id(listing: Tool, key: str, value: str, tools: Sequence[Tool]) -> str:
    for tool in tools:
        needed = [parameter.name for parameter in tool.parameters if parameter.required]
        if not tool.writes and needed in ([key], ["id"]) and _subject(tool) == _subject(listing):
            return f"{tool.name}({value})"
    return f'[x for x in {listing.name}() if x["id"] == {value}][0]'


def _takes(tool: Tool, name: str) -> bool:
    return any(parameter.name == name for parameter in tool.parameters)


def _holders(task: str, lists: Sequence[Tool]) -> Iterator[str]:
    """A task may name fields, and not the list that has them."""
    words = stems(task)
    held = {tool.name: [f'"{field}"' for field in tool.item_fields if field in words] for tool in lists}
    if len(holders := [name for name, fields in held.items() if len(fields) > 1]) == 1:
        yield f"{holders[0]}() has {' and '.join(held[holders[0]])}."


def _groups(task: str, lists: Sequence[Tool]) -> Iterator[str]:
    fields, found = {field for tool in lists for field in tool.item_fields}, RANKS_GROUPS.search(task)
    if not found or (field := found[1].lower()) not in fields:
        if (per := GROUPS_BY.search(task)) and (field := per[1].lower()) in fields and ADDS_UP.search(task):
            yield f'Make `totals = {{}}`, and add up per "{field}" in a loop.'
        return
    pick = "min" if found[2].lower() in ("fewest", "least", "lowest", "smallest") else "max"
    if ADDS_UP.search(task):
        yield f'Make `totals = {{}}`, add up per "{field}" in a loop, then take `{pick}(totals, key=totals.get)`.'
    elif found[2].lower() in ("most", "fewest", "least"):
        yield f'Make `counts = Counter(...)` of each "{field}", then take `{pick}(counts, key=counts.get)`.'


def _period(task: str, named: Sequence[Tool]) -> Iterator[str]:
    dates = [name for tool in named for name, field in tool.item_fields.items() if "date" in str(field.get("format"))]
    if (found := PAST_PERIOD.search(task)) and dates:
        field = next((name for name in dates if stems(name) & stems(task)), dates[0])
        start = f"str(date.today() - timedelta({found[2].lower()}s={found[1]}))"
        yield f'Start with `start = {start}`. Then keep those with `x["{field}"] >= start`.'


def _change(task: str, tools: Sequence[Tool]) -> Iterator[str]:
    """Many records are to get one of a field's choices, as in "mark all late orders as cancelled"."""
    if not (found := SETS_MANY.search(task)):
        return
    for tool in (tool for tool in tools if tool.writes and _subject(tool) & stems(task)):
        needed = [parameter.name for parameter in tool.parameters if parameter.required]
        for parameter in tool.parameters:
            if len(needed) == 1 and ID.fullmatch(needed[0]) and found[1] in parameter.schema.get("enum", ()):
                yield f'Change each with `{tool.name}(x["id"], {parameter.name}="{found[1]}")`.'


def _subject(tool: Tool) -> set[str]:
    return stems(tool.name.removeprefix(tool.server))
