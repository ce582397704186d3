import csv
import io
from datetime import timedelta
from functools import partial

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from agent.errors import Conflict, Refused
from agent.models import Write
from agent.models.runs import current_day
from cuga_site.batches import control, worker
from cuga_site.batches.models import Batch
from cuga_site.batches.upload import batch_from_upload
from flows.language.parameters import Example
from flows.saving.curation import Edit, share, store_edit, verify_edit
from flows.saving.versions import define_flow
from tests.cuga_site.browsing import visit
from tests.support.loopback import HANG_UP, Response

CODE = """def book(ticket_id: int, hours: float, note: str = "booked"):
    helpdesk_add_comment(ticket_id=ticket_id, text=note)
    return helpdesk_update_ticket(ticket_id=ticket_id, hours=hours)["title"]
"""
ONE_AT_A_TIME = partial(control.start, one_at_a_time=True)
THREE = "ticket_id,hours\n1001,1\n1002,2\n1003,3\n"


@pytest.fixture
def flow(owner, helpdesk):
    examples = [
        Example(
            f'book {hours} hours on ticket {id} as "{note}"',
            {"ticket_id": id, "hours": hours, "note": note},
            current_day(),
        )
        for id, hours, note in [(1001, 1.5, "fix"), (1002, 3, "call")]
    ]
    return define_flow(owner, "book", CODE, examples)


@pytest.fixture
def upload(flow, owner):
    return lambda text, name="rows.csv": batch_from_upload(
        owner, flow, name, [text.encode() if isinstance(text, str) else text]
    )


@pytest.fixture
def finish(settled):
    def run(batch, how=control.start):
        how(batch)
        return settled(batch)

    return run


def states(batch):
    return [row.state for row in batch.rows.all()]


def sweep_later(batch):
    Batch.objects.filter(pk=batch.pk).update(due_at=timezone.now() - timedelta(seconds=1))
    worker.sweep()


def test_a_preview_writes_nothing_and_one_approval_runs_every_row(upload, finish, helpdesk):
    batch = upload(THREE + "soon,4\n")
    assert "helpdesk_update_ticket(ticket_id=1001, hours=1)" in batch.preview[0]["writes"] and not helpdesk.writes
    assert finish(batch).status == "finished" and len(helpdesk.writes) == 6
    assert states(batch) == ["succeeded"] * 3 + ["invalid"]
    assert [row.result or row.error for row in batch.rows.all()][2:] == [
        "Ticket 3",
        'ticket_id is "soon", but has to be a whole number.',
    ]
    with pytest.raises(Conflict):
        control.start(batch)


@pytest.mark.parametrize(
    "data",
    [
        "\ufeffTicket ID;Hours;Note;Who\r\n1.001;1,5;Grüße;x\r\n1.002;2;;y\r\n",
        'Export of May\n\nticket-id\thours\tnote\n"1,001"\t1.5\tGrüße\n1002\t2.0\t\n\n'.encode("utf-16"),
        "hours,ticket_id,note\n1.5,1\xa0001,Grüße\xa0\n2,1002.0,\n".encode("cp1252"),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(upload, data):
    assert [row.arguments for row in upload(data).rows.all()] == [
        {"ticket_id": 1001, "hours": 1.5, "note": "Grüße"},
        {"ticket_id": 1002, "hours": 2, "note": "booked"},
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "no rows"),
        ("ticket_id,hours\n", "no rows"),
        ("ticket,hours\n1,2\n", "no column headed ticket_id"),
        ("ticket_id,hours,hours\n1,2,3\n", "more than one column for hours"),
        (THREE + '1004,"4\n', "line 5 has a stray or unclosed quote"),
        (THREE * 3, "limits.batch_rows"),
    ],
)
def test_a_bad_table_is_refused_and_leaves_nothing(upload, configure, data, message):
    configure(limits={"batch_rows": 5})
    with pytest.raises(Refused, match=message):
        upload(data)
    assert not Batch.objects.exists()


def test_a_retry_runs_only_failed_rows_and_repeats_none_of_their_writes(upload, finish, helpdesk):
    helpdesk.before = lambda request: request.path == "/tickets/1002" and Response({"detail": "locked"}, 409)
    batch = finish(finish(upload(THREE)), control.retry_failed)
    assert states(batch) == ["succeeded", "failed", "succeeded"] and "locked" in batch.rows.get(state="failed").error
    helpdesk.before = lambda request: None
    assert states(finish(batch, control.retry_failed)) == ["succeeded"] * 3
    assert len(helpdesk.writes) == len({path for path, _ in helpdesk.writes}) == 6


