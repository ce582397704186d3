"""Tables as people save them: CSV with any usual delimiter, xlsx, JSON and JSON Lines."""

import csv
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import chain, islice
from pathlib import Path

from agent.errors import Refused
from agent.tables.numbers import typed_column
from agent.text_files import open_text
from agent.values import Json

DELIMITERS = ",;\t|"
LOOKAHEAD = 50  # rows among which the header and the delimiter are sought
MAX_CELL, MAX_UNPACKED = 2**24, 2**30
Cells = Iterator[tuple[int, list[Json]]]

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))


class BadTable(Refused):
    """The message names the file, the line and the remedy."""


@dataclass(frozen=True)
class Row:
    line: int  # where it starts in a CSV or JSON Lines file, its row in a sheet, or its position in a JSON list
    values: dict[str, Json]  # as stored: text in a CSV file, typed in the other formats

    @property
    def cells(self) -> dict[str, str]:
        """Each cell as unconverted text. An empty one is ""."""
        return {name: _text(value) for name, value in self.values.items()}


def read_rows(path: Path, sheet: str | None = None) -> Iterator[Row]:
    """The rows below the header, empty ones aside. Only a JSON list is held in memory whole."""
    try:
        kind = _format(path)
        if kind == "json":
            yield from _json_rows(path)
        else:
            yield from _under_header(_sheet_cells(path, sheet) if kind == "xlsx" else _csv_cells(path))
    except (ValueError, RecursionError) as error:
        raise BadTable(f"{path.name} cannot be read as a table: {error}.") from None


def read_records(path: Path, sheet: str | None = None) -> list[dict[str, Json]]:
    """All rows. A CSV column that holds only numbers gives numbers, and an empty cell is None."""
    records = [row.values for row in read_rows(path, sheet)]
    if records and _format(path) != "json":
        decimal_comma = has_decimal_commas(path)
        for name in records[0]:
            column = typed_column([record[name] for record in records], decimal_comma)
            for record, value in zip(records, column, strict=True):
                record[name] = value
    return records


def has_decimal_commas(path: Path) -> bool:
    """Where the comma is the decimal mark, spreadsheets separate cells with semicolons."""
    return _format(path) == "csv" and _dialect(path)[0] == ";"


def _format(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"PK\x03\x04"):
        return "xlsx"
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an old or password-protected Excel file. Save it as plain xlsx or CSV")
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return "json"
    with open_text(path) as text:
        return "json" if re.match(r'\s*(\[\s*)?\{\s*"', text.read(200)) else "csv"


def _text(value: Json) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _dialect(path: Path) -> tuple[str, int]:
    """The delimiter that splits the most rows alike, and how many lines to skip."""
    with open_text(path) as file:
        lines = list(islice((line for line in file if line.strip()), LOOKAHEAD))
    if lines and (named := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):
        return named[1], 1

    def fit(delimiter: str) -> tuple[int, int]:
        widths = [len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
        return max(((count, width) for width, count in Counter(widths).items() if width > 1), default=(0, 0))

    return max(DELIMITERS, key=fit) if fit(max(DELIMITERS, key=fit))[0] * 2 >= min(len(lines), 4) else ",", 0


def _csv_cells(path: Path) -> Cells:
    line = 1
    try:
        delimiter, skipped = _dialect(path)
        with open_text(path) as file:
            lines = (re.sub(r'" +$', '"', text.removesuffix("\x1a")) for text in file)
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
            for cells in reader:
                if line > skipped:
                    yield line, [_tidy(cell) for cell in cells]
                line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} has a stray or unclosed quote ({error}). Mend it there") from None


