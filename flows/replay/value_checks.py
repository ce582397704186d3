"""Checking a replay's values against the records that come back, as the examples' values held in theirs."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

from agent.runs.trace import Call
from agent.tools.tool import Tool
from agent.values import Json, leaves, preview
from flows.language.words import fold
from flows.programs.conversions import ISO_DATE

Record = dict[str, set[str]]  # for each field, such as "labels/name", the texts under it
SUGGESTED = 5


def learned(tool: Tool, examples: Sequence[tuple[Mapping[str, Json], Sequence[Call]]]) -> dict[str, Json]:
    """What the examples, each as its arguments and calls, show of one tool. It holds field names, and no data."""
    replies = [
        (arguments, call, records)
        for arguments, calls in examples
        for call in calls
        if call.tool == tool.name and not (call.writes or call.stand_in) and (records := _records(call.reply))
    ]
    filters, lists = {}, {}
    for parameter in tool.parameters:
        sent = [
            (items, records) for _, call, records in replies if (items := _items(call.arguments.get(parameter.name)))
        ]
        varied = len({tuple(items) for items, _ in sent}) > 1
        numeric = any(item.isdigit() for items, _ in sent for item in items)
        # A required argument, such as an owner, or a number may be in every record by chance.
        if sent and (varied or not (parameter.required or numeric)):
            for exact in (True,) if numeric else (False, True):
                if fields := [
                    f for f in sent[0][1][0] if all(_bears(r, [f], i, exact) for i, own in sent for r in own)
                ]:
                    filters[parameter.name] = {"fields": fields, "exact": exact}
    for name in replies[0][0] if replies else ():
        given = [(_items(arguments[name], listed=False), call, records) for arguments, call, records in replies]
        if all(
            items and not any(set(items) & set(_items(v)) for v in call.arguments.values()) for items, call, _ in given
        ):
            columns = {
                field: [_column(records, [field]) for *_, records in given]
                for field in sorted(set().union(*given[0][2]))
            }
            for field, own in columns.items():
                if all(set(items) <= set(map(fold, column)) for (items, *_), column in zip(given, own, strict=True)):
                    distinct = all(len(set(column)) == len(column) > 1 for column in own)
                    lists.setdefault(name, {"fields": [], "names": distinct})["fields"].append(field)
    return {"filters": filters, "lists": lists}


def ignored_filter(relied: Mapping[str, Json], tool: Tool, call: Call) -> str:
    """Some services answer a value that they do not know with every record."""
    declared = {parameter.name: parameter.schema.get("enum", ()) for parameter in tool.parameters}
    for argument, taught in relied.get("filters", {}).items():
        value, fields = call.arguments.get(argument), taught["fields"]
        if value in declared.get(argument, ()) or not (items := _items(value)) or not (records := _records(call.reply)):
            continue
        if taught["exact"]:
            lacking = [item for item in items if not any(_bears(record, fields, [item]) for record in records)]
            lacking = lacking or ([] if all(_bears(record, record, items) for record in records) else items)
        else:  # a search, which may also find other forms of a word, and in other fields
            stems = [word[:4] for item in items for word in item.split()]
            lacking = [] if any(_bears(record, record, stems) for record in records) else items
        if lacking:
            return (
                f"{call.tool} seems to ignore {argument} = {preview(value, 80)}: its records do not all have that under "
                f"{fields[0]}, as those of the examples did.{_nearest(lacking[0], _column(records, fields))}"
            )
    return ""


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
        records.append(record := defaultdict(set))
        for path, value in leaves(item):
            if value is not None:
                record["/".join(step for step in path if isinstance(step, str)) or "item"].add(str(value))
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
