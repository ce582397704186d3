"""Lay out a run's result as tables, which can be sorted and filtered."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from agent.values import Json, shorten
from cuga_site.chat.results.readable import readable, without_noise, without_stand_ins

PAGE_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 50, 60, 500
ONE_LINE = 40  # characters
GROUPED_FROM = 10_000
LABEL = re.compile(r"(?:^|[\W_])(?:ids?|no|number|code|zip|phone|year|value)$|[a-z]Id$|postal", re.IGNORECASE)
DECIMAL = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?", re.ASCII)
DIGITS = re.compile(r"(\d{1,30})", re.ASCII)


@dataclass(frozen=True)
class Cell:
    text: str
    numeric: bool = False

    @property
    def wraps(self) -> bool:
        return any(len(line) > ONE_LINE for line in self.text.splitlines())


@dataclass(frozen=True)
class Table:
    columns: list[str]
    records: Sequence[list[Json]]  # each has a value for each column
    is_record: bool = False  # then it lists the names and values of one record

    def whole(self) -> Iterator[list[Json]]:
        """For a download, with the header first."""
        yield list(self.columns)
        for record in self.records:
            yield [_text(value) if isinstance(value, dict | list) else without_noise(value) for value in record]

    def filtered(self, words: str, column: int | None = None) -> "Table":
        """The rows that hold each of the words."""
        wanted = _folded(words).split()

        def holds(record: list[Json]) -> bool:
            values = record if column is None else [record[column]]
            grouped = (f"{value:,}" for value in values if type(value) in (int, float))  # as a cell may show it
            text = _folded("\n".join([*map(_text, values), *grouped]))
            return all(word in text for word in wanted)

        return replace(self, records=list(filter(holds, self.records))) if wanted else self

    def sorted(self, column: int, descending: bool = False) -> "Table":
        """Empty cells come last either way."""
        filled = [record for record in self.records if record[column] not in (None, "")]
        filled.sort(key=lambda record: _rank(record[column]), reverse=descending)
        return replace(self, records=filled + [record for record in self.records if record[column] in (None, "")])

    def values(self, column: int) -> list[Json]:
        return [record[column] for record in self.records if record[column] not in (None, "")]

    @property
    def abridged(self) -> bool:
        texts = (_text(value) for record in self.records for value in record)
        return len(self.columns) > SHOWN_COLUMNS or any(len(text) > SHOWN_CHARACTERS for text in texts)

    @cached_property
    def header(self) -> list[Cell]:
        return [Cell(name, bool(self._numbers(index))) for index, name in enumerate(self.columns[:SHOWN_COLUMNS])]

    @cached_property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*map(self._cells, range(len(self.header))), strict=True))

    def _numbers(self, column: int) -> list[float]:
        """Empty unless the column holds nothing else."""
        values = self.values(column)
        return values if all(type(value) in (int, float) for value in values) else []

    def _cells(self, column: int) -> Iterator[Cell]:
        numbers = self._numbers(column)
        grouped = any(abs(number) >= GROUPED_FROM for number in numbers) and not LABEL.search(self.columns[column])
        for value in (record[column] for record in self.records):
            text = f"{without_noise(value):,}" if grouped and value not in (None, "") else _text(value)
            yield Cell(shorten(text, SHOWN_CHARACTERS), bool(numbers))


def number_in(value: Json) -> float | None:
    """Services often send amounts as text."""
    if isinstance(value, str) and DECIMAL.fullmatch(value):
        return float(value)
    return value if type(value) in (int, float) else None


def table_of(result: Json) -> Table | None:
    """None for a result that is no list and no record."""
    if not result or not isinstance(result, list | dict):
        return None
    if isinstance(result, dict):
        return _table_of_record(result)
    items = result
    if all(isinstance(item, list) for item in items):
        items = [{f"column {number}": value for number, value in enumerate(item, 1)} for item in items]
    if not all(isinstance(item, dict) for item in items) or not any(items) or _is_sparse(items):
        return Table(["value"], [[item] for item in result])
    paths = _paths(items, SHOWN_COLUMNS)
    return Table([".".join(path) for path in paths], [[_at(item, path) for path in paths] for item in items])


def previewed_table(preview: str) -> Table | None:
    """The records in a dry run's preview, if it holds them whole."""
    try:
        result = without_stand_ins(json.loads(preview))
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
    lists = {key: item for key, item in result.items() if _is_a_table_itself(item)}
    rest = {key: item for key, item in result.items() if key not in lists}
    return [*([("", rest)] if rest or not lists else []), *lists.items()]


def _is_a_table_itself(value: Json) -> bool:
    return bool(value) and isinstance(value, list) and (isinstance(value[0], dict) or len(value) > PAGE_ROWS)


def _is_sparse(records: list[dict[str, Json]]) -> bool:
    """As where each has a key of its own, which would make a table of rows by rows."""
    keys = len({key for record in records for key in record})
    return keys > SHOWN_COLUMNS and keys * len(records) > 20 * sum(map(len, records))


def _table_of_record(record: dict[str, Json]) -> Table:
    items = list(record.values())
    if len(items) > 1 and all(item and isinstance(item, dict) and item.keys() == items[0].keys() for item in items):
        alike = table_of(items)
        assert alike is not None
        return Table(["name", *alike.columns], [[key, *row] for key, row in zip(record, alike.records, strict=True)])
    rows = [[".".join(path), _at(record, path)] for path in _paths([record], None)]
    return Table(["name", "value"], rows, is_record=True)


def _paths(records: Sequence[dict[str, Json]], most: int | None) -> list[tuple[str, ...]]:
    """The keys that lead to each column. A nested record gets columns of its own while there is room."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    paths: list[tuple[str, ...]] = []
    for done, key in enumerate(keys, 1):
        room = None if most is None else most - len(paths) - (len(keys) - done)
        values = [record[key] for record in records if record.get(key) is not None] if room is None or room > 0 else []
        inner = _paths(values, room) if all(isinstance(value, dict) for value in values) else []
        paths += [(key, *path) for path in inner] if inner and (room is None or len(inner) <= room) else [(key,)]
    return paths


def _at(record: Json, path: tuple[str, ...]) -> Json:
    for key in path:
        record = None if record is None else record.get(key)
    return record


def _text(value: Json) -> str:
    return "" if value is None or value in ([], {}) else readable(value)


def _folded(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    return "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)).casefold()


def _rank(value: Json) -> tuple[int, Json]:
    """Numbers come by size, and "Room 9" before "Room 10"."""
    if (number := number_in(value)) is not None:
        return 0, number
    return 1, [int(piece) if index % 2 else piece for index, piece in enumerate(DIGITS.split(_folded(_text(value))))]
