"""Tables, downloads and charts of a result, and the search that finds it again."""

import csv
import html
import io
import json
import re

import pytest
from openpyxl import load_workbook

from agent.models import Run
from cuga_site.chat.results.charts import axes_of, chart_of
from cuga_site.chat.results.readable import readable
from cuga_site.chat.results.tables import table_of
from cuga_site.runs.start import start_flow
from tests.cuga_site.browsing import chat, post, visit
from tests.support.teaching import flow_of

HOURS = "result = [{{'title': t['title'], 'hours': t['hours']}} for t in helpdesk_list_tickets()[:{}]]"


@pytest.fixture
def address_of(owner):
    """address_of(result) is where the table of a run with that result is."""
    return lambda result: f"/runs/{Run.objects.create(owner=owner, status='succeeded', result=result).pk}/result-0"


def cells(page):
    return re.findall(r"<td[^>]*>(.*?)</td>", page)


def drawn(page):
    found = re.search(r'data-chart="(.*?)"', page)
    return found and json.loads(html.unescape(found[1]))


@pytest.mark.parametrize(
    ("result", "columns", "rows"),
    [
        ([{"a": 1}, {"b": None, "items": [1, 2]}], "a b items", [["1", "", ""], ["", "", "1, 2"]]),
        ([{"id": 123456, "revenue": 123456}], "id revenue", [["123456", "123,456"]]),
        ([[1, 2], [3]], "column 1 column 2", [["1", "2"], ["3", ""]]),
        ([0, False, {}], "value", [["0"], ["false"], [""]]),
        ([{"to": {"name": "Bo", "at": {"zip": "01"}}}, {"to": None}], "to.name to.at.zip", [["Bo", "01"], ["", ""]]),
        ([{"a.b": 1, "a": {"b": 2}}], "a.b a.b", [["1", "2"]]),
        ([{"to": {"name": "Bo"}}, {"to": "Al"}], "to", [["name: Bo"], ["Al"]]),
        ([{"lines": [{"n": 1, "of": ["a,b", "c"]}, {"n": 2}]}], "lines", [["n: 1, of: (“a,b”, c)\nn: 2"]]),
        ([{f"k{n}": n} for n in range(99)], "value", [[f"k{n}: {n}"] for n in range(99)]),
        ({"ana": {"open": 1}, "bo": {"open": 2}}, "name open", [["ana", "1"], ["bo", "2"]]),
        ({"id": 7, "to": {"name": "Bo"}}, "name value", [["id", "7"], ["to.name", "Bo"]]),
    ],
)
def test_any_list_or_record_becomes_a_table_without_json(result, columns, rows):
    table = table_of(result)
    assert (" ".join(table.columns), [[cell.text for cell in row] for row in table.rows]) == (columns, rows)


@pytest.mark.parametrize(
    ("number", "text"),
    [(0.9000000000000001, "0.9"), (100 - 99.9, "0.1"), (1 / 3, str(1 / 3)), (1700000000000.001, "1700000000000.001")],
)
def test_only_the_noise_of_floating_point_is_dropped(number, text):
    assert readable(number) == text


def test_every_row_is_reached_by_sorting_filtering_and_paging_and_only_a_page_is_sent(owner, address_of):
    rows = [{"room": f"Röom {n}", "price": f"{n}.50" if n % 100 else None} for n in range(1, 1001)]
    client, address = visit(owner), address_of(rows)

    def shown(query):
        return cells(client.get(f"{address}/?{query}").text)

    assert len(cells(client.get(address.removesuffix("result-0")).text)) == 100
    assert shown("page=20")[-2:] == ["Röom 1000", ""]
    assert shown("sort=-0")[:4:2] == ["Röom 1000", "Röom 999"]
    assert shown("sort=-1")[:2] == ["Röom 999", "999.50"] and shown("sort=-1&page=20")[-1] == ""
    assert shown("q=987+ROOM") == ["Röom 987", "987.50"] and shown("q=room&in=1") == []
    assert shown("sort=9&in=-1&page=x&q=")[0] == "Röom 1"
    download = b"".join(client.get(f"{address}.csv?q=99&in=0&sort=-1").streaming_content).decode("utf-8-sig")
    assert [row["room"] for row in csv.DictReader(download.splitlines())][::18] == ["Röom 999", "Röom 99"]


