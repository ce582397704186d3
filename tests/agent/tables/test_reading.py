import datetime
import io
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.tables.cells import BadTable, Choices, Unclear
from agent.tables.csv_export import csv_chunks, safe_cell, unguarded
from agent.tables.meaning import records
from agent.tables.reading import Table
from agent.tables.xlsx_export import xlsx_file

SAVED = sorted((Path(__file__).parent / "saved_by_libreoffice").iterdir())
ORDERS = {
    "id": [123456789012, 1002, 1003],
    "name": ["Zoë Müller", 'Bo, Jr.; "B"', "+49 30 1234"],
    "zip": ["02134", "10001", "00501"],
    "section": ["1.10", "1.1", "2.1"],
    "amount": [1250, 12.5, -20000.25],
    "share": [0.25, 0.125, 1],
    "day": ["2026-03-01", "2026-03-13", "2026-04-05"],
    "at": ["09:05", "14:30", "00:15"],
    "double": [2500, 25, -40000.5],
}
ROWS = "Ada,5\nBo,7\n"
CLEAN = {"name": ["Ada", "Bo"], "amount": [5, 7]}


def columns(data, as_text=(), **choices):
    rows = records(Table("t", data.encode() if isinstance(data, str) else data, Choices(**choices)).read(), as_text)
    return {name: [row[name] for row in rows] for name in rows[0]}


def workbook(*rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_a_sheet_with_a_title_and_a_total_gives_the_same_rows_in_each_format_and_locale(path):
    assert columns(path.read_bytes()) == ORDERS


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["€1.250", "12,50 €"], [1250, 12.5]),
        (["€1.250", "€3"], [1250, 3]),
        (["1.250", "0.125"], [1.25, 0.125]),
        (["(1,234.50)", "7-", "−3", "$(2.00)"], [-1234.5, -7, -3, -2]),
        (["12,34,567.5", "CHF 1’250.50"], [1234567.5, 1250.5]),
        (["12,5 %", "100%"], [0.125, 1]),
        (["5", "n/a", "#DIV/0!", "7"], [5, "n/a", "#DIV/0!", 7]),
        (["31/01/2026", "2/3/26 4:05 pm", "1. März 2026"], ["2026-01-31", "2026-03-02T16:05", "2026-03-01"]),
        (["01/31/2026", "2/3/2026"], ["2026-01-31", "2026-02-03"]),
        (["TRUE", "false"], [True, False]),
        *(
            (codes, codes)
            for codes in (
                ["007", "12"],
                ["1.10", "1.1"],
                ["+4930", "12"],
                ["12345678901234567", "1"],
                ["12", "13A"],
                ["$5", "€5"],
                ["1.2.10", "1.3.11"],
                ["12E5", "1"],
                ["192.168.1.1", "10.0.0.1"],
                ["2026-03-01T10:00:00Z", "2026-03-02T10:00:00Z"],
            )
        ),
    ],
)
def test_a_column_gives_what_its_cells_mean_and_codes_stay_as_they_are(cells, meant):
    assert columns("who;x\n" + "".join(f"a;{cell}\n" for cell in cells), summary_rows="read")["x"] == meant


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("Report\n\nname,amount\n" + ROWS, CLEAN),
        ("# Exported today\nname,amount\n" + ROWS, CLEAN),
        (",,\n,name,amount\n,Ada,5\n,,\n,Bo,7\n", CLEAN),
        ("name,amount\n,EUR\n" + ROWS, CLEAN),
        ("name,amount\nAda,5\nname,amount\nBo,7\n", CLEAN),
        ("name,amount\n" + ROWS + "Total,12\n", CLEAN),
        ("name,amount\nAda,5\nSubtotal,5\nBo,7\nSubtotal,7\nTotal,12\n", None),
        ("name,amount\nAda,5\nTotal Energies,7\n", {"name": ["Ada", "Total Energies"], "amount": [5, 7]}),
        ("name,amount\nAda,1\nBo,2\nCy,3\n", {"name": ["Ada", "Bo", "Cy"], "amount": [1, 2, 3]}),
        ("name,amount\nAda,n/a\nBo,7\n", {"name": ["Ada", "Bo"], "amount": ["n/a", 7]}),
        ("name,city\nAda,Rome\n\nBo,Oslo\n", {"name": ["Ada", "Bo"], "city": ["Rome", "Oslo"]}),
        ("name,name\nAda,Li\n", {"name": ["Ada"], "name_2": ["Li"]}),
        ("name,2025\n" + ROWS, {"name": ["Ada", "Bo"], "2025": [5, 7]}),
        (",amount\n0,5\n1,6\n", {"column_1": [0, 1], "amount": [5, 6]}),
        ("amount\n12,50\n3,75\n", {"amount": [12.5, 3.75]}),
        ("to\na@x.com; b@x.com\nc@x.com; d@x.com\n", {"to": ["a@x.com; b@x.com", "c@x.com; d@x.com"]}),
        (
            "Account,1,\nPeriod,May,\n,,\nid,name,amount\n1,Ada,5\n2,Bo,7\n3,,\n",
            {"id": [1, 2, 3], "name": ["Ada", "Bo", None], "amount": [5, 7, None]},
        ),
        ("name,Hours,\n,planned,spent\nAda,5,6\n", {"name": ["Ada"], "planned": [5], "spent": [6]}),
        ("id,name\n1,Ada\n2,Bo\n\nPrinted by Cy,\n", {"id": [1, 2], "name": ["Ada", "Bo"]}),
    ],
)
def test_what_stands_around_a_table_is_left_out_and_no_row_of_data_is(text, table):
    assert columns(text) == (table or CLEAN)


