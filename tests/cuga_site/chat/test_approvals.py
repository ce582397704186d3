"""What an approval shows, leaving writes out, and what errors say."""

import pytest
from django.db import OperationalError
from django.utils.html import strip_tags

from agent.runs.trace import Call
from agent.runs.write_meanings import Preview, meanings, optional_writes
from agent.tools.tool import Parameter, Tool
from cuga_site.runs.retry import retry_run
from cuga_site.runs.start import start_flow
from tests.cuga_site.browsing import chat, post, visit
from tests.support.loopback import Response

REMIND = (
    "for id in (1001, 1002, 1003):\n    helpdesk_add_comment(helpdesk_get_ticket(id)['id'], 'Any news?')\nresult = 'ok'"
)


def words(client, address):
    return " ".join(strip_tags(client.get(address).text).split())


def written(helpdesk):
    return [int(path.split("/")[2]) for path, _ in helpdesk.writes]


def test_an_approval_says_what_a_write_means_and_stays_readable_once_answered(owner, model, helpdesk, monkeypatch):
    described = helpdesk.document()
    operation = described["paths"]["/tickets/{ticket_id}"]["patch"]
    operation["summary"] = "Change a ticket"
    operation["parameters"][0]["description"] = "The ticket's number. It never changes."
    monkeypatch.setattr(helpdesk, "document", lambda: described)
    code = "t = helpdesk_list_tickets()[6]\nresult = helpdesk_update_ticket(t['id'], hours=1.1 - 0.2, due={'in': [1]})"
    model.codes("book the hours", code)
    address, run = chat(client := visit(owner), "book the hours")
    given = {"ticket_id": 1007, "hours": 0.9000000000000001, "due": {"in": [1]}}
    assert run.question["calls"] == [{"tool": "helpdesk_update_ticket", "arguments": given}]
    meant = "Change a ticket helpdesk_update_ticket ticket_idThe ticket&#x27;s number 1007 Ticket 7 hours 0.9 due in: 1"
    assert meant in words(client, address)
    post(client, f"/runs/{run.pk}/answer/", question=run.question["number"], reply="decline")
    assert f"Allow this change? No {meant}" in words(client, address)


@pytest.mark.parametrize(
    ("read", "given", "reply", "write", "argument", "name"),
    [
        ("list_customers", {}, [{"id": 5, "name": "Ana"}], "refund", "customer_id", "Ana"),
        ("list_customers", {}, {"data": [{"id": 5, "name": "Ana"}]}, "delete_customer", "id", "Ana"),
        ("list_customers", {}, [{"id": 5, "name": "Ana"}], "merge", "customerIds", "Ana"),
        ("get_order", {}, {"id": 1, "customer": {"id": 5, "name": "Ana"}}, "refund", "customer_id", "Ana"),
        ("search", {}, [{"task_id": 5, "task_name": "Paint"}], "close", "task_id", "Paint"),
        ("list_issues", {}, [{"id": 9, "number": 5, "title": "Bug"}], "edit_issue", "number", "Bug"),
        ("list_issues", {}, [{"id": 5, "number": 9, "title": "Bug"}], "edit_issue", "number", None),
        ("list_issues", {}, [{"id": 5, "title": "Bug"}], "delete_issue_comment", "id", None),
        ("list_orders", {}, [{"id": 5, "name": "Chairs"}], "refund", "customer_id", None),
        ("list_orders", {}, [{"id": 1, "customer_id": 5, "name": "Chairs"}], "refund", "customer_id", None),
        ("list_customer_orders", {"customer_id": 5}, [{"id": 5, "name": "Chairs"}], "refund", "customer_id", None),
        ("list_customers", {}, [{"id": 5, "name": "Ana"}, {"id": 5, "name": "Bo"}], "refund", "customer_id", None),
        ("list_customers", {}, [{"id": 5, "name": "Ana"}], "refund_customer", "amount", None),
    ],
)
def test_an_id_gets_the_name_of_its_own_record_or_none(read, given, reply, write, argument, name):
    parameters = (Parameter(argument, identifies=argument != "amount"),)
    tools = {f"shop_{each}": Tool(f"shop_{each}", "", parameters, {}, False, print, "shop") for each in (read, write)}
    preview = Preview([], [Call(f"shop_{read}", given, reply)], tools, [])
    names = meanings([Call(f"shop_{write}", {argument: 5})], preview)[f"shop_{write}"]["names"]
    assert list(names.values()) == [name] * bool(name)


@pytest.mark.parametrize(
    ("code", "optional"),
    [
        ("for n in ns:\n    send(n)", True),
        ("[send(n) for n in ns]", True),
        ("for n in ns:\n    reply = send(n)", True),
        ("def other():\n    return send(1)\nsend(1)\nsend(2)", True),
        ("def used():\n    return send(1)\nresult = used()\nsend(2)", False),
        ("for n in ns:\n    reply = send(n)\nprint(reply)", False),
        ("result = [send(n) for n in ns]", False),
        ("for n in ns:\n    done.append(send(n))", False),
        ("f = send\nsend(1)\nresult = f(2)", False),
    ],
)
def test_a_write_can_be_left_out_only_if_no_reply_of_its_tool_is_used(code, optional):
    writes = [Call("send", {"n": n}) for n in (1, 2, 2, 3)]
    assert optional_writes(writes, Preview([], [], {}, [code])) == [0, 3] * optional


