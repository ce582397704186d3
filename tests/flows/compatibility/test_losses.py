"""A new version does all that the old one did, or says what it does not and asks. Each keeps its own evidence."""

import pytest

from cuga_site.runs.start import add_examples, start_flow, start_repair
from flows.language.parameters import Example
from flows.saving.curation import Edit, store_edit, verify_again, verify_edit
from flows.saving.versions import activate, define_flow, evidence_of
from tests.support.teaching import LONGEST, flow_of

PATTERN = "the {n} biggest jobs"
HOURS_OF = """def hours_of(ticket_id: int, unit: str = "h"):
    return f"{helpdesk_get_ticket(ticket_id)['hours']} {unit}"
"""


@pytest.fixture
def curated(longest):
    """With a pattern, a type and a default of its owner's."""
    code = longest.version.code.replace("n: int = 1", "n: float = 1").replace("[:n]", "[:int(n)]")
    store_edit(longest, verify_edit(longest, Edit(code, [*longest.version.patterns, PATTERN])))
    return longest


def drift(flow, helpdesk, model, settled, code=LONGEST):
    helpdesk.renamed = {"hours": "effort"}
    for count, task in [(1, "get the longest ticket"), (2, "get the longest 2 tickets"), (5, "list 5 long tickets")]:
        model.codes(task, code.format(count).replace("hours", "effort"))
    settled(start_flow(flow.owner, flow, {}))
    flow.refresh_from_db()


def test_an_example_for_a_drifted_flow_repairs_it_and_loses_nothing(curated, helpdesk, model, settled, reply):
    old = curated.version
    drift(curated, helpdesk, model, settled)
    offer = settled(add_examples(curated, ["list 5 long tickets"]))
    assert (offer.question["kind"], offer.question["losses"]) == ("repair", [])
    new = flow_of(reply(offer, approve=True)).version
    assert {*old.patterns, "list {n} long tickets"} == set(new.patterns) and new.signature == old.signature
    assert [each["task"] for each in new.taught[:2]] == [each["task"] for each in old.taught]

    helpdesk.renamed = {}
    activate(curated, old)
    assert "hours" in evidence_of(curated)[0].calls[0].reply[0]
    verify_again(curated)


def test_a_repair_keeps_a_default_and_gives_other_values_no_tick(teach, helpdesk, model, settled):
    flow = flow_of(teach({f"get the longest {count} tickets": LONGEST.format(count) for count in (2, 3)}))
    store_edit(flow, verify_edit(flow, Edit(flow.version.code.replace("n: int", "n: int = 4"))))
    drift(flow, helpdesk, model, settled, LONGEST.replace("True", "False"))
    question = settled(start_repair(flow)).question
    assert "\n def get_longest_tickets(n: int = 4)" in "\n" + question["diff"]
    assert not any("same values" in check for check in question["checks"])
    assert len(question["losses"]) == 1 and "other values than before on 2 of 2 examples" in question["losses"][0]


def test_an_example_keeps_callers_working_or_is_asked_about(teach, model, settled, reply, owner):
    code = "result = [t['id'] for t in helpdesk_list_tickets(priority={!r})[:{}]]"
    flow = flow_of(teach({f"first {n} urgent tickets": code.format("urgent", n) for n in (2, 3)}))
    model.codes("first 4 low tickets", code.format("low", 4))
    flow = flow_of(settled(add_examples(flow, ["first 4 low tickets"])))
    assert settled(start_flow(owner, flow, {"n": 1})).result == [1002]

    examples = [Example(f"hours of {id}", {"ticket_id": id}, owner.date_joined.date()) for id in (1001, 1002)]
    flow = define_flow(owner, "hours_of", HOURS_OF, examples)
    model.codes("hours of 1003", "result = helpdesk_get_ticket(1003)['hours']")
    asked = settled(add_examples(flow, ["hours of 1003"]))
    assert "It no longer takes unit." in asked.question["losses"]
    assert reply(asked, approve=False).status == "cancelled" and flow.versions.count() == 1


def test_a_refusal_names_the_odd_example_and_not_the_good_ones(teach, model, settled):
    good = {"get the longest 2 tickets": LONGEST.format(2), "show which 3 take most hours": LONGEST.format(3)}
    odd = {"get the longest tickets counted": "result = len(helpdesk_list_tickets())"}
    error = teach(good | odd).error
    assert "counted" in error and not any(task in error for task in list(good)[1:])
    assert (
        "counted" in (error := settled(add_examples(flow_of(teach(good)), list(odd))).error)
        and "show which" not in error
    )
