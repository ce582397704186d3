"""A user's repeated runs suggest a flow."""

import re

import pytest

from agent.models import Conversation, Run
from flows.models import SavedFlow
from tests.cuga_site.browsing import visit
from tests.support.teaching import LONGEST


@pytest.fixture
def rank(ask, model, helpdesk):
    def ranked(count, **options):
        program = re.sub(r"\bt\b", f"t{count}", LONGEST.format(count))  # with other names each time
        model.codes(task := f"get the longest {count} tickets", program)
        return ask(task, **options)

    return ranked


def proposed(client):
    return client.get("/api/v1/proposals/").json()["results"]


def test_the_second_run_brings_a_proposal_that_is_saved_with_no_call(
    rank, api, settled, owner, teammate, model, helpdesk
):
    first, _ = rank(2), rank(3, user=teammate)
    assert proposed(api(owner)) == proposed(api(teammate)) == []
    second = rank(4)
    [proposal] = proposed(api(owner))
    assert (proposal["patterns"], proposal["runs"]) == (
        ["get the longest {n} tickets"],
        [str(first.pk), str(second.pk)],
    )
    assert proposal["tokens"] == 120 and not SavedFlow.objects.exists()
    offered = [
        "asked for this 2 times" in visit(owner).get(page).text
        for page in (f"/runs/{first.pk}/", f"/runs/{second.pk}/", "/flows/")
    ]
    assert offered == [False, True, True]

    before, accept = (len(model.requests), len(helpdesk.requests)), f"/api/v1/proposals/{proposal['id']}/accept/"
    saving = settled(Run.objects.get(pk=api(owner).post(accept).json()["id"]))
    assert (saving.status, len(model.requests), len(helpdesk.requests)) == ("succeeded", *before)
    assert (proposed(api(owner)), api(owner).post(accept).status_code, rank(6).route) == ([], 409, "replay")


def test_a_dismissed_one_stays_away(rank, api, owner):
    rank(2), rank(3)
    assert api(owner).post(f"/api/v1/proposals/{proposed(api(owner))[0]['id']}/dismiss/").status_code == 204
    rank(4), rank(5)
    Run.objects.all().delete()
    rank(6), rank(7)
    assert proposed(api(owner)) == []


def test_follow_ups_and_tasks_that_differ_in_more_than_values_bring_none(ask, api, owner, model, helpdesk):
    counting = "result = len(helpdesk_list_tickets(priority={!r}))"
    for task, priority in [("what is on fire", "urgent"), ("how much can wait", "low")]:
        model.codes(task, counting.format(priority))
        ask(task)
    conversation = Conversation.objects.create(owner=owner)
    model.says("about ticket 1012", "Go on.")
    ask("about ticket 1012", conversation=conversation)
    for hours in (5, 6):
        model.codes(task := f"it takes {hours} hours", f"result = helpdesk_update_ticket(1012, hours={hours})")
        ask(task, conversation=conversation, approve_writes=True)
    assert proposed(api(owner)) == [] and len(helpdesk.writes) == 2
