import json
from datetime import datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agent.errors import Conflict
from agent.models.runs import current_day
from cuga_site.batches import control
from cuga_site.batches.models import Batch, Upload
from cuga_site.batches.upload import batch_from_upload
from flows.language.parameters import Example
from flows.saving.versions import define_flow
from tests.agent.tables.test_reading import SAVED, workbook
from tests.cuga_site.browsing import post, visit


@pytest.fixture
def echo(owner):
    """echo(task, name=value) is a flow that takes arguments like these."""

    def define(task, **taught):
        takes = ", ".join(f"{name}: {type(value).__name__}" for name, value in taught.items())
        code = f"def echo({takes}):\n    return [{', '.join(taught)}]\n"
        return define_flow(owner, "echo", code, [Example(task, taught, current_day())])

    return define


def read(flow, data):
    batch = batch_from_upload(flow.owner, flow, "rows", [data.encode() if isinstance(data, str) else data])
    return [row.error or list(row.arguments.values()) for row in batch.rows.all()]


def test_text_gets_what_is_shown_and_a_number_or_date_what_is_meant(echo):
    taught = {"id": "A7", "zip": "B8", "amount": 2.5, "share": 0.5, "day": "2026-01-31", "at": "10:30"}
    flow = echo("ship A7 to B8 for 2.5 at a share of 0.5 on 2026-01-31 at 10:30", **taught)
    for path in SAVED:
        assert read(flow, path.read_bytes())[0] == ["123456789012", "02134", 1250, 0.25, "2026-03-01", "09:05"]


def test_a_percentage_and_a_moment_come_as_the_examples_had_them(echo):
    flow = echo("take 15% off from 2026-01-31 10:30:00", off=15, since="2026-01-31 10:30:00")
    data = workbook(("off", "since"), ("7%", datetime(2026, 3, 1, 9, 5)), (20, "13.03.2026"))  # noqa: DTZ001
    assert read(flow, data) == [[7, "2026-03-01 09:05:00"], [20, "2026-03-13 00:00:00"]]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("id,name\n1.23457E+11,a\n", "id is 1.23457E+11, which a spreadsheet has rounded"),
        (workbook(("id", "name"), (1, 1234567890123450000)), "name is 1234567890123450000, which a spreadsheet has"),
        (workbook(("id", "name"), (1, "#N/A")), "name is the error #N/A"),
        (workbook(("id", "name"), (1, "=A2")), "name is a formula with no stored result"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_cell_that_has_lost_its_value_makes_its_row_invalid(echo, data, cause):
    assert cause in read(echo("name 7 as Ada", id=7, name="Ada"), data)[0]


@pytest.mark.parametrize("results", [lambda batch: b"".join(control.results_csv(batch)), control.results_xlsx])
def test_results_that_are_uploaded_again_give_the_same_arguments(echo, owner, results):
    flow = echo("pay Ada 2.5 on 2026-01-31", name="Ada", amount=2.5, day="2026-01-31")
    text = "name;amount;day\n+49 30 1234;1.250;31/01/2026\n@Zoë;1,125;02/03/2026\n007;0,5;02/03/2026\n"
    rows = [["+49 30 1234", 1250, "2026-01-31"], ["@Zoë", 1.125, "2026-03-02"], ["007", 0.5, "2026-03-02"]]
    assert read(flow, results(batch_from_upload(owner, flow, "a.csv", [text.encode()]))) == rows


def test_rest_refuses_an_ambiguous_file_and_takes_the_choices(echo, api, owner):
    echo("pay 2.5", amount=2.5)

    def upload(**choices):
        body = {"flow": "echo", "file": SimpleUploadedFile("a.csv", b"Netto\n1.250\n"), **choices}
        return api(owner).post("/api/v1/batches/", body, format="multipart").json()

    columns = json.dumps({"amount": "Netto"})
    assert "(columns) of: Netto" in upload()["detail"] and "(decimal_mark)" in upload(columns=columns)["detail"]
    batch = upload(columns=columns, decimal_mark="comma")
    assert batch["preview"][0]["arguments"] == {"amount": 1250} and Batch.objects.count() == 1
    assert api(owner).get(f"/api/v1/batches/{batch['id']}/results/?type=xlsx").content.startswith(b"PK")


def test_the_page_keeps_an_ambiguous_file_until_it_is_settled_and_starts_only_what_it_showed(echo, owner, settled):
    echo("pay 2.5", amount=2.5)
    client = visit(owner)
    first = client.post("/flows/echo/batch/", {"file": SimpleUploadedFile("a.csv", b"Netto\n5\n")}).json()["go"]
    with pytest.raises(Conflict, match="no column headed amount"):
        control.start(Batch.objects.get())
    second = post(client, f"{first}read/", header_row=1, **{"column-amount": "Netto"}).json()["go"]
    assert [client.post(f"{address}start/").status_code for address in (first, second)] == [404, 200]
    assert settled(Batch.objects.get()).rows.get().result == [5] and not Upload.objects.exists()
    assert post(client, f"{second}read/", header_row=1).status_code == 409
