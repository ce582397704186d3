"""Read a table from CSV, TSV, xlsx, xls, ods, JSON or JSON Lines, for batches and for the agent alike."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from agent.tables import layout, text_formats
from agent.tables.cells import MOST_CELLS, BadTable, Cell, Choices, Line, TooLarge, Unclear, column_letter
from agent.text_files import decode_text
from agent.values import Json

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass
class Table:
    """`read` fills it in step by step, so what was found before an ambiguity can be shown with the question."""

    name: str
    data: bytes
    choices: Choices
    sheets: list[str] = field(default_factory=list)
    sheet: str = ""
    separator: str = ""
    lines: list[Line] = field(default_factory=list)  # all that are not empty
    header_row: int | None = None
    columns: dict[str, int] = field(default_factory=dict)
    rows: list[Line] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)  # by row, what it was taken for
    records: list[dict[str, Json]] | None = None  # of a JSON file, whose values need no reading

    def column(self, name: str) -> Iterator[tuple[int, Cell]]:
        index = self.columns[name]
        return ((line.number, line.at(index)) for line in self.rows)

    def read(self, expected: Collection[str] = ()) -> "Table":
        """`expected` are headings that the caller looks for. They tell the sheet and the row of the headings."""
        names = {plain_name(name) for name in expected}
        try:
            if self.data.startswith(WORKBOOK_STARTS):
                self._read_workbook(names)
            elif text_formats.is_json(self.name, text := decode_text(self.data)):
                self._read_json(text)
                return self
            else:
                self._read_csv(text, names)
            if self.lines:
                self._find_rows(names)
        except (ValueError, RecursionError) as error:
            raise BadTable(f"{self.name} cannot be read as a table: {error}.") from None
        return self

    def _read_json(self, text: str) -> None:
        records = text_formats.json_records(text)
        names = dict.fromkeys(name for record in records.values() for name in record)
        if len(names) * len(records) > MOST_CELLS:
            raise TooLarge
        self.records, self.columns = list(records.values()), {name: index for index, name in enumerate(names)}
        self.rows = [Line(n, [text_formats.json_cell(each.get(name)) for name in names]) for n, each in records.items()]

    def _read_csv(self, text: str, names: set[str]) -> None:
        self.separator = text_formats.separator_of(text)
        self.lines = _kept(text_formats.csv_lines(text, self.separator))
        # The export of a single column leaves its commas unquoted: a lone heading says that nothing is separated.
        lone = [line for line in self.lines[:1] if len(line.cells) == 1]
        if lone and self.choices.header_row is None and not _has_names(names, lone[0]):
            with_headings = (line for line in self.lines[: layout.SAMPLE] if len(line.cells) > 1)
            lone = [] if any(layout.is_wording(line, self.lines[: layout.SAMPLE]) for line in with_headings) else lone
        if lone and self.choices.header_row in (None, lone[0].number):
            self.separator, self.lines = "", _kept(text_formats.csv_lines(text, text_formats.NO_SEPARATOR))

    def _read_workbook(self, names: set[str]) -> None:
        from agent.tables.workbooks import sheets_of  # slow to import

        with _damage_named():
            sheets = {sheet.name: sheet for sheet in sheets_of(self.data)}
            self.sheets = list(sheets)
            visible = [name for name, sheet in sheets.items() if sheet.visible] or self.sheets
            if self.choices.sheet is None and len(visible) > 1:
                starts = {name: _kept(islice(sheets[name].lines(), layout.SAMPLE)) for name in visible}
                visible = _likeliest(starts, names) or visible[:1]
            chosen = visible if self.choices.sheet is None else [self.choices.sheet]
            if chosen[0] in sheets:
                self.sheet, self.lines = chosen[0], _kept(sheets[chosen[0]].lines())
        if chosen[0] not in sheets:
            raise Unclear(f"There is no sheet {chosen[0]!r}. Choose one (sheet) of: {', '.join(sheets)}.", "sheet")
        if len(chosen) > 1:
            raise Unclear(f"Several sheets hold a table. Choose one (sheet) of: {', '.join(chosen)}.", "sheet")

    def _find_rows(self, names: set[str]) -> None:
        by_number, chosen = {line.number: line for line in self.lines}, self.choices.header_row
        if chosen and chosen not in by_number:
            raise Unclear(f"Row {chosen} is empty. Choose the row of the headings (header_row).", "header_row")
        header = layout.find_header(self.lines, partial(_has_names, names)) if chosen is None else by_number.get(chosen)
        self.header_row = top = header.number if header else 0
        rows = [line for line in self.lines if line.number > top]
        self.left_out = {line.number: "the headings again" for line in rows if header and layout.repeats(header, line)}
        self.columns = layout.headings(header, by_number.get(top - 1), rows)
        self._leave_out_summaries([line for line in rows if line.number not in self.left_out])
        self._leave_out_hidden([line for line in rows if line.hidden and line.number not in self.left_out])
        rows, headed = [line for line in rows if line.number not in self.left_out], {*self.columns.values()}
        for line in rows:
            if stray := [index for index in line.filled if index not in headed]:
                remedy = "Add one, or quote text that holds the separator" if self.separator else "Add one"
                raise ValueError(
                    f"row {line.number} has a cell under no heading, in column {column_letter(stray[0])}. {remedy}"
                )
        self.rows = rows

    def _leave_out_summaries(self, rows: list[Line]) -> None:
        for line, what, sure in layout.summary_rows(rows) if self.choices.summary_rows != "read" else ():
            if not (sure or self.choices.summary_rows):
                remedy = "Choose whether to read or skip such rows (summary_rows)."
                raise Unclear(f"Row {layout.describe(line)} may be {what} and not data. {remedy}", "summary_rows")
            self.left_out[line.number] = what

    def _leave_out_hidden(self, hidden: list[Line]) -> None:
        if hidden and not self.choices.hidden_rows:
            more = f", as are {len(hidden) - 1:,} more" * (len(hidden) > 1)
            remedy = "Choose whether to read or skip hidden rows (hidden_rows)."
            raise Unclear(f"Row {hidden[0].number} is hidden or filtered out{more}. {remedy}", "hidden_rows")
        if self.choices.hidden_rows == "skip":
            self.left_out |= {line.number: "hidden" for line in hidden}


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _has_names(names: set[str], line: Line) -> bool:
    return bool(names) and names <= {plain_name(cell.text) for cell in line.cells}


def _likeliest(starts: dict[str, list[Line]], names: set[str]) -> list[str]:
    """A cover sheet, notes or an empty sheet may stand beside the table."""
    return (
        [name for name, lines in starts.items() if any(_has_names(names, line) for line in lines)]
        or [name for name, lines in starts.items() if sum(len(line.filled) > 1 for line in lines) > 1 or len(lines) > 3]
        or [name for name, lines in starts.items() if lines]
    )


def _kept(lines: Iterable[Line]) -> list[Line]:
    kept, count = [], 0
    for line in lines:
        if any(cell.text for cell in line.cells):
            kept.append(line)
            if (count := count + len(line.cells)) > MOST_CELLS:
                raise TooLarge
    return kept


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except TooLarge:
        raise
    except Exception as error:  # each library has errors of its own for each kind of damage
        raise ValueError(
            "it is damaged, protected by a password, or no workbook. Save it again as xlsx or CSV"
        ) from error
