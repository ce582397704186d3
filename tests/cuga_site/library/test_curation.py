"""What an owner does on a flow's pages, with no admin."""

import json
from datetime import date

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agent.models import Conversation, Run
from flows.language.parameters import Example
from flows.models import FlowVersion, SavedFlow
from flows.saving.versions import define_flow
from tests.cuga_site.browsing import look_up_flow, post, visit

FIND = """def find(n: int, who: list[str], due: str, word: str):
    tickets = [t for t in helpdesk_list_tickets() if t["title"] in who]
    return [[t["id"] for t in tickets][:n], due, word]"""


def test_an_edit_that_does_less_asks_first_and_is_compared_and_rolled_back(longest, owner):
    def edit(**fields):
        return post(client, f"{page}edit/save/", version=1, patterns="\r\n".join(first.patterns), **fields).json()

    client, page, first = visit(owner), f"/flows/{longest.name}/", longest.version
    assert "instead of" in edit(code=first.code.replace("True", "False"))["detail"]
    asked = edit(code=(code := first.code.replace("n: int = 1", "count: int = 1").replace(":n]", ":count]")))
    assert "It no longer takes n." in asked["ask"] and longest.versions.count() == 1
    assert edit(code=code, agreed=asked["token"])["go"] and "has changed since" in edit(code=first.code)["detail"]
    assert post(client, f"{page}edit/drop/", version=2, example=0).json()["go"]
    assert "no longer checked on the example" in client.get(f"{page}versions/?from=1&to=3").text
    token = post(client, f"{page}versions/use/", number=1).json()["token"]
    post(client, f"{page}versions/use/", number=1, agreed=token)
    assert json.loads(client.get(f"{page}export/").text)["version"] == 1
    assert "<svg" in client.get(f"{page}html/").text


def test_a_flow_is_handed_to_a_teammate_only_and_its_recordings_only_when_asked(longest, owner, teammate, outsider):
    def recorded():
        return longest.examples.exclude(program="").count()

    address = f"/flows/{longest.name}/hand-over/"
    assert "in a group" in post(visit(owner), address, owner="outsider").json()["detail"]
    post(visit(owner), address, owner="teammate", recordings="on")
    assert recorded() == 2 and visit(owner).get(f"/flows/{longest.name}/").status_code == 404
    post(visit(teammate), address, owner="owner")
    assert recorded() == 0 and not any(each.recording for each in longest.examples.all())
    assert SavedFlow.objects.get().owner == owner


def test_the_list_is_sorted_and_narrowed_in_as_many_queries_for_a_thousand_flows(owner, helpdesk):
    def names(query):
        with CaptureQueriesContext(connection) as made:
            page = client.get(f"/flows/?{query}")
        return [flow.name for flow, *_ in page.context["flows"]], len(made)

    version, client = look_up_flow(owner, wording="Größe von {}").version, visit(owner)
    found, queries = names("q=größe")
    flows = SavedFlow.objects.bulk_create(SavedFlow(owner=owner, name=f"f{n}", replays=n) for n in range(1000))
    versions = FlowVersion.objects.bulk_create(
        FlowVersion(flow=each, number=1, patterns=version.patterns) for each in flows
    )
    for each, own in zip(flows, versions, strict=True):
        each.current = own
    SavedFlow.objects.bulk_update(flows, ["current"])
    SavedFlow.objects.filter(name="f7").update(drift="A field is gone.")
    SavedFlow.objects.filter(name__in=["f9", "f900"]).update(failures=5)
    assert found == ["look_up"] and names("sort=used") == ([f"f{999 - n}" for n in range(30)], queries)
    assert names("show=attention")[0] == ["f7", "f9"] and "Failed 5 of 14 runs" in client.get("/flows/?q=f9").text


@pytest.fixture
def form(owner, helpdesk):
    """form(**typed) runs a flow from its form, and gives the result or the refusal."""
    examples = [
        Example(
            f'find {n} of "Ticket {n}" and "Ticket 9" due 2030-01-0{n} about {word}',
            {"n": n, "who": [f"Ticket {n}", "Ticket 9"], "due": f"2030-01-0{n}", "word": word},
            date(2030, 1, 1),
        )
        for n, word in [(2, "Paint"), (3, "Wood")]
    ]
    define_flow(owner, "find", FIND, examples)

    def run(**typed):
        given = {"n": "2", "who": "Ticket 2", "due": "2030-02-01", "word": "x"} | typed
        reply = post(visit(owner), "/flows/find/run/", **{f"argument.{name}": each for name, each in given.items()})
        return reply.json().get("detail") or Run.objects.first().result

    return run


def test_a_form_reads_a_value_as_the_chat_does_and_starts_no_chat(form, owner):
    assert form(who=" ticket 40, TICKET 41 and ticket 42,", n=" three ", word="  paint ") == [
        [1040, 1041, 1042],
        "2030-02-01",
        "Paint",
    ]
    assert form(word='" paint"')[2] == " paint" and "word is missing" in form(word="  ")
    assert "only taught numbers from 0 up" in form(n="-2")
    assert '<input type="date" name="argument.due"' in visit(owner).get("/flows/find/").text
    assert not Conversation.objects.exists()


def test_a_run_that_meets_drift_anywhere_links_to_the_repair(owner, api, helpdesk, settled):
    look_up_flow(owner)
    helpdesk.renamed = {"title": "subject"}
    api(owner).post("/api/v1/flows/look_up/run/", {"arguments": {"ticket_id": 1001}})
    run = settled(Run.objects.get())
    assert (
        "/flows/look_up/" in run.error and 'href="/flows/look_up/">Go to' in visit(owner).get(f"/runs/{run.pk}/").text
    )
