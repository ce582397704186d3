"""Write a workbook in which text stays text: it never becomes a formula, a date or a number."""

import io
import json
import re
from collections.abc import Sequence
from typing import Any

from agent.errors import Refused
from agent.values import Json

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MOST_ROWS, MOST_COLUMNS, LONGEST_CELL = 1_048_576, 16_384, 32_767
EXACT_BELOW = 10**15  # a spreadsheet rounds whole numbers from here on
# What XML cannot hold, and what would be read as the escape for that.
ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def xlsx_file(rows: Sequence[Sequence[Json]]) -> bytes:
    """The first row is the header."""
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell import WriteOnlyCell

    if len(rows) > MOST_ROWS or len(rows[0]) > MOST_COLUMNS:
        raise Refused(f"A sheet holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns. Download the CSV instead.")
    stored = [[_stored(value) for value in row] for row in rows]
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Result")
    sheet.freeze_panes = "A2"

    def cell(value: Json) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"
        return text

    for row in stored:
        sheet.append([cell(value) for value in row])
    book.save(content := io.BytesIO())
    return content.getvalue()


def _stored(value: Json) -> Json:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, int) and abs(value) >= EXACT_BELOW:
        value = str(value)
    if isinstance(value, str):
        value = ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        if len(value) > LONGEST_CELL:
            raise Refused(f"A cell holds {LONGEST_CELL:,} characters, and one here has more. Download the CSV instead.")
    return value