def test_writes_that_are_left_out_are_never_made_and_the_run_is_partial(api, ask, owner, model, helpdesk, settled):
    def answer(**body):
        return api(owner).post(f"/api/v1/runs/{run.pk}/answer/", {"approve": True, **body})

    model.codes("remind them", REMIND + "\nhelpdesk_create_ticket(title=ask_user('Which title?'))")
    run = ask("remind them")
    assert (
        run.question["optional"][:3] == [0, 1, 2]
        and len(run.question["meanings"]["helpdesk_add_comment"]["names"]) == 3
    )
    assert "cannot be left out" in answer(leave_out=[9]).text and "Always" in answer(leave_out=[0], always=True).text
    answer(leave_out=[0, 2])
    assert settled(run).question["kind"] == "text"  # so it resumes past the writes that were left out
    answer(text="Done")
    assert settled(run).question["calls"] == [{"tool": "helpdesk_create_ticket", "arguments": {"title": "Done"}}]
    answer()
    assert settled(run).status == "succeeded" and [path for path, _ in helpdesk.writes] == [
        "/tickets/1002/comments",
        "/tickets",
    ]
    shown = api(owner).get(f"/api/v1/runs/{run.pk}/").json()
    assert shown["is_partial"] and [call["arguments"]["ticket_id"] for call in shown["details"]["left_out"]] == [
        1001,
        1003,
    ]
    assert run.writes.count() == 2 and "left out" in api(owner).post(f"/api/v1/runs/{run.pk}/save/").text
    page = words(visit(owner), f"/runs/{run.pk}/")
    assert "This run is partial" in page and "2 changes left out" in page and "2 changes made" in page


def test_neither_new_code_nor_trying_again_makes_a_write_that_was_left_out(ask, reply, model, helpdesk, settled):
    model.codes("remind them", REMIND + "\n1 / 0")
    run = reply(ask("remind them"), approve=True, leave_out=[1])
    assert run.status == "failed" and len(model.prompts) > 1
    model.codes("remind them", REMIND)
    run.approve_writes = True
    again = settled(retry_run(run))
    assert (again.status, written(helpdesk), len(again.details["left_out"])) == ("succeeded", [1001, 1003], 1)


def test_a_message_under_an_approval_withdraws_it(owner, model, helpdesk):
    model.codes("remind them", REMIND)
    model.codes("only count them", "result = 3")
    address, run = chat(client := visit(owner), "remind them")
    assert post(client, f"{address}send/", task=" ").status_code == 400 and "Decline" in words(client, address)
    post(client, f"{address}send/", task="only count them")
    assert post(client, f"/runs/{run.pk}/answer/", question=run.question["number"], reply="approve").status_code == 409
    assert (
        "Not answered" in words(client, address) and "1003 Ticket 3" in words(client, address) and not helpdesk.writes
    )


def test_a_dry_run_shows_no_made_up_id(owner, ask, model, helpdesk):
    model.codes("open one", "new = helpdesk_create_ticket(title='A')\nresult = helpdesk_add_comment(new['id'], 'B')")
    page = visit(owner).get(f"/runs/{ask('open one', dry=True).pk}/").text
    shown = page[page.index("A real run") : page.index('class="after"')]
    assert shown.count("(not known yet)") == 2 and "77000" not in shown


@pytest.mark.parametrize(("status", "verdict"), [(409, "was refused"), (400, "was refused"), (404, "found nothing")])
def test_a_refused_write_is_called_that_in_the_services_words(status, verdict, owner, commenting, helpdesk, settled):
    helpdesk.before = lambda request: Response({"detail": "The ticket is locked"}, status)
    given = dict(commenting.version.taught[0]["arguments"])
    run = settled(start_flow(owner, commenting, given, approve_writes=True))
    assert verdict in run.error and f"answered {status}: The ticket is locked. " in words(
        visit(owner), f"/runs/{run.pk}/"
    )


@pytest.mark.parametrize(
    "place", ["cuga_site.chat.pages.conversations_of", "django.urls.resolvers.URLResolver.resolve"]
)
def test_without_its_database_the_site_says_so_in_a_page_of_its_own(place, owner, monkeypatch):
    def away(*_):
        raise OperationalError("connection refused")

    client = visit(owner)
    client.raise_request_exception = False
    monkeypatch.setattr(place, away)
    page = client.get("/chat/")
    assert page.status_code == 503 and "base.css" in page.text and "database is unavailable" in page.text
    assert "unavailable" in client.get("/chat/", headers={"Accept": "application/json"}).json()["detail"]
