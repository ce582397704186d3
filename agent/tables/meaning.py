"""What cells mean. One such as 1.250 or 03/04/2026 is read as the rest of its table is written, or not at all."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from agent.tables.cells import NO_RESULT, BadTable, Cell, Unclear
from agent.tables.dates import date_readings, stored_moment
from agent.tables.numbers import is_code, is_number, number_readings, unit_of
from agent.tables.reading import Table
from agent.values import Json

MARK_OF_SEPARATOR = {",": "point", ";": "comma"}  # where the comma is the decimal mark, it cannot separate cells


@dataclass(frozen=True)
class Kind:
    readings: Callable[[str], dict[str, Json]]  # of a text, by the convention under which each holds
    stored: Callable[[Cell], Json]
    choice: str
    remedy: str


NUMBERS = Kind(
    number_readings,
    lambda cell: cell.value if is_number(cell.value) else None,
    "decimal_mark",
    "Choose whether decimals follow a point or a comma (decimal_mark).",
)
DATES = Kind(date_readings, stored_moment, "date_order", "Choose day-first or month-first (date_order).")


def meanings(table: Table, names: Collection[str], kind: Kind) -> dict[str, list[Json]]:
    """The values in some columns of one kind, with None for each cell that has none."""
    shown = {name: _conventions(table.column(name), kind) for name in names}
    hinted = {mark for sign, mark in MARK_OF_SEPARATOR.items() if kind is NUMBERS and sign == table.separator}
    chosen, elsewhere = getattr(table.choices, kind.choice), hinted.union(*shown.values())

    def meaning(name: str, row: int, cell: Cell) -> Json:
        if cell.value is not None:
            return kind.stored(cell)
        readings = kind.readings(cell.text)
        if chosen:
            return readings.get(chosen)
        if len(values := set(readings.values())) < 2:
            return next(iter(values), None)
        if len(conventions := shown[name] or elsewhere) == 1:
            return readings[next(iter(conventions))]
        either = " or ".join(map(str, readings.values()))
        raise Unclear(f"In row {row}, {name} is {cell.text}, which may mean {either}. {kind.remedy}", kind.choice)

    return {name: [meaning(name, row, cell) for row, cell in table.column(name)] for name in names}


def records(table: Table, as_text: Collection[str] = ()) -> list[dict[str, Json]]:
    """The rows for code that knows no types: a column of numbers gives numbers, and one of dates gives ISO dates."""
    if table.records is not None:
        return table.records
    if unknown := [name for name in as_text if name not in table.columns]:
        raise BadTable(f"{table.name} has no column {unknown[0]!r}. It has: {', '.join(table.columns)}.")
    cells = {name: [cell for _, cell in table.column(name)] for name in table.columns}
    free = {name: column for name, column in cells.items() if name not in as_text}
    for name, column in free.items():
        if NO_RESULT in column:
            raise BadTable(f"In row {table.rows[column.index(NO_RESULT)].number}, {name} {NO_RESULT.problem}.")
    values = {name: [_flag(cell) for cell in column] for name, column in free.items() if _holds(column, _is_flag)}
    dated = [name for name, column in free.items() if _holds(column, lambda cell: _is_of(DATES, cell))]
    values |= meanings(table, [name for name, column in free.items() if _holds_amounts(column)], NUMBERS)
    values |= meanings(table, dated, DATES)
    columns = [
        [cell.text or None if value is None else value for cell, value in zip(column, values[name], strict=True)]
        if name in values
        else [cell.text or None for cell in column]
        for name, column in cells.items()
    ]
    return [dict(zip(cells, row, strict=True)) for row in zip(*columns, strict=True)]


def _conventions(column: Iterable[tuple[int, Cell]], kind: Kind) -> set[str]:
    """Those that some cell cannot be read without."""
    readings = (kind.readings(cell.text) for _, cell in column if cell.value is None)
    return {next(iter(each)) for each in readings if len(each) == 1}


def _is_of(kind: Kind, cell: Cell) -> bool:
    return bool(kind.readings(cell.text)) if cell.value is None else kind.stored(cell) is not None


def _holds(column: list[Cell], fits: Callable[[Cell], bool]) -> bool:
    """A few words such as n/a stay text among the values. Anything else that does not fit makes it a column of text."""
    others = [cell for cell in column if cell.text and not cell.problem and not fits(cell)]
    filled = sum(bool(cell.text and not cell.problem) for cell in column)
    return len(others) * 2 <= filled > 0 and not any(re.search(r"\d", cell.text) for cell in others)


def _holds_amounts(column: list[Cell]) -> bool:
    if not _holds(column, lambda cell: _is_of(NUMBERS, cell)):
        return False
    texts = {cell.text for cell in column if _is_of(NUMBERS, cell)}
    # 1.10 beside 1.1 is a section or a version. As a number, or without its currency, a cell would equal another.
    twins = any(re.fullmatch(r"\d+\.\d*[1-9]0+", text) and text.rstrip("0") in texts for text in texts)
    currencies = {unit_of(text) for text in texts if not text.isdecimal()} - {"", "%"}
    return not (twins or len(currencies) > 1 or any(map(is_code, column)))


def _is_flag(cell: Cell) -> bool:
    return _flag(cell) is not None


def _flag(cell: Cell) -> bool | None:
    return cell.value if isinstance(cell.value, bool) else {"true": True, "false": False}.get(cell.text.lower())
