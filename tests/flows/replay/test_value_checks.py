"""Values are checked against the records that come back."""

import json

import pytest

from cuga_site.runs.start import start_flow
from flows.models import FlowVersion
from flows.saving.audit import examine_flows
from tests.support.helpdesk import INTEGER, TEXT, operation, query, record
from tests.support.teaching import flow_of

LABELS = ["bug", "docs", "question", "bug"]
ISSUES = [{"id": at, "title": f"Issue {at}", "state": "open", "labels": [{"name": LABELS[at % 4]}]} for at in range(12)]
PEOPLE = [{"id": at, "name": name} for at, name in enumerate(["Rosa Diaz", "Ken Ito", "Amelie Roux"])]
CLOSING = "result = [forge_close(id=each['id']) for each in forge_issues(label={!r})]"


@pytest.fixture
def forge(home, serve, helpdesk):
    """Like Gitea, it drops a label that it does not know."""

    def respond(request):
        if request.path == "/api.json":
            return {"openapi": "3.0.3", "paths": paths}
        if request.method == "POST":
            service.closed.append(request.json["id"])
            return {"done": True}
        if request.path == "/people":
            return PEOPLE
        wanted = [{"name": name} for name in request.query.get("label", "").split(",") if name in [*LABELS, "unused"]]
        return [each for each in ISSUES if all(label in each["labels"] for label in wanted)]

    listing = {"type": "array", "items": record(id=INTEGER)}
    paths = {
        "/issues": {"get": operation("issues", listing, [query("label", TEXT)])},
        "/people": {"get": operation("people", listing)},
        "/close": {"post": operation("close", {}, body=record(id=INTEGER))},
    }
    service = serve(respond)
    service.closed = []
    (home / "mcp_servers.yaml").write_text(json.dumps({"services": [{"forge": {"url": f"{service.url}/api.json"}}]}))
    return service


@pytest.fixture
def closing(forge, teach):
    flow = flow_of(teach({f"close the issues labelled {label}": CLOSING.format(label) for label in ("bug", "docs")}))
    forge.closed.clear()
    return flow


def test_a_filter_that_the_service_ignores_stops_the_replay_before_any_write(closing, forge, ask, owner, settled):
    def by_name(label):
        return settled(start_flow(owner, closing, {closing.version.signature[0].name: label}, approve_writes=True))

    in_chat = ask("close the issues labelled questoin", approve_writes=True)
    assert (in_chat.status, in_chat.model_calls) == ("failed", 0) and 'Did you mean "question"?' in in_chat.error
    for label in ("wontfix", "open", "bug,wontfix"):
        assert "seems to ignore label" in by_name(label).error
    assert (by_name("unused").result, forge.closed) == ([], [])
    assert (by_name("question").status, forge.closed) == ("succeeded", [2, 6, 10])
    closing.refresh_from_db()
    assert closing.status == "in use"


def test_a_flow_of_an_earlier_release_learns_its_filters_from_its_recordings(closing, forge, ask):
    tools = {name: {k: v for k, v in own.items() if k != "filters"} for name, own in closing.version.tools.items()}
    FlowVersion.objects.update(tools=tools, examined=False)
    examine_flows()
    assert "seems to ignore" in ask("close the issues labelled wontfix", approve_writes=True).error
    assert forge.closed == []


def test_a_value_that_a_list_of_names_lacks_goes_to_the_agent(forge, teach, ask, model):
    program = "result = [each['id'] for each in forge_people() if each['name'] == {!r}]"
    flow_of(teach({f"look up the badge of {name}": program.format(name) for name in ("Rosa Diaz", "Ken Ito")}))
    assert ask("look up the badge of Amelie Roux").result == [2]
    model.codes("Amelia Roux", "result = 'asked the agent'")
    run = ask("look up the badge of Amelia Roux")
    assert run.route == "agent" and 'Did you mean "Amelie Roux"?' in run.details["derailed"]


def test_a_value_that_no_record_happens_to_have_is_answered_unless_it_is_misspelled(forge, teach, ask, model):
    program = "result = len([each for each in forge_issues() if each['labels'][0]['name'] == {!r}])"
    flow_of(teach({f"count the issues labelled {label}": program.format(label) for label in ("bug", "docs")}))
    run = ask("count the issues labelled feature")
    assert (run.route, run.result) == ("replay", 0)
    model.codes("questoin", "result = 3")
    assert ask("count the issues labelled questoin").route == "agent"


def test_a_flow_whose_examples_showed_no_record_is_checked_by_the_filters_name(closing, forge, owner, settled):
    version = closing.version
    version.tools = {
        name: {key: own[key] for key in own.keys() - {"filters", "lists"}} for name, own in version.tools.items()
    }
    FlowVersion.objects.update(tools=version.tools)
    closing.refresh_from_db()
    name = version.signature[0].name
    runs = [
        settled(start_flow(owner, closing, {name: label}, approve_writes=True)) for label in ("wontfix", "question")
    ]
    assert "seems to ignore label" in runs[0].error and forge.closed == [2, 6, 10]
