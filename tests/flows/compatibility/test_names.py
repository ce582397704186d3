"""A rename keeps a flow's history, callers, links and file, and its callers follow who may use it."""

import json

import pytest

from agent.errors import Conflict, Refused
from cuga_site.mcp.flows import flow_tools
from cuga_site.mcp.tools import Caller
from cuga_site.runs.start import start_flow
from flows.compatibility.names import give_up_name, rename
from flows.files import mirror
from flows.models import SavedFlow
from flows.saving.curation import Edit, share, store_edit, verify_edit
from flows.saving.versions import activate, define_flow
from tests.cuga_site.browsing import look_up_flow, visit

SHOUT = "def shout(ticket_id: int):\n    return look_up(ticket_id).upper()  # loud\n"


@pytest.fixture
def flow(owner, team, helpdesk):
    share(flow := look_up_flow(owner), [team])
    return flow


@pytest.fixture
def caller(flow, teammate):
    examples = [type(each)(f"shout {each.task}", each.arguments, each.today) for each in flow.version.examples]
    return define_flow(teammate, "shout", SHOUT, examples)


def test_a_renamed_flow_answers_to_both_names_everywhere(flow, caller, api, owner, teammate, settled):
    def run(name):
        started = api(teammate).post(f"/api/v1/flows/{name}/run/", {"arguments": {"ticket_id": 1003}}).json()
        return settled(teammate.runs.get(pk=started["id"])).result

    first = flow.version
    store_edit(flow, verify_edit(flow, Edit(first.code, [*first.patterns, "title of {ticket_id}"])))
    run("look_up")
    assert api(owner).patch("/api/v1/flows/look_up/", {"name": "title_of"}).json()["version"] == 2
    flow = SavedFlow.objects.get(pk=flow.pk)
    activate(flow, flow.versions.get(number=1))
    assert [run("look_up"), run("title_of"), run("shout")] == ["Ticket 3", "Ticket 3", "TICKET 3"]
    assert [api(teammate).get(f"/api/v1/runs/?flow={name}").json()["count"] for name in flow.names] == [3, 3]
    assert "<h1>title_of</h1>" in visit(teammate).get("/flows/look_up/").text
    assert flow_tools(Caller(teammate, site="", wanted="look_up"))[0].name == "look_up"

    assert sorted(path.name for path in mirror.folder().glob("*.json")) == ["shout.json", "title_of.json"]
    assert json.loads((mirror.folder() / "shout.json").read_text())["code"][1].endswith(
        "title_of(ticket_id).upper()  # loud"
    )
    before = caller.version
    assert store_edit(caller, verify_edit(caller, Edit(SHOUT, [*before.patterns, "yell {ticket_id}"]))).has_code_of(
        before
    )


def test_a_name_never_comes_to_mean_another_flow_until_it_is_given_up(flow, caller, owner):
    for taken, error in [("shout", Conflict), ("two words", Refused), ("helpdesk_get_ticket", Refused)]:
        with pytest.raises(error):
            rename(flow, taken)
    rename(flow, "title_of")
    with pytest.raises(Conflict, match="former name of your flow title_of"):
        look_up_flow(owner)
    with pytest.raises(Conflict, match="still calls it"):
        give_up_name(flow, "look_up")
    caller.delete()
    give_up_name(flow, "look_up")
    assert look_up_flow(owner).pk != flow.pk


def test_a_waiting_run_and_always_allow_outlive_a_new_name_and_pattern_but_not_new_code(
    commenting, owner, reply, settled, helpdesk
):
    def run():
        return settled(start_flow(owner, commenting, commenting.version.taught[0]["arguments"]))

    waiting = run()
    rename(commenting, "note")
    version = commenting.version
    store_edit(
        commenting, verify_edit(commenting, Edit(version.code, [*version.patterns, f"just {version.patterns[0]}"]))
    )
    assert reply(waiting, approve=True, always=True).status == "succeeded"
    assert run().writes.get().approval == "always allowed" and len(helpdesk.writes) == 2
    store_edit(commenting, verify_edit(commenting, Edit(version.code.replace("['text']", ".get('text')"))))
    assert run().status == "waiting"


def test_an_owner_unshares_and_deletes_a_flow_that_a_teammate_calls_and_is_told(flow, caller, api, owner):
    def drift():
        return SavedFlow.objects.get(pk=caller.pk).drift

    address = "/api/v1/flows/look_up/"
    assert api(owner).patch(address, {"groups": []}).json()["affected"] == ["a flow of teammate"]
    assert "no longer shared" in drift()
    assert "affected" not in api(owner).patch(address, {"groups": ["team"]}).json() and not drift()
    assert api(owner).delete(address).json() == {"affected": ["a flow of teammate"]} and "deleted" in drift()
