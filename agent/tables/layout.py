"""Find the table on a sheet: its headings, and the rows that are data. What is left in doubt is put to a person."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from math import isclose
from statistics import mode

from agent.tables.cells import Cell, Line, Unclear
from agent.tables.dates import date_readings
from agent.tables.numbers import is_number, number_readings
from agent.values import shorten

SAMPLE = 50  # rows among which the headings are sought
ADDRESS = re.compile(r"\S+@\S+\.\w+\b|https?://|(?:true|false)$", re.I)
YEAR = re.compile(r"(?:19|20)\d\d")
# A word alone leaves no row out: it says which rows to add up.
TOTAL = re.compile(r"(?:grand |sub-?|zwischen|gesamt)?(?:totaa?l[es]?|sum(?:me|a)?|gesamt|итого|合計|合计)\b", re.I)


def find_header(lines: list[Line], has_names: Callable[[Line], bool]) -> Line:
    """`has_names` knows the headings that the caller expects, if it expects any."""
    lines = lines[:SAMPLE]
    if named := next(filter(has_names, lines), None):
        return named
    widths = [width for line in lines if (width := _width(line)) > 1]
    usual = mode(widths) if len(widths) > 1 or (widths and len(lines) < 3) else 1
    spaced = {line.number for above, line in pairwise(lines) if line.number > above.number + 1}
    worded = [line for line in lines if is_wording(line, lines) and _width(line) * 2 > usual]
    if not worded:
        raise _no_header(next((line for line in lines if _width(line) * 2 > usual), lines[0]))

    def proof(line: Line) -> int:
        """In how many columns it has words where a row of data would have a number or a date."""
        typed = _typed_columns(lines[lines.index(line) + 1 :])
        return len(typed) if all(line.at(index).text for index in typed - {0}) and typed & {*line.filled} else 0

    header = worded[0]
    for line in worded[1:]:
        wider = _width(line) > _width(header) and (usual > _width(header) or line.number == header.number + 1)
        completes = bool({*header.filled} - {*line.filled})  # as the lower of two rows of headings does
        if wider and (line.number in spaced or proof(line) > (not completes)):
            header = line
        elif _texts(line) != _texts(header) and (
            wider or (line.number in spaced and (proof(line) or (usual == 1 and line is lines[1])))
        ):
            raise _two_headers(header, line)
    above = lines[: lines.index(header)]
    if not (header.number in spaced and proof(header)):
        if wide := next((line for line in above if _width(line) >= _width(header)), None):
            raise _two_headers(wide, header)
        if above and header.number not in spaced and not proof(header):
            raise _two_headers(above[-1], header)
    return header


def headings(header: Line | None, above: Line | None, rows: list[Line]) -> dict[str, int]:
    """Each column's name and position. A heading that is merged with the cell above it stands in that one."""
    used = {index for line in rows[:SAMPLE] for index in line.filled} | {*(header.filled if header else ())}
    if not header:
        used = {index for line in rows for index in line.filled}
    columns: dict[str, int] = {}
    for index in sorted(index for index in used if not header or index < len(header.cells)):
        upper = above.at(index).text if above and len(above.filled) > 1 else ""
        name = " ".join(((header and header.at(index).text) or upper).split()) or f"column_{index + 1}"
        while name in columns:
            name = f"{name}_{index + 1}"
        columns[name] = index
    return columns


def repeats(header: Line, line: Line) -> bool:
    """Files that were joined, and printed pages, repeat their headings."""
    return line.at(0).text == header.at(0).text and len(header.filled) > 1 and _texts(line) == _texts(header)