def test_a_row_that_is_retried_days_later_reads_anew(owner, finish, helpdesk):
    code = """def quote(ticket_id: int):
    title = helpdesk_get_ticket(ticket_id)["title"]
    helpdesk_update_ticket(ticket_id, priority="low")
    return helpdesk_add_comment(ticket_id, title)["text"]
"""
    examples = [Example(f"quote ticket {id}", {"ticket_id": id}, current_day()) for id in (1001, 1002)]
    batch = batch_from_upload(owner, define_flow(owner, "quote", code, examples), "a.csv", [b"ticket_id\n1001"])
    helpdesk.before = lambda request: request.path.endswith("comments") and Response({}, 409)
    assert states(finish(batch)) == ["failed"]
    Write.objects.update(created_at=timezone.now() - timedelta(days=3))
    helpdesk.before, helpdesk.tickets[0]["title"] = lambda request: None, "Renamed"
    assert (finish(batch, control.retry_failed).rows.get().result, len(helpdesk.writes)) == ("Renamed", 2)


def test_a_retry_repeats_no_write_that_was_made_of_the_time_or_of_what_it_changed(owner, finish, helpdesk):
    code = """def bump(ticket_id: int):
    from datetime import datetime
    helpdesk_update_ticket(ticket_id, hours=helpdesk_get_ticket(ticket_id)["hours"] + 1)
    helpdesk_add_comment(ticket_id, f"Bumped at {datetime.now()}")
    return helpdesk_list_tickets()[0]["hours"]
"""
    examples = [Example(f"bump ticket {id}", {"ticket_id": id}, current_day()) for id in (1001, 1002)]
    batch = batch_from_upload(owner, define_flow(owner, "bump", code, examples), "a.csv", [b"ticket_id\n1001"])
    helpdesk.before = lambda request: request.path.endswith("comments") and Response({}, 429)
    assert finish(batch).status == "paused"
    helpdesk.before = lambda request: request.path == "/tickets" and Response({}, 409)
    assert states(finish(batch, sweep_later)) == ["failed"]
    helpdesk.before = lambda request: None
    assert finish(batch, control.retry_failed).rows.get().result == 38
    assert [path for path, _ in helpdesk.writes] == ["/tickets/1001", "/tickets/1001/comments"]


def test_it_pauses_for_as_long_as_a_busy_service_asks(upload, finish, helpdesk):
    helpdesk.before = lambda request: request.path == "/tickets/1002" and Response({}, 429, {"Retry-After": "600"})
    batch = finish(upload(THREE), ONE_AT_A_TIME)
    assert (batch.status, states(batch)) == ("paused", ["succeeded", "pending", "pending"])
    assert batch.due_at > timezone.now() + timedelta(minutes=9)
    helpdesk.before = lambda request: None
    assert finish(batch, sweep_later).status == "finished" and len(helpdesk.writes) == 6


def test_it_stops_after_repeated_failures_and_can_go_on(upload, finish, helpdesk):
    batch = upload("ticket_id,hours\n" + "".join(f"{lost},1\n" for lost in range(11)) + "1001,1\n")
    assert finish(batch).status == "stopped" and "No such ticket" in batch.reason
    assert (batch.counts["failed"], batch.counts["pending"]) == (10, 2)
    assert states(finish(batch))[-2:] == ["failed", "succeeded"]


def test_an_unknown_outcome_is_put_to_a_person_and_can_be_settled_later(upload, finish, reply, helpdesk):
    helpdesk.after = lambda request: request.path == "/tickets/1001" and HANG_UP
    batch = finish(upload(THREE))
    assert (batch.status, states(batch)) == ("running", ["started", "succeeded", "succeeded"])
    reply(batch.rows.first().run, approve=False)
    assert (finish(batch, sweep_later).status, states(batch)[0]) == ("finished", "unknown")
    with pytest.raises(Conflict, match="No row has failed"):
        control.retry_failed(batch)
    page = visit(batch.owner).get(f"/batches/{batch.pk}/").text
    assert "Ended with problems" in page and "helpdesk_add_comment(ticket_id=1001" in page and len(helpdesk.writes) == 6
    helpdesk.after = lambda request: None
    finish(batch, lambda batch: control.settle(batch, 2, took_effect=False))
    assert (states(batch), helpdesk.writes[6:]) == (["succeeded"] * 3, [("/tickets/1001", {"hours": 1})])


