"""A flow's arguments from a table: text gets what the sheet shows, and a number or a date what the cell means."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time

from agent.errors import Refused
from agent.tables.cells import Cell, Unclear
from agent.tables.meaning import DATES, NUMBERS, meanings
from agent.tables.numbers import has_lost_digits, is_number, unit_of
from agent.tables.reading import Table, plain_name
from agent.values import Json, shorten
from flows.language.parameters import Parameter
from flows.language.values.readings import readings
from flows.models import FlowVersion

Mapped = dict[str, str | None]  # the column of each parameter, or None for its default
MOMENT = re.compile(r"(?P<day>\d{4}-\d\d-\d\d)?(?:(?P<gap>[T ]|^)(?P<clock>\d\d:\d\d(?::\d\d)?))?")
LOST_DIGITS = "which a spreadsheet has rounded. Format the column as text, and enter all its digits again"


@dataclass(frozen=True)
class ReadRow:
    line: int
    cells: dict[str, Json]  # by column. One that an argument was read from holds what it meant, in a plain spelling.
    given: dict[str, Json]
    problem: str


def mapped_columns(table: Table, signature: list[Parameter], chosen: Mapping[str, str | None]) -> Mapped:
    """Each parameter takes the column that was chosen for it, or else the one that is headed like it."""
    taken, found = ", ".join(each.name for each in signature) or "no argument", shorten(", ".join(table.columns), 300)
    if unknown := chosen.keys() - {each.name for each in signature}:
        raise Refused(f"There is no parameter {shorten(min(unknown), 80)}. The flow takes: {taken}.")
    mapped: Mapped = {}
    for each in signature:
        named = [chosen[each.name]] if each.name in chosen else headed_like(table, each.name)
        if len(named) > 1:
            raise Unclear(f"{table.name} has more than one column for {each.name}. Choose one (columns).", "columns")
        mapped[each.name] = column = (named and named[0]) or None
        if column not in table.columns and (column or each.required):
            missing = f"{table.name} has no column headed {shorten(column or each.name, 80)}"
            raise Unclear(f"{missing}. Choose the one for {each.name} (columns) of: {found}.", "columns")
    if not any(mapped.values()):
        raise Unclear(f"No column of {table.name} is named like a parameter. The flow takes: {taken}.", "columns")
    return mapped


def headed_like(table: Table, name: str) -> list[str]:
    # A heading that stands twice gets its position appended when it is read.
    headings = {column: column.removesuffix(f"_{index + 1}") for column, index in table.columns.items()}
    twice = [column for column, heading in headings.items() if heading != column and heading in table.columns]
    return [
        column
        for column in table.columns
        if plain_name(name) in (plain_name(column), column in twice and plain_name(headings[column]))
    ]


def read_rows(table: Table, version: FlowVersion, mapped: Mapped) -> Iterator[ReadRow]:
    """Raises Unclear at once if a cell can be read in two ways."""
    used = [(each, column) for each in version.signature if (column := mapped[each.name])]
    layouts = {each.name: _taught_layout(version, each) for each, _ in used}
    numbers = meanings(table, {column for each, column in used if each.type in ("int", "float")}, NUMBERS)
    moments = meanings(table, {column for each, column in used if layouts[each.name]}, DATES)
    in_points = {each.name for each, _ in used if _counts_percent(version, each)}

    def argument(parameter: Parameter, column: str, index: int, cell: Cell) -> Json:
        if cell.problem:
            raise Refused(f"{parameter.name} {cell.problem}.")
        if parameter.type != "float" and has_lost_digits(cell):
            raise Refused(f"{parameter.name} is {cell.text}, {LOST_DIGITS}.")
        if parameter.type in ("int", "float"):
            if (number := numbers[column][index]) is None:
                wanted = "a whole number" if parameter.type == "int" else "a number"
                raise Refused(f'{parameter.name} is "{shorten(cell.text, 80)}", but has to be {wanted}.')
            return round(number * 100, 12) if parameter.name in in_points and unit_of(cell.text) == "%" else number
        if (layout := layouts[parameter.name]) and (moment := moments[column][index]):
            return _laid_out(moment, layout)
        is_meant = isinstance(cell.value, list | dict) or (
            parameter.type != "str" and isinstance(cell.value, int | float)
        )
        return cell.value if is_meant and (parameter.type != "list[str]" or not is_number(cell.value)) else cell.text

    def rows() -> Iterator[ReadRow]:
        for index, line in enumerate(table.rows):
            cells: dict[str, Json] = {name: line.at(position).text for name, position in table.columns.items()}
            given, problem = dict[str, Json](), ""
            for parameter, column in used:
                try:
                    if (cell := line.at(table.columns[column])).text:
                        given[parameter.name] = cells[column] = argument(parameter, column, index, cell)
                except Refused as refusal:
                    problem = problem or str(refusal)
            yield ReadRow(line.number, cells, given, problem)

    return rows()


def _taught_layout(version: FlowVersion, parameter: Parameter) -> re.Match[str] | None:
    """How the examples wrote it, if they all gave a date, a time or both."""
    taught = [example["arguments"].get(parameter.name) for example in version.taught]
    found = [MOMENT.fullmatch(each) if isinstance(each, str) and each else None for each in taught]
    return found[0] if found and all(found) else None


def _laid_out(moment: str, layout: re.Match[str]) -> str:
    """One that has more or other parts than the examples is passed on whole, for the flow's checks to judge."""
    found = MOMENT.fullmatch(moment)
    if not found or bool(found["day"]) != bool(layout["day"]) or not layout["clock"]:
        return moment
    clock = time.fromisoformat(found["clock"] or "00:00")
    exactness = "seconds" if clock.second or layout["clock"].count(":") > 1 else "minutes"
    return f"{found['day'] or ''}{layout['gap']}{clock.isoformat(exactness)}"


def _counts_percent(version: FlowVersion, parameter: Parameter) -> bool:
    """A flow that was taught "15%" as 15 gets 25 for a cell of 25%, and any other gets 0.25."""
    return parameter.type in ("int", "float") and any(
        (reading.kind, reading.value) == ("percent", example["arguments"].get(parameter.name))
        for example in version.taught
        for reading in readings(example["task"], date.fromisoformat(example["today"]))
    )