def summary_rows(rows: list[Line]) -> Iterator[tuple[Line, str, bool]]:
    """The rows that look like units, totals or a footnote, each with what it looks like and whether that is sure."""
    if len(rows) < 2:
        return
    typed, first, last = _typed_columns(rows[:SAMPLE]), rows[0], rows[-1]
    always = set.intersection(*({*line.filled} for line in rows[1:-1][:3] or rows[:1]))
    if {*first.filled} <= typed and always - {*first.filled} and not any(map(_is_value, first.cells)):
        yield first, "units", True
    if is_note := last.filled == [0] and len(always) > 1 and not _is_value(last.at(0)):
        spaced = last.number > rows[-2].number + 1
        if is_note := spaced or 0 in typed or len(last.cells) < len(rows[-2].cells) - 1:
            yield last, "a footnote", spaced and 0 in typed
    yield from _totals(rows[:-1] if is_note else rows, always)


def _totals(rows: list[Line], always: set[int]) -> Iterator[tuple[Line, str, bool]]:
    """`always` are the columns that rows of data fill."""
    parts, start = list[Line](), 0
    for line in rows:
        label, is_last = next(cell for cell in line.cells if cell.text), line is rows[-1]
        named = TOTAL.match(label.text)
        sparse = bool((named or is_last) and always - {*line.filled})
        alone = named and (sparse or not label.text[named.end() :].strip(" :"))
        if alone or is_last:
            addends = max(_addends(line, parts[start:]), _addends(line, parts) if start and is_last else 0)
            enough = 1 if named else 2 if not line.at(0).text else 3 if sparse or not _is_value(label) else len(rows)
            if parts and (alone or addends >= enough):
                yield line, "a total", bool(named and addends)
                start = len(parts)
                continue
        parts.append(line)


def describe(line: Line) -> str:
    return f"{line.number} ({shorten(', '.join(cell.text for cell in line.cells if cell.text), 60)})"


def _addends(total: Line, rows: list[Line]) -> int:
    """How many numbers add up to one of the row's, in the column where that holds for most."""
    counts = [0]
    for index in total.filled:
        for mark, expected in _numbers(total.at(index)).items():
            numbers = [number for line in rows if (number := _numbers(line.at(index)).get(mark))]
            if isclose(sum(numbers), expected, abs_tol=0.011):
                counts.append(len(numbers))
    return max(counts)


def _numbers(cell: Cell) -> dict[str, float]:
    return dict.fromkeys(("point", "comma"), cell.value) if is_number(cell.value) else number_readings(cell.text)


def _is_value(cell: Cell) -> bool:
    text = cell.text
    return cell.value is not None or bool(number_readings(text) or date_readings(text) or ADDRESS.match(text))


def _typed_columns(lines: list[Line]) -> set[int]:
    filled = Counter(index for line in lines for index in line.filled)
    values = Counter(index for line in lines for index in line.filled if _is_value(line.at(index)))
    return {index for index, count in values.items() if count * 2 >= filled[index]}


def is_wording(line: Line, lines: list[Line]) -> bool:
    """Whether it could be a row of headings. A year is one, unless its column is of years."""

    def is_year_heading(index: int) -> bool:
        below = [other.at(index).text for other in lines if other.number > line.number and other.at(index).text]
        return bool(YEAR.fullmatch(line.at(index).text)) and sum(map(bool, map(YEAR.fullmatch, below))) * 2 < len(below)

    return all(not _is_value(line.at(index)) or is_year_heading(index) for index in line.filled)


def _width(line: Line) -> int:
    """The corner counts, since a column of row labels often has no heading."""
    filled = line.filled
    return len(filled) + (filled[0] == 1)


def _texts(line: Line) -> list[str]:
    return [cell.text for cell in line.cells if cell.text]


def _no_header(line: Line) -> Unclear:
    remedy = "Choose the row of the headings (header_row), which is 0 if there are none."
    return Unclear(f"Row {describe(line)} looks like data, and no row looks like headings. {remedy}", "header_row")


def _two_headers(one: Line, other: Line) -> Unclear:
    remedy = "Choose their row (header_row), which is 0 if there are none."
    return Unclear(f"The headings may be in row {describe(one)} or in row {describe(other)}. {remedy}", "header_row")
