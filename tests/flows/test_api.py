"""Curating flows over REST."""

import json
from xml.etree import ElementTree

import pytest
from django.contrib.auth.models import Group

from flows.models import Allowance, SavedFlow
from tests.cuga_site.browsing import LOOK_UP, look_up_flow

FLOW, IMPORT = "/api/v1/flows/look_up/", "/api/v1/flows/import/"
BY_PRIORITY = LOOK_UP.format("look_up").replace("title", "priority")


@pytest.fixture
def client(api, owner, helpdesk):
    look_up_flow(owner)
    return api(owner)


def send_file(client, text, options=""):
    return client.post(IMPORT + options, text.encode(), content_type="application/json")


def test_an_edit_becomes_a_version_with_a_diff_and_rolls_back(client, ask):
    assert client.patch(FLOW, {"code": BY_PRIORITY, "version": 1}).json()["version"] == 2
    assert ask("look up ticket 1005").result == "urgent"
    [newest] = client.get(f"{FLOW}versions/?page_size=1").json()["results"]
    assert newest["in_use"] and list(newest["differences"]) == ["code"]
    assert "+    return helpdesk_get_ticket(ticket_id)['priority']" in newest["differences"]["code"]
    assert client.patch(FLOW, {"description": "late", "version": 1}).status_code == 409

    assert client.post(f"{FLOW}rollback/", {"version": 3}).json() == {"detail": "look_up has no version 3."}
    assert client.post(f"{FLOW}rollback/", {"version": 1}).json()["version"] == 1
    assert ask("look up ticket 1005").result == "Ticket 5"


def test_an_edit_that_fails_changes_nothing(client):
    before = client.get(FLOW).json()
    broken = {"code": BY_PRIORITY.replace("priority", "nope"), "description": "new", "groups": ["team"]}
    refused = client.patch(FLOW, broken)
    assert refused.status_code == 400 and "nope" in refused.json()["detail"]
    assert client.get(FLOW).json() == before


def test_sending_back_what_was_read_makes_no_version(client):
    read = client.get(FLOW).json()
    same = {name: read[name] for name in ("code", "patterns", "examples", "groups")}
    assert client.patch(FLOW, same | {"enabled": False}).json() == read | {"enabled": False}
    assert client.post(f"{FLOW}run/", {"arguments": {"ticket_id": 1001}}).status_code == 409


def test_a_flow_is_shared_only_with_ones_own_groups(client, api, teammate):
    Group.objects.create(name="board")
    assert "Yours are: team." in client.patch(FLOW, {"groups": ["board"]}).json()["detail"]
    assert client.patch(FLOW, {"groups": ["team"]}).json()["groups"] == ["team"]
    copy = api(teammate).post(f"{FLOW}duplicate/").json()
    assert (copy["name"], copy["owner"], copy["enabled"], copy["groups"]) == ("look_up_copy", "teammate", False, [])
    client.patch(FLOW, {"groups": []})
    assert api(teammate).get(FLOW).status_code == 404


def test_verifying_again_finds_drift_and_its_end(client, helpdesk):
    helpdesk.renamed = {"title": "subject"}
    assert "set aside" in client.post(f"{FLOW}verify/").json()["detail"]
    assert client.get("/api/v1/flows/?set_aside=true").json()["count"] == 1
    helpdesk.renamed = {}
    assert client.post(f"{FLOW}verify/").json()["drift"] == ""


def test_an_export_imports_for_whoever_sends_it_and_replaces_only_when_told(client, api, outsider):
    file, other = client.get(f"{FLOW}export/").text, api(outsider)
    assert send_file(other, file, "?preview=true").json()["change"] == "add" and not outsider.flows.exists()
    assert send_file(other, "\ufeff" + file).status_code == 201
    assert send_file(other, file).json()["change"] == "keep"

    edited = json.dumps(json.loads(file) | {"code": BY_PRIORITY})
    assert send_file(other, edited).status_code == 409
    assert list(send_file(other, edited, "?replace=true").json()["differences"]) == ["code"]
    assert {flow.owner.username: flow.version.number for flow in SavedFlow.objects.all()} == {"owner": 1, "outsider": 2}
    assert "line 1" in send_file(other, "{").json()["detail"]


def test_the_graph_and_the_record_show_a_replay(client, ask):
    run = ask("look up ticket 1005")
    graph = client.get(f"{FLOW}graph/?run={run.pk}", HTTP_ACCEPT="image/svg+xml")
    assert ElementTree.fromstring(graph.content).tag.endswith("svg") and "taken" in graph.text
    record = client.get(f"{FLOW}record/").json()
    assert (record["replays"], record["first_seconds"]) == (1, None) and record["reuse_seconds"] > 0


def test_writes_are_listed_and_always_allow_is_revoked(api, owner, teammate, commenting, ask, reply):
    client, run = api(owner), reply(ask('comment "zebra" on ticket 1003'), approve=True, always=True)
    [write] = client.get("/api/v1/writes/?search=zebra").json()["results"]
    assert (write["run"], write["approval"]) == (str(run.pk), "when asked")
    assert write["arguments"] == {"ticket_id": 1003, "text": "zebra"}
    assert api(teammate).get("/api/v1/writes/").json()["count"] == 0

    [allowed] = client.get(f"/api/v1/allowances/?flow={commenting.name}").json()["results"]
    assert client.delete(f"/api/v1/allowances/{allowed['id']}/").status_code == 204
    assert not Allowance.objects.exists() and ask('comment "again" on ticket 1003').status == "waiting"


@pytest.mark.parametrize("day", ["0001-01-01", "9999-12-31"])
def test_an_example_from_the_edge_of_the_calendar_is_refused(client, day):
    examples = [
        {"task": "look up ticket 1001 as of next year or last week", "arguments": {"ticket_id": 1001}, "today": day}
    ]
    file = json.dumps(client.get(f"{FLOW}export/").json() | {"examples": examples, "patterns": []})
    for reply in (client.patch(FLOW, {"examples": examples, "patterns": []}), send_file(client, file, "?replace=true")):
        assert reply.status_code == 400 and "today" in reply.json()["detail"]