def hide_second(sheet):
    sheet.row_dimensions[3].hidden = True


def add_sheet(sheet):
    sheet.parent.copy_worksheet(sheet).title = "April"
    sheet["B2"] = 0


SHEET = (("name", "amount"), ("Ada", 5), ("Bo", 7))


@pytest.mark.parametrize(
    ("data", "named", "choice", "table"),
    [
        (ROWS, "Row 1 .Ada, 5. looks like data", {"header_row": 0}, {"column_1": ["Ada", "Bo"], "column_2": [5, 7]}),
        ("By,Cy\nTeam,Sales\n\nname,amount\n" + ROWS, "row 1 .* or in row 4", {"header_row": 4}, CLEAN),
        ("name\nLi, Ada\nOz, Bo\n", "row 1 .* or in row 2", {"header_row": 1}, {"name": ["Li, Ada", "Oz, Bo"]}),
        ("a,,c\nd,e,f\ng,h,i\n", "row 1 .* or in row 2", {"header_row": 2}, {"d": ["g"], "e": ["h"], "f": ["i"]}),
        ("a\tb\nx\t1.250\n", "row 2, b is 1.250", {"decimal_mark": "comma"}, {"a": ["x"], "b": [1250]}),
        ("a;b\n1.5;1.250\n", "row 2, b is 1.250", {"decimal_mark": "point"}, {"a": [1.5], "b": [1.25]}),
        ("day\n03/04/2026\n", "row 2, day is 03/04", {"date_order": "day-first"}, {"day": ["2026-04-03"]}),
        ("name,amount\n" + ROWS + "Total,99\n", "Row 4 .Total, 99. may be a total", {"summary_rows": "skip"}, CLEAN),
        ("name,amount\n" + ROWS + ",12\n", "Row 4 .12. may be a total", {"summary_rows": "skip"}, CLEAN),
        (workbook(*SHEET, change=hide_second), "Row 3 is hidden", {"hidden_rows": "read"}, CLEAN),
        (workbook(*SHEET, change=hide_second), "hidden", {"hidden_rows": "skip"}, {"name": ["Ada"], "amount": [5]}),
        (workbook(*SHEET, change=add_sheet), "of: Sheet, April", {"sheet": "April"}, CLEAN),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_ambiguous_file_names_the_row_and_the_choice_that_settles_it(data, named, choice, table):
    with pytest.raises(Unclear, match=named) as doubt:
        columns(data)
    assert ([doubt.value.choice], columns(data, **choice)) == (list(choice), table)


@pytest.mark.parametrize(
    ("value", "layout", "shown", "meant"),
    [
        (0.1 + 0.2, "General", "0.3", 0.3),
        (123456789012345, "0.00E+00", "123456789012345", 123456789012345),
        (7, '"INV-"0000', "INV-0007", "INV-0007"),
        (123456789, "000-00-0000", "123-45-6789", "123-45-6789"),
        (2.675, '0.0 "kg"', "2.7 kg", 2.675),
        (datetime.datetime(2026, 3, 1, 9, 5), "d.m.yyyy", "1.3.2026", "2026-03-01"),  # noqa: DTZ001
        (datetime.timedelta(hours=30), "[h]:mm", "30:00", "30:00"),
    ],
)
def test_a_stored_number_is_shown_by_its_format(value, layout, shown, meant):
    data = workbook(["x"], [value], change=lambda sheet: setattr(sheet["A2"], "number_format", layout))
    assert (columns(data, ["x"]), columns(data)) == ({"x": [shown]}, {"x": [meant]})


def archive(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (workbook(("a", "b"), (1, "=A2*2")), "row 2, b is a formula with no stored result"),
        (workbook(*SHEET)[:900], "damaged"),
        (archive(other="x"), "no workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
        ("name,amount\n" + ROWS + "Cy,1,5\n", "row 4 has a cell under no heading, in column C"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(BadTable, match=cause):
        columns(data)


@settings(max_examples=300, derandomize=True)
@given(st.text("'\"=+-@;\t\n ＝a7", max_size=8))
def test_the_guard_against_formulas_is_undone_exactly(text):
    assert unguarded(safe_cell(text)) == text


@pytest.mark.parametrize("write", [lambda rows: b"".join(csv_chunks(rows)), xlsx_file])
def test_what_is_written_is_read_back_as_it_was(write):
    table = {"text": ["+49 30 1234", "'=1", "a;=b\n-c", "Zoë _x0041_"], "n": [1.234, -7, None, 0.5]}
    assert columns(write([list(table), *zip(*table.values(), strict=True)])) == table