def test_a_row_that_waits_blocks_no_retry_and_says_why_it_cannot_go_on(upload, finish, reply, helpdesk):
    helpdesk.after = lambda request: request.path == "/tickets/1001" and HANG_UP
    helpdesk.before = lambda request: request.path == "/tickets/1002" and Response({}, 400)
    batch = finish(upload(THREE))
    helpdesk.before = lambda request: None
    control.retry_failed(batch)
    assert states(finish(batch, sweep_later)) == ["started", "succeeded", "succeeded"]
    assert "its reply was lost" in reply(batch.rows.first().run, text="done").error


@pytest.mark.parametrize("way", ["an edit", "another pattern", "the results file"])
def test_what_a_row_has_written_stays_written(upload, finish, flow, helpdesk, way):
    helpdesk.before = lambda request: request.path == "/tickets/1002" and Response({}, 400)
    batch = finish(upload(THREE))
    helpdesk.before = lambda request: None
    if way == "the results file":
        batch = finish(upload(b"".join(control.results_csv(batch))))
        assert batch.columns == ["ticket_id", "hours"]
    else:
        patterns = [*flow.version.patterns, "put {hours} on {ticket_id}"]
        edit = Edit(CODE.replace('"title"', '"id"')) if way == "an edit" else Edit(CODE, patterns=patterns)
        store_edit(flow, verify_edit(flow, edit))
        finish(batch, control.retry_failed)
    assert (states(batch), len(helpdesk.writes)) == (["succeeded"] * 3, 6)


def test_a_teammate_goes_on_with_changed_code_only_by_naming_its_version(finish, flow, team, teammate, helpdesk):
    share(flow, [team])
    helpdesk.before = lambda request: request.path == "/tickets/1002" and Response({}, 400)
    batch = finish(batch_from_upload(teammate, flow, "rows.csv", [THREE.encode()]))
    store_edit(flow, verify_edit(flow, Edit(CODE.replace('"title"', '"id"'))))
    with pytest.raises(Conflict, match="version=2"):
        control.retry_failed(batch)
    assert states(batch)[1] == "failed"
    assert finish(batch, lambda batch: control.retry_failed(batch, 2)).version.number == 2


def test_a_stop_ends_it_after_the_row_under_way(upload, finish, helpdesk):
    batch = upload(THREE)
    helpdesk.before = lambda request: control.stop(batch) if request.path == "/tickets/1001" else None
    assert (finish(batch, ONE_AT_A_TIME).status, states(batch)) == ("stopped", ["succeeded", "pending", "pending"])


def test_the_approval_does_not_pass_to_another_version(upload, flow):
    batch = upload(THREE)
    store_edit(flow, verify_edit(flow, Edit(CODE.replace('"title"', '"id"'))))
    with pytest.raises(Conflict, match="changed"):
        control.start(batch)


def test_over_rest_it_is_private_and_its_results_hold_no_formula(api, flow, owner, teammate, team, settled):
    share(flow, [team])
    file = SimpleUploadedFile("rows.csv", b"ticket_id,hours,note\n1001,1,=1+1\nx,1,\n")
    created = api(teammate).post("/api/v1/batches/", {"flow": "book", "file": file}, format="multipart").json()
    address = f"/api/v1/batches/{created['id']}/"
    assert {api(owner).get(address + path).status_code for path in ("", "rows/", "results/")} == {404}
    assert api(owner).post(f"{address}start/").status_code == 404
    api(teammate).post(f"{address}start/")
    assert settled(Batch.objects.get()).status == "finished"
    assert api(teammate).get(f"{address}rows/?state=invalid").json()["results"][0]["line"] == 3
    text = b"".join(api(teammate).get(f"{address}results/").streaming_content).decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text)))[1][:-1] == ["1001", "1", "'=1+1", "2", "succeeded", "Ticket 1", ""]


def test_its_pages_are_its_owners(client, upload, outsider):
    pages = [f"/batches/{(id := upload(THREE).pk)}/", f"/batches/{id}/results.csv"]
    assert {client.get(page).status_code for page in pages} == {302}
    client.force_login(outsider)
    assert {*(client.get(page).status_code for page in pages), client.post(f"{pages[0]}start/").status_code} == {404}


def test_a_teammate_who_uploads_the_results_repeats_no_write(flow, upload, finish, teammate, team):
    flow.groups.add(team)
    results = b"".join(control.results_csv(finish(upload(THREE))))
    again = batch_from_upload(teammate, flow, "results.csv", [results])
    assert ["Another user" in row.error for row in again.rows.filter(state="invalid")] == [True] * 3
