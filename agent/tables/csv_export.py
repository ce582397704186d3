"""Write CSV that a spreadsheet opens as it was meant, and whose cells cannot become formulas."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from agent.values import Json

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads UTF-8 as the system's code page
FORMULA_SIGNS = "=+-@"
NUMBER = re.compile(r"-\d+(?:\.\d+)?", re.ASCII)
# Where the list separator is a semicolon or a tab, a spreadsheet starts a cell there, whatever the quotes say.
INNER_FORMULA = re.compile(r"""(?<=[;\t\r\n])(?=[ "']*[=+\-@])""")
INNER_GUARD = re.compile(r"""(?<=[;\t\r\n])'(?=[ "']*[=+\-@])""")
CHUNK_CHARACTERS = 64_000


def safe_cell(value: Json) -> str:
    """A value as text, with an apostrophe wherever a spreadsheet would start a formula.

    Text that looks guarded already gets another, so that `unguarded` gives every text back as it was.
    """
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if isinstance(value, int | float) or NUMBER.fullmatch(text):
        return text
    text = INNER_FORMULA.sub("'", text)
    return f"'{text}" if _starts_formula(text) else text


def unguarded(text: str) -> str:
    if "'" not in text:
        return text
    return INNER_GUARD.sub("", text[1:] if text[0] == "'" and _starts_formula(text) else text)


def _starts_formula(text: str) -> bool:
    passed = "\"'" if text.startswith("'") else '"'
    first = next((sign for sign in text if unicodedata.category(sign)[0] not in "CZ" and sign not in passed), " ")
    return unicodedata.normalize("NFKC", first)[0] in FORMULA_SIGNS


def csv_chunks(rows: Iterable[Sequence[Json]]) -> Iterator[bytes]:
    """A file in pieces, so that any number of rows takes steady memory. The first row is the header."""
    buffer = io.StringIO()
    buffer.write(BYTE_ORDER_MARK)
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow(map(safe_cell, row))
        if buffer.tell() >= CHUNK_CHARACTERS:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()
