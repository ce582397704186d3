"""Lay out a run's result, or a list of calls, as a table."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agent.values import Json, shorten

SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 100, 30, 500
ONE_LINE = 40  # characters
GROUPED_FROM = 10_000
REORDERING = re.compile(r"[\u202a-\u202e\u2066-\u2069]")  # these would make an argument read as another
LABEL = re.compile(r"(?:^|[\W_])(?:ids?|no|number|code|zip|phone|year|value)$|[a-z]Id$|postal", re.IGNORECASE)


@dataclass(frozen=True)
class Cell:
    text: str
    numeric: bool = False

    @property
    def wraps(self) -> bool:
        return len(self.text) > ONE_LINE or "\n" in self.text


@dataclass(frozen=True)
class Table:
    columns: list[str]
    records: Sequence[dict[str, Json]]

    def whole(self) -> Iterator[list[Json]]:
        yield list(self.columns)
        for record in self.records:
            yield [record.get(column) for column in self.columns]

    @property
    def abridged(self) -> bool:
        texts = (as_text(value) for record in self.records for value in record.values())
        too_many = len(self.records) > SHOWN_ROWS or len(self.columns) > SHOWN_COLUMNS
        return too_many or any(len(text) > SHOWN_CHARACTERS for text in texts)

    @property
    def header(self) -> list[Cell]:
        return [Cell(column, bool(self._numbers(column))) for column in self.columns[:SHOWN_COLUMNS]]

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*map(self._cells, self.columns[:SHOWN_COLUMNS]), strict=True))

    @property
    def first_record(self) -> list[tuple[Cell, Cell]]:
        return list(zip(self.header, self.rows[0], strict=True))

    def _values(self, column: str) -> list[Json]:
        return [record.get(column) for record in self.records[:SHOWN_ROWS]]

    def _numbers(self, column: str) -> list[float]:
        """Empty unless the column holds nothing else."""
        values = [value for value in self._values(column) if value is not None]
        return values if all(type(value) in (int, float) for value in values) else []

    def _cells(self, column: str) -> list[Cell]:
        numbers = self._numbers(column)
        grouped = any(abs(number) >= GROUPED_FROM for number in numbers) and not LABEL.search(column)
        texts = ("" if value is None else f"{value:,}" if grouped else as_text(value) for value in self._values(column))
        return [Cell(shorten(text, SHOWN_CHARACTERS), bool(numbers)) for text in texts]


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def table_of(result: Json) -> Table | None:
    """None for a result that is no list and no record."""
    if not result or not isinstance(result, list | dict):
        return None
    items = result if isinstance(result, list) else [result]
    if all(isinstance(item, list) for item in items):
        items = [{f"column {number}": value for number, value in enumerate(item, 1)} for item in items]
    if not all(isinstance(item, dict) for item in items) or not any(items):
        items = [{"value": item} for item in items]
    return Table(list(dict.fromkeys(key for item in items for key in item)), items)


def previewed_table(preview: str) -> Table | None:
    """The records in a preview, if it holds them whole."""
    try:
        result = json.loads(preview)
    except ValueError:
        return None
    records = result if isinstance(result, list) else [result]
    return table_of(records) if all(isinstance(record, dict) for record in records) else None


def parts_of(result: Json, chained: bool) -> list[tuple[str, Json]]:
    """A result in the pieces that are shown apart, each with its title: a chain's results, or a record's lists."""
    if chained and isinstance(result, list):
        return [(f"Part {number}", part) for number, part in enumerate(result, 1)]
    if not isinstance(result, dict) or len(result) > SHOWN_COLUMNS:
        return [("", result)]
    lists = {key: item for key, item in result.items() if item and isinstance(item, list) and isinstance(item[0], dict)}
    rest = {key: item for key, item in result.items() if key not in lists}
    return [*([("", rest)] if rest or not lists else []), *lists.items()]


def calls_table(calls: Sequence[dict[str, Json]]) -> dict[str, Json]:
    """Writes for approval. Nothing is shortened or left out, since exactly these go through."""
    columns = list(dict.fromkeys(name for call in calls for name in call["arguments"]))

    def cells(arguments: dict[str, Json]) -> list[Cell]:
        texts = ((as_text(arguments[name]) or '""') if name in arguments else "" for name in columns)
        return [Cell(REORDERING.sub(lambda found: ascii(found[0])[1:-1], text)) for text in texts]

    rows = [(call["tool"], cells(call["arguments"])) for call in calls]
    only_tool = rows[0][0] if len(rows) == 1 or (columns and len({tool for tool, _ in rows}) == 1) else ""
    first_call = list(zip(columns, rows[0][1], strict=True))
    return {"columns": columns, "rows": rows, "only_tool": only_tool, "first_call": first_call}
