"""The sheets of an xlsx, xls or ods file. Each cell comes with the text that it shows and the value that it stores."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any

import openpyxl
import xlfmt
import xlrd
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from agent.tables.cells import EMPTY, MOST_CELLS, NO_RESULT, Cell, Line, TooLarge, all_digits, error_cell, text_cell

MOST_UNPACKED = 2**30
UNFORMATTED = re.compile(r"general|standard|@|.*E[-+]0.*|", re.I)
BARE_STOP = re.compile(r'("[^"]*"|\\.|\[[^]]*])|[.,](?!0)')  # xlfmt shows it in a date only if it is escaped
# These look different on each computer, by its locale.
SYSTEM_DATES = {BUILTIN_FORMATS[14]: "yyyy-mm-dd", "m/d/yy": "yyyy-mm-dd", BUILTIN_FORMATS[22]: "yyyy-mm-dd hh:mm"}


@dataclass(frozen=True)
class Sheet:
    name: str
    visible: bool
    lines: Callable[[], Iterator[Line]]


def sheets_of(data: bytes) -> list[Sheet]:
    if not data.startswith(b"PK"):
        return _xls_sheets(data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED:
        raise TooLarge
    return _ods_sheets(data) if "content.xml" in archive.namelist() else _xlsx_sheets(data, archive)


def _number_cell(number: float, layout: str, in_1904: bool) -> Cell:
    digits = all_digits(number)
    value: Any = float(digits) if "." in digits else int(digits)
    if UNFORMATTED.fullmatch(layout):
        return Cell(digits, value)
    try:
        if is_date_format(layout):
            layout = BARE_STOP.sub(lambda found: found[1] or f"\\{found[0]}", SYSTEM_DATES.get(layout, layout))
            value = from_excel(number, MAC_EPOCH if in_1904 else WINDOWS_EPOCH, is_timedelta_format(layout))
        shown = text_cell(xlfmt.format_value(number, layout, in_1904)).text
    except (ArithmeticError, ValueError):
        return Cell(digits, problem=f"is {digits}, which its format cannot show")
    return Cell(shown or digits, value)


def _flag_cell(flag: bool) -> Cell:
    return Cell(str(flag).upper(), flag)


class _Parser(WorkSheetParser):
    """openpyxl's own reading gives either a formula or its result, and tells of hidden rows only for a whole book."""

    def parse_cell(self, element: Any) -> Any:
        return super().parse_cell(element) | {"formula": element.find(FORMULA_TAG) is not None}


def _xlsx_sheets(data: bytes, archive: zipfile.ZipFile) -> list[Sheet]:
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    # A program that cannot calculate asks the spreadsheet to do so, and may store a zero until then.
    uncalculated = any(b'fullCalcOnLoad="1"' in archive.read(n) for n in archive.namelist() if n == "xl/workbook.xml")

    def cell(sheet: Any, found: dict[str, Any]) -> Cell:
        value, kind = found["value"], found["data_type"]
        if found.pop("formula") and ((value is None and kind != "str") or (uncalculated and value == 0)):
            return NO_RESULT
        if value is None:
            return EMPTY
        if kind == "e":
            return error_cell(str(value))
        if kind == "n":
            return _number_cell(value, ReadOnlyCell(sheet, **found).number_format, book.epoch == MAC_EPOCH)
        return (
            _flag_cell(value) if kind == "b" else Cell(str(value), value) if kind == "d" else text_cell(unescape(value))
        )

    def lines(sheet: Any) -> Iterator[Line]:
        with sheet._get_source() as source:
            parser = _Parser(source, sheet._shared_strings, data_only=True)
            for number, found in parser.parse():
                cells = {each["column"]: read for each in found if (read := cell(sheet, each)).text}
                hidden = parser.row_dimensions.pop(str(number), {}).get("hidden") in ("1", "true")
                yield Line(number, [cells.get(index + 1, EMPTY) for index in range(max(cells, default=0))], hidden)

    return [Sheet(each.title, each.sheet_state == "visible", partial(lines, each)) for each in book.worksheets]


def _xls_sheets(data: bytes) -> list[Sheet]:
    book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())

    def cell(found: Any) -> Cell:
        if found.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            layout = book.format_map[book.xf_list[found.xf_index].format_key].format_str
            return _number_cell(found.value, layout or "", bool(book.datemode))
        if found.ctype == xlrd.XL_CELL_ERROR:
            return error_cell(xlrd.error_text_from_code.get(found.value, "#N/A"))
        return _flag_cell(bool(found.value)) if found.ctype == xlrd.XL_CELL_BOOLEAN else text_cell(found.value)

    def lines(sheet: Any) -> Iterator[Line]:
        for index in range(sheet.nrows):
            hidden = index in sheet.rowinfo_map and bool(sheet.rowinfo_map[index].hidden)
            yield Line(index + 1, [cell(each) for each in sheet.row(index)], hidden)

    return [Sheet(each.name, not each.visibility, partial(lines, each)) for each in book.sheets()]


def _ods_sheets(data: bytes) -> list[Sheet]:
    from odfdo import Document  # slow to import

    document = Document(io.BytesIO(data))
    if document.get_type() != "spreadsheet":
        raise ValueError("not a spreadsheet")
    tables = document.body.tables
    return [Sheet(str(t.name), document.get_table_displayed(i), partial(_ods_lines, t)) for i, t in enumerate(tables)]


def _ods_lines(table: Any) -> Iterator[Line]:
    """Equal neighbours are stored once with their count, such as the million empty rows below a table."""
    number = 1
    for row in table.get_elements("descendant::table:table-row"):
        cells, width = list[Cell](), 0
        for found in row.get_elements("table:table-cell|table:covered-table-cell"):
            times = int(found.get_attribute_string("table:number-columns-repeated") or 1)
            if (cell := _ods_cell(found)).text:
                if width + times > MOST_CELLS:
                    raise TooLarge
                cells += [EMPTY] * (width - len(cells)) + [cell] * times
            width += times
        times, hidden = row.repeated or 1, row.get_attribute_string("table:visibility") in ("collapse", "filter")
        yield from (Line(number + each, cells, hidden) for each in range(times if cells else 0))
        number += times


def _ods_cell(found: Any) -> Cell:
    paragraphs, kind = found.get_elements("text:p"), found.get_attribute_string("office:value-type")
    shown = text_cell("\n".join(each.inner_text for each in paragraphs))
    if found.get_attribute_string("calcext:value-type") == "error":
        return error_cell(shown.text)
    if kind in (None, "string"):
        return NO_RESULT if not paragraphs and not kind and found.get_attribute_string("table:formula") else shown
    value = found.get_value()
    if isinstance(value, timedelta) and timedelta() <= value < timedelta(days=1):
        value = (datetime.combine(date.min, time()) + value).time()
    if isinstance(value, bool | date | time | timedelta):
        return Cell(shown.text or str(value), value)
    plain = _number_cell(value if isinstance(value, int) else float(value), "", False)
    return Cell(shown.text, plain.value) if shown.text and not re.search(r"\dE[-+]\d", shown.text) else plain
