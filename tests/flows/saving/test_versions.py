import pytest

from flows.models import SavedFlow
from flows.saving.curation import Edit, store_edit, verify_edit
from flows.saving.verify import Unverified

CODE = "def hours_of(ticket_id: int) -> int:\n    return helpdesk_get_ticket(ticket_id=ticket_id)['hours']\n"
EXAMPLES = [{"task": f"hours of ticket {id}", "arguments": {"ticket_id": id}} for id in (1001, 1002)]


@pytest.fixture
def post_flow(api, owner, helpdesk):
    return lambda **changes: api(owner).post(
        "/api/v1/flows/", {"name": "hours_of", "code": CODE, "examples": EXAMPLES, **changes}
    )


def test_given_code_is_verified_and_matchable_with_no_model(post_flow, api, owner, outsider):
    assert "Type-checks, and dry-runs cleanly on 2 examples" in post_flow().json()["checks"]
    match = api(owner).post("/api/v1/flows/match/", {"task": "hours of ticket 1077"}).json()
    assert (match["decision"], match["flow"], match["arguments"]) == ("replay", "hours_of", {"ticket_id": 1077})
    assert api(outsider).get("/api/v1/flows/hours_of/").status_code == 404
    assert post_flow().status_code == 409


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"code": "def hours_of(:"}, "syntax error on line 1"),
        ({"code": CODE + "print(1)"}, "one function"),
        ({"code": CODE.replace("hours_of", "other")}, "named like the flow"),
        ({"code": CODE.replace(": int)", ")")}, "needs one of these types"),
        ({"code": CODE.replace("=ticket_id", "=1001")}, "reaches no call"),
        ({"code": CODE.replace("(ticket_id=", "(id=")}, "line 2"),
        ({"code": CODE.replace("helpdesk_get", "helpdesk_fetch")}, "helpdesk_fetch_ticket"),
        ({"code": CODE.replace("'hours'", "'days'")}, "KeyError"),
        ({"code": CODE.replace("helpdesk_get_ticket", "hours_of")}, "would call itself"),
        ({"examples": [{"task": "hours of ticket x", "arguments": {"ticket_id": "x"}}]}, "has to be a whole number"),
        ({"examples": []}, "examples"),
        ({"name": "len"}, "no tool or built-in"),
    ],
)
def test_it_refuses_a_bad_flow_and_names_the_cause(post_flow, changes, message):
    response = post_flow(**changes)
    assert response.status_code == 400 and message in response.json()["detail"]
    assert not SavedFlow.objects.exists()


def test_verifying_given_code_writes_nothing(post_flow, helpdesk):
    code = "def hours_of(ticket_id: int):\n    return helpdesk_add_comment(ticket_id=ticket_id, text='x')['id']"
    assert post_flow(code=code).json()["writes"] and helpdesk.writes == []


def test_an_edit_is_checked_against_the_recordings_and_becomes_a_version(longest, helpdesk):
    helpdesk.requests.clear()
    with pytest.raises(Unverified, match="instead of"):
        verify_edit(longest, Edit(longest.version.code.replace("reverse=True", "reverse=False")))
    edit = verify_edit(longest, Edit(longest.version.code.replace("n: int", "count: int").replace(":n]", ":count]")))
    assert not helpdesk.requests
    first = longest.version
    assert store_edit(longest, edit).patterns[0] == "get the longest {count} tickets"
    assert longest.versions.get(number=1).code == first.code


def test_an_edit_may_change_the_results_when_that_is_meant(longest):
    edit = verify_edit(longest, Edit(longest.version.code.replace("t['id']", "t['title']"), new_results=True))
    assert "Ticket" in edit.verified.trials[0]["result"]


def test_flows_cannot_form_a_cycle(post_flow):
    post_flow()
    post_flow(name="twice", code="def twice(ticket_id: int):\n    return 2 * hours_of(ticket_id)")
    with pytest.raises(Unverified, match="would call itself"):
        cycle = Edit("def hours_of(ticket_id: int):\n    return twice(ticket_id)")
        verify_edit(SavedFlow.objects.get(name="hours_of"), cycle)