def test_in_a_workbook_text_stays_text_and_a_cell_that_would_be_cut_is_refused(owner, address_of):
    values = ["=1+1", "007", "2030-01-02", "#N/A", 2**70, 1.5, True, "a\x07_x0041_"]
    book = visit(owner).get(address_of([{"=name": value} for value in values]) + ".xlsx").content
    read = [(cell.value, cell.data_type) for (cell,) in load_workbook(io.BytesIO(book)).active]
    assert read[:6] == [(str(value), "s") for value in ["=name", *values[:5]]]
    assert read[6:8] == [(1.5, "n"), (True, "b")] and read[8][0].startswith("a_x0007_")
    refused = visit(owner).get(address_of(["x" * 40_000]) + ".xlsx")
    assert refused.status_code == 400 and "Download the CSV instead" in refused.text


@pytest.mark.parametrize(
    ("result", "points"),
    [
        ({"ana": 3, "bo": 5}, [("ana", 3), ("bo", 5)]),
        ([{"id": 1, "who": "a", "sum": "2.50"}, {"id": 2, "who": "b", "sum": None}], [("a", 2.5), ("b", None)]),
        ([{"year": 2029, "n": 1}, {"year": 2030, "n": 2}], [("2029", 1), ("2030", 2)]),
        ([["2030-02-01", 1], ["2030-01-01", 2]], [("2030-01-01", 2), ("2030-02-01", 1)]),
        ([{"id": 1, "who": "a"}, {"id": 2, "who": "b"}], None),
        ([1, 2, 3], None),
    ],
)
def test_a_label_or_a_date_and_a_number_make_a_chart(result, points):
    axes = axes_of(table := table_of(result))
    assert (axes and chart_of(table, axes, {"kind": "line", "number": "gone"}).points) == points


def test_a_flow_remembers_the_chart_of_the_run_that_taught_it_and_each_users_later_choice(
    owner, teammate, team, model, helpdesk, save, settled
):
    def replayed(user):
        run = settled(start_flow(user, flow, {"n": 110}))
        return run, visit(user).get(f"/runs/{run.pk}/").text

    for count in (2, 3):
        model.codes(f"hours of the first {count} tickets", HOURS.format(count))
    _, run = chat(visit(owner), "hours of the first 2 tickets")
    post(visit(owner), f"/runs/{run.pk}/result-0/chart/", kind="bar")
    flow = flow_of(save(run, "hours of the first 3 tickets"))
    flow.groups.add(team)
    theirs, page = replayed(teammate)
    assert drawn(page)["points"][:2] == [["Ticket 1", 37], ["Ticket 2", 74]] and "and 10 are not" in page
    post(visit(teammate), f"/runs/{theirs.pk}/result-0/chart/", kind="")
    assert not drawn(replayed(teammate)[1]) and drawn(replayed(owner)[1])["kind"] == "bar"


def test_the_search_finds_an_answer_and_a_late_row_and_leads_to_that_run(owner, outsider, model, helpdesk):
    helpdesk.tickets[-1]["title"] = "Drucker in Köln"
    model.codes("list them all", "result = helpdesk_list_tickets()")
    _, run = chat(visit(owner), "list them all")
    for words in ("chen@example.com", "in Köln"):
        page = visit(owner).get("/chat/", {"q": words}).text
        assert f"<mark>{words}</mark>" in page and f"/runs/{run.pk}/" in page
    assert "No chat mentions" in visit(outsider).get("/chat/", {"q": "Köln"}).text