def _sheet_cells(path: Path, name: str | None) -> Cells:
    import openpyxl

    with path.open("rb") as file:
        try:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
                raise ValueError("it unpacks to more than 1 GB. Save it as CSV")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [s for s in book.worksheets if (s.title == name if name else s.sheet_state == "visible")]
            if not sheets:
                raise ValueError(f"it has no sheet {name!r}. It has: {', '.join(book.sheetnames)}")
            for sheet in sheets:
                sheet.reset_dimensions()  # some writers state a wrong size
            # A cover sheet or an empty one may stand in front of the table.
            sheet = next((s for s in sheets if _holds_table(s.iter_rows(values_only=True))), sheets[0])
            for line, row in enumerate(sheet.iter_rows(values_only=True), 1):
                yield line, [_plain(cell) for cell in row]
        except (zipfile.BadZipFile, KeyError, SyntaxError, OSError, EOFError):
            raise ValueError("it is damaged, or not an xlsx workbook. Save it again as xlsx or CSV") from None


def _holds_table(rows: Iterator[tuple[Json, ...]]) -> bool:
    widths = [_filled(list(row)) for row in islice(rows, LOOKAHEAD)]
    return sum(width > 1 for width in widths) > 1 or sum(map(bool, widths)) > 3


def _plain(cell: Json) -> Json:
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else float(f"{cell:.15g}")  # the digits that a spreadsheet shows
    return cell if cell is None or isinstance(cell, int) else _tidy(str(cell))


def _tidy(text: str) -> str:
    """A no-break space looks like a space, and would make a name match nothing."""
    return text.replace("\u00a0", " ").strip()


def _filled(cells: list[Json]) -> int:
    return sum(cell not in (None, "") for cell in cells)


def _under_header(rows: Cells) -> Iterator[Row]:
    rows = ((line, cells) for line, cells in rows if _filled(cells))
    start = list(islice(rows, LOOKAHEAD))
    if not start:
        return
    # Titles and notes above the header fill fewer cells than the table's rows do.
    widths = [_filled(cells) for _, cells in start]
    usual = max(Counter(widths).items(), key=lambda pair: (pair[1] * (pair[0] > 1), pair[0]))[0]
    usual = usual if sum(width > 1 for width in widths) > 1 or len(widths) < 3 else 1
    top = next(index for index, width in enumerate(widths) if width >= min(usual, max(2, usual // 2 + 1)))
    header, used = start[top][1], {i for _, cells in start[top:] for i, c in enumerate(cells) if c not in (None, "")}
    columns: dict[str, int] = {}
    for index in sorted(index for index in used if index < len(header)):
        name = " ".join(_text(header[index]).split()) or f"column_{index + 1}"
        columns[f"{name}_{index + 1}" if name in columns else name] = index
    for line, cells in chain(start[top + 1 :], rows):
        if cells == header and len(columns) > 1:  # files that were joined repeat it
            continue
        values = {name: cells[index] if index < len(cells) else None for name, index in columns.items()}
        if _filled(cells) > _filled(list(values.values())):
            raise ValueError(f"line {line} has a cell under no heading. Add one, or quote text that holds a delimiter")
        yield Row(line, values)


def _json_rows(path: Path) -> Iterator[Row]:
    with open_text(path) as file:
        start = list(islice((line for line in file if line.strip()), 2))
        file.seek(0)
        if len(start) == 2 and all(re.fullmatch(r"\s*\{.*\}\s*", line) for line in start):
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield _record(number, _parsed(line, number))
            return
        document = _parsed(file.read(), 1) if start else []
    if isinstance(document, dict):
        lists = [v for v in document.values() if isinstance(v, list) and all(isinstance(item, dict) for item in v)]
        document = lists[0] if len(lists) == 1 else [document]
    for number, item in enumerate(document if isinstance(document, list) else [document], 1):
        yield _record(number, item)


def _parsed(text: str, line: int) -> Json:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {line + error.lineno - 1} is not valid JSON ({error.msg}). Mend it there") from None


def _record(number: int, item: Json) -> Row:
    if not isinstance(item, dict):
        raise ValueError(f'item {number} is not an object. Give a list such as [{{"name": "Ada"}}]')
    return Row(number, item)
