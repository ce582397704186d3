"""What every kind of file is read into, and what a person can say where a file is ambiguous."""

import re
import unicodedata
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from pydantic import NonNegativeInt
from pydantic.dataclasses import dataclass

from agent.errors import Refused
from agent.values import storable

MOST_CELLS = 5_000_000
ERROR = re.compile(r"#(?:N/A|NV|(?:DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!|NAME\?|#{3,})|Err:\d{3}")


class BadTable(Refused):
    """The message names the file, the row and the remedy."""


class Unclear(BadTable):
    """The file can be read in more than one way. `choice` names the field of `Choices` that settles it."""

    def __init__(self, message: str, choice: str) -> None:
        super().__init__(message)
        self.choice = choice


class TooLarge(ValueError):
    def __init__(self) -> None:
        super().__init__(f"it has over {MOST_CELLS:,} cells, or unpacks to over 1 GB. Split it")


@dataclass(frozen=True, config={"extra": "forbid"})
class Choices:
    sheet: str | None = None
    header_row: NonNegativeInt | None = None  # 0 if the table has no headings
    decimal_mark: Literal["point", "comma"] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    hidden_rows: Literal["read", "skip"] | None = None
    summary_rows: Literal["read", "skip"] | None = None


class Cell(NamedTuple):
    text: str = ""  # as the sheet shows it
    value: Any = None  # the number, date, time or flag that the file stores behind that, if it does
    problem: str = ""  # why it has no value, such as "is the error #N/A"


EMPTY = Cell()
NO_RESULT = Cell("#N/A", problem="is a formula with no stored result. Open the file in a spreadsheet and save it")


class Line(NamedTuple):
    number: int  # its row in a sheet, where it starts in a text file, or its position in a JSON list
    cells: list[Cell]
    hidden: bool = False

    @property
    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell.text]

    def at(self, index: int) -> Cell:
        return self.cells[index] if index < len(self.cells) else EMPTY


def text_cell(text: str) -> Cell:
    """A no-break space or a separate accent looks like the usual one, and would make a name match nothing."""
    text = (text if text.isascii() else unicodedata.normalize("NFC", storable(text)).replace("\u00a0", " ")).strip()
    return error_cell(text) if ERROR.fullmatch(text) else Cell(text) if text else EMPTY


def error_cell(text: str) -> Cell:
    return Cell(text, problem=f"is the error {text}")


def all_digits(number: float) -> str:
    """With no exponent and no ".0". A spreadsheet shows 15 digits at most, so 0.1 + 0.2 is 0.3."""
    return str(number) if isinstance(number, int) else format(Decimal(f"{number:.15g}"), "f")


def column_letter(index: int) -> str:
    return (column_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
