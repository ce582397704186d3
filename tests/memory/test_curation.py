"""Conflicts, merges and the Memory page."""

import pytest

from memory import guidelines, namespaces
from memory.models import Guideline, Namespace, Precedent, Rivalry, Trajectory
from memory.recall import uses
from tests.cuga_site.browsing import visit
from tests.memory.backends.suite import told

TASK = "total the orders of last month"
CENTS, DOLLARS = "Give totals in cents.", "Always show totals in dollars."


@pytest.mark.parametrize(
    ("older", "newer"),
    [(CENTS, DOLLARS), ("Export the orders as PDF", "Send the orders as CSV"), ("Big means over 5", "Big means heavy")],
)
def test_of_two_that_conflict_a_prompt_gets_the_newer(owner, teach, older, newer):
    teach(older, TASK), teach(newer, TASK)
    assert told(owner, TASK) == [newer]


@pytest.mark.parametrize(
    "both",
    [
        ["Leave out test orders", "Leave out refunded orders"],
        ["Give order totals in cents", "Give order weights in grams"],
        ["Sort orders by date", "Group orders by country"],
        ["Orders are public", "Orders are assigned to a region"],
    ],
)
def test_two_that_only_look_alike_are_both_told(owner, teach, both):
    for each in both:
        teach(each, TASK)
    assert sorted(told(owner, TASK)) == sorted(both)


def test_a_conflict_is_seen_across_namespaces_and_after_an_edit(owner, teach):
    guidelines.edit(teach(CENTS, TASK, namespaces.shared("all")), pinned=True)
    own = teach("Round the totals.", TASK)
    assert len(told(owner, TASK)) == 2
    guidelines.edit(own, content=DOLLARS)
    assert told(owner, TASK) == [CENTS]


@pytest.mark.parametrize(("choice", "expected"), [("older", [CENTS]), ("both", [DOLLARS, CENTS])])
def test_the_owner_is_asked_and_has_the_last_word(owner, teach, ask, choice, expected):
    teach(CENTS, TASK)
    newer, client = teach(DOLLARS, TASK), visit(owner)
    assert "seem to conflict" in client.get(f"/runs/{ask(TASK).pk}/").text
    assert "Which of these holds?" in client.get("/memory/").text
    client.post(
        f"/memory/rivalries/{Rivalry.objects.get().pk}/settle/", {"disable": newer.pk} if choice == "older" else {}
    )
    assert sorted(told(owner, TASK)) == expected and "Which of these" not in client.get("/memory/").text


def test_after_a_merge_each_run_shows_what_it_was_told_and_counts_once(owner, teach, ask, admin_client):
    first, second = teach("Skip refunds.", TASK), teach("Refunds do not count.", "mail the customers")
    runs = [ask(TASK), ask("mail the customers"), ask("mail the customers the total of the orders of last month")]
    assert [len(run.details["guidelines"]) for run in runs] == [1, 1, 2]
    whole = guidelines.edit(guidelines.merge([first, second]), content="Leave refunds out.")
    assert uses.with_record(Guideline.objects.all()).get(pk=whole.pk).successes == 3
    assert runs[1].guideline_uses.values_list("guideline", "content").get() == (second.pk, "Refunds do not count.")
    page = admin_client.get(f"/admin/memory/trajectory/{runs[1].trajectory.pk}/change/").text
    assert "Refunds do not count." in page and "Leave refunds out." not in page


def test_the_page_shows_where_a_guideline_came_from_and_went_as_text(owner, ask, outsider):
    said, used = ask("Remember that <b>totals</b> are net"), ask(TASK)
    page = visit(owner).get("/memory/").text
    assert "&lt;b&gt;totals" in page and "<b>totals" not in page
    assert f"/runs/{said.pk}/" in page and f"/runs/{used.pk}/" in page and "Used 1 time" in page
    assert "totals" not in visit(outsider).get("/memory/").text


def test_a_user_adds_edits_disables_and_forgets(owner, model):
    client, seen = visit(owner), []
    client.post("/memory/add/", {"content": CENTS})
    address = f"/memory/guidelines/{Guideline.objects.get().pk}"
    assert "needs content" in client.post(f"{address}/edit/", {"content": " "}).json()["detail"]
    for action, fields in (("edit", {"content": DOLLARS}), ("switch", {}), ("switch", {"on": "1"}), ("forget", {})):
        client.post(f"{address}/{action}/", fields)
        seen.append(told(owner, TASK))
    assert seen == [[DOLLARS], [], [DOLLARS], []]


def test_an_earlier_task_is_forgotten_alone_or_with_everything(owner, ask, model, helpdesk, teach):
    model.codes("tickets", "result = len(helpdesk_list_tickets())")
    ask("Count the tickets"), ask("How many tickets are there?")
    teach(CENTS, namespace=namespaces.shared("all"))
    client = visit(owner)
    assert "Count the tickets" in client.get("/memory/precedents/").text
    client.post(f"/memory/precedents/{Precedent.objects.last().pk}/forget/")
    assert Trajectory.objects.get().task == "How many tickets are there?"
    client.post("/memory/forget/")
    assert (Precedent.objects.count(), Namespace.objects.get().name, owner.runs.count()) == (0, "all", 2)
