"""Lay out writes for a person to judge. Nothing is shortened or left out, since exactly these go through."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from agent.runs.write_meanings import name_key
from agent.values import Json, canonical
from cuga_site.chat.results.readable import readable

REORDERING = re.compile(r"[\u202a-\u202e\u2066-\u2069]")  # these would make an argument read as another
ONE_LINE = 40  # characters
FILTERED_FROM = 12  # writes


@dataclass(frozen=True)
class Argument:
    name: str
    about: str  # what the service's description says of it
    text: str
    record: str = ""  # the name of the record that it identifies

    @property
    def wraps(self) -> bool:
        return len(self.text) > ONE_LINE


@dataclass(frozen=True)
class Row:
    index: int  # among all the calls
    arguments: list[Argument]
    optional: bool
    left_out: bool


@dataclass(frozen=True)
class Group:
    """The calls of one tool."""

    tool: str
    summary: str
    common: list[Argument]  # the same in each call
    rows: list[Row]

    @property
    def offers_choice(self) -> bool:
        return any(row.optional for row in self.rows)


def calls_table(
    calls: Sequence[Json], meanings: Json = None, optional: Collection[int] = (), left_out: Collection[int] = ()
) -> dict[str, Json]:
    """`meanings` is as an approval has it. The calls at `optional` get a box, and those at `left_out` a mark."""
    by_tool: dict[str, dict[int, Json]] = defaultdict(dict)
    for index, call in enumerate(calls):
        by_tool[call["tool"]][index] = call["arguments"]
    marks = set(optional or ()), set(left_out or ())
    groups = [_group(tool, given, (meanings or {}).get(tool, {}), *marks) for tool, given in by_tool.items()]
    return {"groups": groups, "count": len(calls), "offers_filter": len(calls) >= FILTERED_FROM}


def merged_meanings(questions: Iterable[Json]) -> dict[str, Json]:
    merged: dict[str, Json] = {}
    for question in questions:
        for tool, meaning in question.get("meanings", {}).items():
            merged[tool] = meaning | {"names": merged.get(tool, {}).get("names", {}) | meaning["names"]}
    return merged


def _group(tool: str, calls: dict[int, Json], meaning: Json, optional: set[int], left_out: set[int]) -> Group:
    names, first = list(dict.fromkeys(name for given in calls.values() for name in given)), next(iter(calls.values()))

    def is_common(name: str) -> bool:
        return all(name in given and canonical(given[name]) == canonical(first[name]) for given in calls.values())

    common = [name for name in first if is_common(name)]
    varying = [name for name in names if name not in common]
    rows = [
        Row(index, [_argument(name, given, meaning) for name in varying], index in optional, index in left_out)
        for index, given in calls.items()
    ]
    return Group(tool, meaning.get("summary", ""), [_argument(name, first, meaning) for name in common], rows)


def _argument(name: str, given: dict[str, Json], meaning: Json) -> Argument:
    about, value = meaning.get("arguments", {}).get(name, ""), given.get(name)

    def record(id: Json) -> str:
        return meaning.get("names", {}).get(name_key(name, id), "")

    if isinstance(value, list) and any(map(record, value)):
        text = "\n".join(f"{readable(id)} ({record(id)})" if record(id) else readable(id) for id in value)
    else:
        text = (readable(value) or "(empty)") if name in given else ""
    return Argument(name, about, _in_true_order(text), _in_true_order(record(value)))


def _in_true_order(text: str) -> str:
    return REORDERING.sub(lambda found: ascii(found[0])[1:-1], text)
