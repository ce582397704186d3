"""A flow's form, and the cards of flows that run together."""

from datetime import date

from flows.language.parameters import Example
from flows.models import SavedFlow
from flows.saving.versions import define_flow
from tests.cuga_site.browsing import chat, look_up_flow, post, visit

RAISE = """from typing import Literal

def set_priority(ids: list[int], priority: Literal["low", "urgent"]):
    return [helpdesk_update_ticket(id, priority=priority)["id"] for id in ids]"""


def test_a_form_has_a_field_for_each_parameter_and_a_dry_run_writes_nothing(owner, helpdesk):
    taught = {
        "make tickets 1001, 1002 low": ([1001, 1002], "low"),
        "make tickets 1003, 1004 urgent": ([1003, 1004], "urgent"),
    }
    examples = [Example(task, {"ids": ids, "priority": to}, date(2030, 1, 1)) for task, (ids, to) in taught.items()]
    define_flow(owner, "set_priority", RAISE, examples)
    client = visit(owner)
    page = client.get("/flows/set_priority/").text
    assert '<option value="urgent">' in page and "with commas between" in page and "Makes changes" in page

    given = {"argument.ids": "1007, 1008", "argument.priority": "urgent", "dry": "1"}
    page = client.get(post(client, "/flows/set_priority/run/", **given).json()["go"]).text
    assert "would make these changes" in page and "<td>1008</td>" in page and "<dd>urgent</dd>" in page
    assert helpdesk.writes == []


def test_a_chain_shows_each_flow_with_its_result(owner, helpdesk, model):
    look_up_flow(owner)
    client = visit(owner)
    page = client.get(chat(client, "look up ticket 1003 and then look up ticket 1004")[0]).text
    for shown in ("Part 1", ">Ticket 3<", "Part 2", ">Ticket 4<", "ticket_id=1003", "ticket_id=1004", "no model call"):
        assert shown in page


def test_the_library_is_searched_by_wording_and_a_disabled_flow_has_no_form(owner, helpdesk):
    look_up_flow(owner)
    look_up_flow(owner, "title_of", "name the case {}")
    client = visit(owner)
    found = client.get("/flows/?q=CASE+name").text
    assert "title_of" in found and "look_up" not in found

    SavedFlow.objects.update(enabled=False)
    assert "/flows/look_up/run/" not in client.get("/flows/look_up/").text
    assert post(client, "/flows/look_up/run/", **{"argument.ticket_id": "1001"}).status_code == 409
