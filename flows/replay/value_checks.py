"""Checking a replay's values against the records that come back, as the examples' values held in theirs."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

from agent.runs.trace import Call
from agent.tools.tool import Parameter, Tool
from agent.values import Json, leaves, preview
from agent.words import stems
from flows.language.words import fold
from flows.programs.conversions import ISO_DATE

Record = dict[str, set[str]]  # for each field, such as "labels/name", the texts under it
Reply = tuple[Mapping[str, Json], Call, list[Record]]  # with the arguments of its example
SUGGESTED = 5


def learned(tool: Tool, examples: Sequence[tuple[Mapping[str, Json], Sequence[Call]]]) -> dict[str, Json]:
    """What the examples, each as its arguments and calls, show of one tool. It holds field names, and no data."""
    replies = [
        (arguments, call, records)
        for arguments, calls in examples
        for call in calls
        if call.tool == tool.name and not (call.writes or call.stand_in) and (records := _records(call.reply))
    ]
    filters = {each.name: found for each in tool.parameters if (found := _as_filter(each, replies))}
    lists = {name: found for name in (replies[0][0] if replies else ()) if (found := _as_list(name, replies))}
    return {"filters": filters, "lists": lists} if replies else {}


def _as_filter(parameter: Parameter, replies: Sequence[Reply]) -> dict[str, Json]:
    """The fields in which every record bore what a tool's argument asked for."""
    sent = [(items, records) for _, call, records in replies if (items := _items(call.arguments.get(parameter.name)))]
    numeric = any(item.isdigit() for items, _ in sent for item in items)
    # A required argument, such as an owner, or a number may be in every record by chance.
    if len({tuple(items) for items, _ in sent}) < (2 if parameter.required or numeric else 1):
        return {}
    for exact in (True, False):
        bearing = [(record, items) for items, records in sent for record in records]
        if fields := [f for f in bearing[0][0] if all(_bears(record, [f], items, exact) for record, items in bearing)]:
            return {"fields": fields, "exact": exact}
    return {}


def _as_list(name: str, replies: Sequence[Reply]) -> dict[str, Json]:
    """The fields in which some record had the flow's argument, although the tool was not asked for it."""
    given = [(set(_items(arguments[name], listed=False)), call, records) for arguments, call, records in replies]
    if not all(items and items.isdisjoint(_items(call.arguments)) for items, call, _ in given):
        return {}
    fields = sorted({field for record in given[0][2] for field in record})
    fields = [f for f in fields if all(items <= set(map(fold, _column(records, [f]))) for items, _, records in given)]
    columns = [_column(records, fields[:1]) for _, _, records in given]
    return {"fields": fields, "names": all(len(set(each)) == len(each) > 1 for each in columns)} if fields else {}


def ignored_filter(relied: Mapping[str, Json], tool: Tool, call: Call, untaught: Json) -> str:
    """Some services answer a value that they do not know with every record. No example had the `untaught` values."""
    filters = relied["filters"] if "filters" in relied else _filters_by_name(call, untaught)
    declared = {parameter.name: parameter.schema.get("enum", ()) for parameter in tool.parameters}
    for argument, taught in filters.items():
        value, fields = call.arguments.get(argument), taught["fields"]
        if value in declared.get(argument, ()) or not (items := _items(value)) or not (records := _records(call.reply)):
            continue
        if taught["exact"]:
            lacking = [item for item in items if not any(_bears(record, fields, [item]) for record in records)]
            lacking = lacking or ([] if all(_bears(record, record, items) for record in records) else items)
        else:  # a search, which may also find other forms of a word, and in other fields
            starts = [word[:4] for item in items for word in item.split()]
            lacking = [] if any(_bears(record, record, starts) for record in records) else items
        if lacking:
            found = f"its records do not all have that under {fields[0]}"
            nearest = _nearest(lacking[0], _column(records, fields))
            return f"{call.tool} seems to ignore {argument} = {preview(value, 80)}: {found}.{nearest}"
    return ""


def _filters_by_name(call: Call, untaught: Json) -> dict[str, Json]:
    """Where no example returned a record, an argument is taken to filter the field that is named like it."""
    new = {item for item in _items(untaught) if not item.isdigit()}
    names = [name for name, value in call.arguments.items() if not (call.writes or new.isdisjoint(_items(value)))]
    fields = sorted({field for record in (_records(call.reply) if names else ()) for field in record})
    alike = {
        name: [field for field in fields if stems(field.partition("/")[0]) == stems(name) != set()] for name in names
    }
    return {name: {"fields": found, "exact": False} for name, found in alike.items() if found}


def unlisted_value(relied: Mapping[str, Json], call: Call, arguments: Mapping[str, Json], strictly: bool) -> str:
    """A value that is missing from a list which had those of the examples.

    Unless the field names its records, or `strictly`, no record may be the right answer, and only a misspelling counts.
    """
    for name, taught in relied.get("lists", {}).items():
        items = _items(arguments.get(name), listed=False)
        records = _records(call.reply) if items else []
        column = _column(records, taught["fields"])
        for item in items if column else ():
            if not any(_bears(record, taught["fields"], [item]) for record in records) and (
                strictly or taught["names"] or get_close_matches(item, list(map(fold, column)), 1, 0.8)
            ):
                where = f"{taught['fields'][0]} in what {call.tool} lists"
                return f"{name} is {preview(arguments[name], 80)}, which is no {where}.{_nearest(item, column)}"
    return ""


def _records(reply: Json) -> list[Record]:
    """Those of a list, or of the longest list in a wrapper."""
    inside = reply.values() if isinstance(reply, dict) else [reply]
    records: list[Record] = []
    for item in max((each for each in inside if isinstance(each, list)), key=len, default=[]):
        records.append(defaultdict(set))
        for path, value in leaves(item):
            if value is not None:
                records[-1]["/".join(step for step in path if isinstance(step, str)) or "item"].add(str(value))
    return records


def _items(value: Json, listed: bool = True) -> list[str]:
    """A value's texts. Dates are left out, since they mostly bound a range. `listed` parts a text at its commas."""
    texts = [str(each) for _, each in leaves(value) if isinstance(each, str) or (listed and type(each) is int)]
    parts = [
        fold(part) for text in texts if not ISO_DATE.search(text) for part in (text.split(",") if listed else [text])
    ]
    return [part for part in parts if re.search(r"\w", part)]


def _bears(record: Record, fields: Collection[str], items: Sequence[str], exact: bool = False) -> bool:
    texts = [fold(text) for field in fields for text in record.get(field, ())]
    return any(item == text if exact or item.isdigit() else item in text for text in texts for item in items)


def _column(records: Sequence[Record], fields: Sequence[str]) -> list[str]:
    return [text for record in records for field in fields for text in sorted(record.get(field, ()))]


def _nearest(item: str, column: Sequence[str]) -> str:
    spellings = {fold(text): text for text in column}
    if close := get_close_matches(item, list(spellings), 1):
        return f" Did you mean {preview(spellings[close[0]], 80)}?"
    nearest = get_close_matches(item, list(spellings), SUGGESTED, 0)
    return f" The nearest values there are {', '.join(preview(spellings[each], 80) for each in nearest)}." * bool(
        nearest
    )
