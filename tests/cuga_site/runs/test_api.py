"""What all REST routes share: errors, lists, idempotency keys and the schema."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agent import background
from agent.models import Conversation, Run, Write
from agent.runs import wakeups
from cuga_site.accounts.models import IdempotencyKey
from cuga_site.accounts.tokens import issue_token
from cuga_site.asgi import application
from cuga_site.batches.models import Batch
from flows.models import Allowance, SavedFlow
from tests.cuga_site.browsing import look_up_flow

API = "/api/v1/"
TASK = {"task": "look up ticket 1005"}


@pytest.fixture
def client(api, owner, helpdesk, model):
    look_up_flow(owner)
    return api(owner)


def upload_table(client, table=b"ticket_id\n1001\n", **headers):
    body = {"flow": "look_up", "file": SimpleUploadedFile("rows.csv", table)}
    return client.post(f"{API}batches/", body, format="multipart", **headers)


def test_every_error_has_one_shape(api, owner, monkeypatch):
    client = api(owner)
    client.raise_request_exception = False
    monkeypatch.setattr(type(SavedFlow.objects), "visible_to", lambda *_: 1 / 0)
    replies = [
        (400, client.get(f"{API}runs/", HTTP_HOST="elsewhere.example")),
        (400, client.get(f"{API}runs/?status=asleep")),
        (400, client.get(f"{API}runs/?page_size=many")),
        (401, type(client)().get(f"{API}runs/")),
        (404, client.get("/api/v2/runs/")),
        (404, client.get(f"{API}runs/seven/")),
        (405, client.put(f"{API}runs/")),
        (405, client.post(f"{API}schema/")),
        (415, client.post(f"{API}runs/", "task=x", content_type="text/plain")),
        (500, client.get(f"{API}flows/")),
    ]
    for status, reply in replies:
        assert reply.status_code == status and reply.json().keys() - {"fields"} == {"detail"}
    assert client.post(f"{API}runs", TASK).status_code == 308


def test_a_run_that_is_deleted_during_the_wait_is_a_404(owner, model, monkeypatch):
    def delete_runs(request):
        Run.objects.all().delete()
        connection.close()
        return "Too late."

    async def send(headers):
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(application), headers=headers) as http:
            return await http.post(f"http://testserver{API}runs/", json={**TASK, "wait": 60})

    monkeypatch.setattr(wakeups, "_server_loop", None)  # so that later tests do not inherit a closed loop
    model.says(TASK["task"], delete_runs)
    reply = asyncio.run(send({"Authorization": f"Bearer {issue_token(owner, 'test')}"}))
    assert (reply.status_code, list(reply.json())) == (404, ["detail"])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"task": "x", "dry_run": true}', "dry_run: There is no such field"),
        ('{"task": "x", "approve_writes": "y"}', "approve_writes: This has to be true or false"),
        ('{"task": "x", "wait": NaN}', "NaN is not a finite number"),
        ('{"task": "x", "\\ud800": 1}', "no such field"),
        ('["x"]', "body: Invalid data"),
        ("[" * 150 + "]" * 150, "nested more than 100 levels"),
    ],
    ids=lambda value: value[:40],
)
def test_a_body_that_could_be_misread_is_refused(api, owner, body, cause):
    reply = api(owner).post(f"{API}runs/", body, content_type="application/json")
    assert reply.status_code == 400 and cause in reply.json()["detail"] and not Run.objects.exists()


def test_lists_are_filtered_and_make_as_many_queries_for_many_rows_as_for_few(client, owner, team, settled):
    def add_rows(name):
        flow = look_up_flow(owner, name, f"{name} {{}}")
        flow.groups.add(team)
        Allowance.objects.create(user=owner, version=flow.version)
        chat = client.post(f"{API}conversations/", {"title": name}).json()["id"]
        run = client.post(f"{API}runs/", {"task": f"{name} 1003", "conversation": chat}).json()["id"]
        Write.objects.create(owner=owner, run=settled(Run.objects.get(pk=run)), step=99, tool=name, arguments={})
        client.patch(f"{API}flows/look_up/", {"patterns": ["look up ticket {ticket_id}", f"{name} up {{ticket_id}}"]})
        upload_table(client)

    def queries(address):
        with CaptureQueriesContext(connection) as made:
            assert client.get(API + address).json()["count"]
        return len(made)

    lists = ["runs/", "flows/", "flows/look_up/versions/", "writes/", "allowances/", "conversations/", "batches/"]
    add_rows("fetch")
    few = {address: queries(address) for address in lists}
    add_rows("display")
    assert {address: queries(address) for address in lists} == few

    chat = Conversation.objects.get(title="fetch").pk
    counts = {"runs/?search=FETCH+1003": 1, f"runs/?conversation={chat}": 1, "runs/?route=replay&flow=display": 1}
    counts |= {"runs/?until=2001-01-01T00:00Z": 0, "flows/?writes=false&enabled=true": 3, "flows/?owner=teammate": 0}
    counts |= {"writes/?tool=fetch": 1, "conversations/?waiting=false": 2, "batches/?status=finished": 0}
    assert {address: client.get(API + address).json()["count"] for address in counts} == counts


def test_a_file_is_uploaded_listed_downloaded_and_deleted(api, owner):
    client, address = api(owner), f"{API}files/reports/q1.html/"
    body = {"file": SimpleUploadedFile("a.txt", b"<b>"), "name": "reports/q1.html"}
    assert client.post(f"{API}files/", body, format="multipart").json()["size"] == 3
    assert [file["name"] for file in client.get(f"{API}files/?search=Q1").json()["results"]] == ["reports/q1.html"]
    download = client.get(address)
    assert download.getvalue() == b"<b>" and download["Content-Type"] == "application/octet-stream"
    assert client.get(f"{API}files/../secret-key/").status_code == 400
    assert [client.delete(address).status_code for _ in range(2)] == [204, 404]


def test_repeats_that_arrive_together_start_one_run(client, api, owner):
    together = threading.Barrier(6)

    def send(own_client):
        together.wait()
        try:
            return own_client.post(f"{API}runs/", TASK, HTTP_IDEMPOTENCY_KEY="a").json()["id"]
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(send, [api(owner) for _ in range(6)])) == {str(Run.objects.get().pk)}


def test_a_key_belongs_to_one_user_and_one_request_until_it_expires(client, api, teammate):
    def send(body, sender=client):
        return sender.post(f"{API}runs/", body, HTTP_IDEMPOTENCY_KEY="a")

    assert send({"task": ""}).status_code == 400  # which does not use the key up
    first = send(TASK).json()["id"]
    assert send({"dry": False, **TASK}).json()["id"] == first
    assert send({"task": "look up ticket 1006"}).status_code == 409
    assert send(TASK, api(teammate)).json()["id"] != first
    IdempotencyKey.objects.update(expires_at=timezone.now())
    assert send(TASK).json()["id"] != first and IdempotencyKey.objects.count() == 1


def test_a_batch_is_uploaded_and_started_once(client, helpdesk):
    meanwhile = []
    helpdesk.before = lambda _: meanwhile.append(list(IdempotencyKey.objects.values_list("started", flat=True)))
    assert upload_table(client, b"wrong\n1\n", HTTP_IDEMPOTENCY_KEY="a").status_code == 400
    [batch] = {upload_table(client, HTTP_IDEMPOTENCY_KEY="a").json()["id"] for _ in range(2)}
    assert meanwhile == [[None]]  # the key was committed before the preview's one read
    assert upload_table(client, b"ticket_id\n1002\n", HTTP_IDEMPOTENCY_KEY="a").status_code == 409
    for _ in range(2):
        assert client.post(f"{API}batches/{batch}/start/", HTTP_IDEMPOTENCY_KEY="b").status_code == 200
        background.drain()
    assert (Batch.objects.get().status, Run.objects.count()) == ("finished", 1)


def test_the_schema_is_valid_and_made_without_a_warning(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert "Idempotency-Key" in (tmp_path / "schema.yaml").read_text()


def test_a_long_list_of_writes_says_that_it_was_not_counted_to_its_end(api, owner, monkeypatch):
    monkeypatch.setattr("cuga_site.server.rest.COUNTED_AHEAD", 2)
    run = Run.objects.create(owner=owner, status="succeeded")
    Write.objects.bulk_create(Write(owner=owner, run=run, step=step, arguments={}) for step in range(7))
    pages = [api(owner).get(f"/api/v1/writes/?page_size=3&page={page}").json() for page in (1, 2, 3)]
    assert [(page["count"], page["count_is_exact"], bool(page["next"])) for page in pages] == [
        (5, False, True),
        (7, True, True),
        (7, True, False),
    ]


def test_a_repeat_of_an_unfinished_request_is_told_to_come_again_with_its_key(api, owner, monkeypatch):
    monkeypatch.setattr("cuga_site.runs.idempotency.PATIENCE_SECONDS", 0)
    client = api(owner)
    client.post(f"{API}conversations/", {"title": "a"}, HTTP_IDEMPOTENCY_KEY="a")
    IdempotencyKey.objects.update(reply=None)
    again = client.post(f"{API}conversations/", {"title": "a"}, HTTP_IDEMPOTENCY_KEY="a")
    assert (again.status_code, "Retry-After" in again, owner.conversations.count()) == (409, True, 1)


@pytest.mark.parametrize(
    ("choice", "status", "kept"),
    [({}, 201, [b"old", b"new"]), ({"replace": "true"}, 201, [b"new"]), ({"replace": "false"}, 409, [b"old"])],
)
def test_an_upload_loses_the_file_of_its_name_only_if_asked_to(api, owner, choice, status, kept):
    client = api(owner)
    for content in (b"old", b"new"):
        reply = client.post(f"{API}files/", {"file": SimpleUploadedFile("a.txt", content), **choice}, "multipart")
    names = [each["name"] for each in client.get(f"{API}files/").json()["results"]]
    assert (reply.status_code, names[-1]) == (status, "a.txt")
    assert [client.get(f"{API}files/{name}/").getvalue() for name in names] == kept
