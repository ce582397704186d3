"""The lines of a CSV, TSV, JSON or JSON Lines file."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice

from agent.tables.cells import EMPTY, Cell, Line, all_digits, text_cell
from agent.tables.csv_export import unguarded
from agent.tables.numbers import is_number
from agent.values import Json, storable, to_json

SEPARATORS = [",", ";", "\t", "|"]
NO_SEPARATOR = "\0"
NAMED_SEPARATOR = re.compile(r'"?sep=(.)"? *(?=\n)')
SAMPLE_LINES, SAMPLE_CHARACTERS, LONGEST_CELL = 50, 20_000, 2**24

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))


def separator_of(text: str) -> str:
    from clevercsv import Detector  # slow to import

    if named := NAMED_SEPARATOR.match(text):
        return named[1]
    sample = "".join(islice(io.StringIO(text[:SAMPLE_CHARACTERS]), SAMPLE_LINES))
    dialect = Detector().detect(sample, delimiters=SEPARATORS) if sample.strip() else None
    return (dialect and dialect.delimiter) or ","


def csv_lines(text: str, separator: str) -> Iterator[Line]:
    text = NAMED_SEPARATOR.sub("", text, 1) if NAMED_SEPARATOR.match(text) else text
    reader, number = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield Line(number, [text_cell(unguarded(cell)) for cell in cells])
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {number} has a stray or unclosed quote ({error}). Mend it there") from None


def is_json(name: str, text: str) -> bool:
    return name.lower().endswith((".json", ".jsonl", ".ndjson")) or bool(re.match(r'\s*(\[\s*)?\{\s*"', text))


def json_records(text: str) -> dict[int, dict[str, Json]]:
    """By their line in JSON Lines, and by their position in a list."""
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    if len(lines) != 1 and all(re.fullmatch(r"\s*\{.*\}\s*", line) for line in islice(lines.values(), 2)):
        items = {number: _parsed(line, number) for number, line in lines.items()}
    else:
        document = _parsed(text, 1)
        if isinstance(document, dict):
            lists = [v for v in document.values() if isinstance(v, list) and all(isinstance(each, dict) for each in v)]
            document = lists[0] if len(lists) == 1 else [document]
        items = dict(enumerate(document if isinstance(document, list) else [document], 1))
    for number, item in items.items():
        if not isinstance(item, dict):
            raise ValueError(f'item {number} is not an object. Give a list such as [{{"name": "Ada"}}]')
    return items


def json_cell(value: Json) -> Cell:
    if (value := to_json(value)) is None:
        return EMPTY
    if isinstance(value, str):
        return Cell(storable(value))
    return Cell(all_digits(value) if is_number(value) else json.dumps(value, ensure_ascii=False), value)


def _parsed(text: str, line: int) -> Json:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {line + error.lineno - 1} is not valid JSON ({error.msg}). Mend it there") from None
