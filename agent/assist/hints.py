"""Lines before the task: the functions that it names, how to look a record up, and how to join two lists."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from agent.tools.tool import Tool
from agent.words import PROPER_NAME, stands_in, stems

MAX_HINTS = 3


def hints(task: str, tools: Sequence[Tool]) -> list[str]:
    # The lists whose subject the task names, such as shop_list_orders for "orders".
    lists = [tool for tool in tools if tool.server and not tool.writes and tool.item_fields]
    named = [tool for tool in lists if _subject(tool) & stems(task)]
    steps = [*_look_up(task, named, lists), *_links(task, named, tools)][:MAX_HINTS]
    return [*_functions(task, named or _holders(task, lists), tools), *steps]


def _holders(task: str, lists: Sequence[Tool]) -> list[Tool]:
    """The list that alone has a field which the task names."""
    holders = ([tool for tool in lists if word in tool.item_fields] for word in sorted(stems(task)))
    return next((found for found in holders if len(found) == 1), [])


def _functions(task: str, named: Sequence[Tool], tools: Sequence[Tool]) -> Iterator[str]:
    """It attends to what it has just read, so the functions for the task's records are named again."""
    subjects = {stem for tool in named for stem in _subject(tool)}
    changers = [tool for tool in tools if tool.server and tool.writes and _subject(tool) & subjects]
    for tool in named[:2]:
        # A choice that the task names may be a filter, its opposite, or a new value.
        fields = tool.item_fields.items()
        said = [
            f"{name} {each!r}" for name, schema in fields for each in schema.get("enum", ()) if stands_in(each, task)
        ]
        mentioned = f" The task mentions {' and '.join(said[:4])}." if said else ""
        yield f"{tool.name}() gives dicts with {', '.join(list(tool.item_fields)[:12])}.{mentioned}"
    if changers:
        calls = (f"{tool.name}({', '.join(each.name for each in tool.parameters[:6])})" for tool in changers[:4])
        yield f"Only if the task asks for a change: {', '.join(calls)}."


def _look_up(task: str, named: Sequence[Tool], lists: Sequence[Tool]) -> Iterator[str]:
    """A name that follows its kind, as in "the order Spring Sale", or the only one in a task that names a field."""
    for tool in named or _holders(task, lists):
        for found in PROPER_NAME.finditer(task):
            kind = "".join(task[: found.start()].split()[-1:])
            if "name" in tool.item_fields and (stems(kind) & _subject(tool) or (not named and " " in found[0])):
                kept = f'[x for x in {tool.name}() if x["name"] == "{found[0]}"]'
                matches = f'{tool.name}(name="{found[0]}")' if _takes(tool, "name") else kept
                yield f"Start with `{min(stems(kind) & _subject(tool) or _subject(tool))} = {matches}[0]`."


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
            yield f"First find the {item}. Then `{kind} = {_by_id(parent, key, its_id, tools)}`."
        elif kind in re.findall(r"\w+", words[mention(parent)].lower()):
            kept = f'[x for x in {child.name}() if x["{key}"] == {kind}["id"]]'
            direct = f'{child.name}({key}={kind}["id"])' if _takes(child, key) else kept
            yield f"First find the {kind}. Then get its {item}s with `{direct}`."
        else:
            yield (
                f'First get only the {kind}s that the task means. Then `ids = [x["id"] for x in {kind}s]` '
                f'and `{item}s = [x for x in {child.name}() if x["{key}"] in ids]`.'
            )


def _by_id(listing: Tool, key: str, value: str, tools: Sequence[Tool]) -> str:
    for tool in tools:
        needed = [parameter.name for parameter in tool.parameters if parameter.required]
        if not tool.writes and needed in ([key], ["id"]) and _subject(tool) == _subject(listing):
            return f"{tool.name}({value})"
    return f'[x for x in {listing.name}() if x["id"] == {value}][0]'


def _takes(tool: Tool, name: str) -> bool:
    return any(parameter.name == name for parameter in tool.parameters)


def _subject(tool: Tool) -> set[str]:
    return stems(tool.name.removeprefix(tool.server))
