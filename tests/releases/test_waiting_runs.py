"""The runs that waited under a release resume under this one. `record_waiting.py` shows how each got there."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx2
import pytest

from tests.releases.record_waiting import LASTING, STAGED
from tests.support.product import Product, eventually, own_database

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/waiting.sqlite3.gz"))
pytestmark = pytest.mark.parametrize("release", RELEASES or [None], ids=lambda path: path and path.name)


@pytest.fixture
def upgraded(release, home, model, helpdesk):
    (home / ".cuga/cuga.sqlite3").write_bytes(gzip.decompress((release / "waiting.sqlite3.gz").read_bytes()))
    helpdesk.renamed = {"hours": "effort"}
    product = Product(home, LASTING)
    yield product
    product.stop()


def answer(api, task, **reply):
    [run] = [run for run in api.get("runs/?status=waiting").json()["results"] if run["task"] == task]
    return api.post(f"runs/{run['id']}/answer/", json={**reply, "wait": 30}).json()


def comment(ticket, text):
    return f"/tickets/{ticket}/comments", {"text": text}


@pytest.fixture
def on_either_database(upgraded):
    """With DATABASE_URL, the rows move into the release's tables on PostgreSQL, and are migrated there."""
    with closing(sqlite3.connect(upgraded.home / ".cuga/cuga.sqlite3")) as database:
        [session] = database.execute("SELECT session_key FROM django_session").fetchone()
    with own_database() as database:
        if database:
            upgraded.environment |= database
            upgraded.command("move", check=True)
        yield {"sessionid": session}
        upgraded.stop()


def test_each_kind_of_question_is_answered_and_no_write_is_repeated(upgraded, on_either_database, model, helpdesk):
    api, yes = upgraded.start().api("admin"), {"approve": True}
    assert api.get("writes/").json()["count"] == 10
    closed = [comment(1009, "Ticket 9"), ("/tickets/1009", {"priority": "low"})]
    for task, reply, result, writes in [
        ("annotate tickets 1001 and 1002", yes, "two", [comment(1002, "two")]),
        ("show a ticket", {"text": "1002"}, "Ticket 2", []),
        ("ping ticket 1004", {"text": "done"}, "sent", []),
        ("the urgent tickets, count them", yes, 40, []),
        ("close ticket 1009", yes, 1009, closed),
        ("check ticket 1006", yes, "Checked", [comment(1006, "Checked")]),
        ("close_ticket(title_2=1011)", {"text": "retry"}, 1011, [("/tickets/1011", {"priority": "low"})]),
    ]:
        helpdesk.writes.clear()
        run = answer(api, task, **reply)
        assert (run["error"], run["result"], helpdesk.writes) == (None, result, writes), task
    for task, verb in [
        ("Save: name ticket 1005", "Saved"),
        ("Save: count the low tickets", "Extended"),
        ("Repair time_ticket", "Repaired"),
    ]:
        run = answer(api, task, approve=True)
        assert run["answer"].startswith(verb), run["error"] or run["question"]
    assert not model.prompts

    helpdesk.writes.clear()
    helpdesk.tickets[9]["title"] = "Renamed since"
    batch = f"batches/{api.get('batches/').json()['results'][0]['id']}/"
    api.post(f"{batch}retry/").raise_for_status()
    eventually(lambda: api.get(f"{batch}rows/").json()["results"][0]["state"] == "succeeded")
    assert helpdesk.writes == [("/tickets/1010", {"priority": "low"})]

    assert httpx2.get(upgraded.url, cookies=on_either_database).status_code == 200


def test_a_run_in_stages_goes_on_from_its_plan_or_its_write(upgraded, model, helpdesk):
    upgraded.environment |= STAGED
    api = upgraded.start().api("admin")
    model.codes("add up the tickets", "result = len(helpdesk_list_tickets())")
    assert answer(api, "add up the tickets", approve=True)["result"] == 120
    assert answer(api, "greet on ticket 1007", approve=True)["result"] == "hello"
    assert helpdesk.writes == [comment(1007, "hello")]


@pytest.mark.parametrize("state", ["unknown", "succeeded"])
def test_the_writes_of_a_row_that_had_ended_stay_with_that_row(upgraded, state):
    with closing(sqlite3.connect(upgraded.home / ".cuga/cuga.sqlite3", isolation_level=None)) as database:
        [run] = database.execute("SELECT run_id FROM batches_row WHERE line = 3").fetchone()
        database.execute("UPDATE batches_row SET state = ? WHERE line = 3", [state])
        upgraded.command("token", check=True)
        writes = database.execute("SELECT run_id, state FROM agent_write WHERE scope LIKE 'batch:%:3' ORDER BY id")
        assert writes.fetchall() == [(run, "done"), (run, "open")]


def test_its_backup_restores(release, home):
    Product(home, LASTING).command("restore", release / "backup.zip", check=True)
    with closing(sqlite3.connect(home / ".cuga/cuga.sqlite3")) as database:
        assert database.execute("SELECT count(run_id), count(*) FROM agent_write").fetchone() == (10, 11)
