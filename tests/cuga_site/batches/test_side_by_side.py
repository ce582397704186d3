import re
import threading
import time

import pytest

from agent.models.runs import current_day
from cuga_site.batches import control
from cuga_site.batches.ordering import always_overlaps, footprint_for, overlap, row_footprint
from cuga_site.batches.upload import batch_from_upload
from flows.language.parameters import Example
from flows.models import FlowVersion
from flows.saving.versions import define_flow
from tests.cuga_site.batches.test_batches import ONE_AT_A_TIME, states, sweep_later
from tests.support.loopback import HANG_UP, Response

CODE = """def add(ticket_id: int, hours: int):
    return helpdesk_update_ticket(ticket_id, hours=helpdesk_get_ticket(ticket_id)["hours"] * 2 + hours)["hours"]
"""


@pytest.fixture
def run(owner, helpdesk, settled):
    """run(tickets) doubles each ticket's hours and adds the row's position, so the order shows in the outcome."""
    examples = [
        Example(f"add {n} to ticket {id}", {"ticket_id": id, "hours": n}, current_day())
        for id, n in [(1001, 3), (1002, 5)]
    ]
    flow = define_flow(owner, "add", CODE, examples)

    def batch_of(tickets, how=control.start):
        rows = "".join(f"{ticket},{position}\n" for position, ticket in enumerate(tickets))
        batch = batch_from_upload(owner, flow, "a.csv", [f"ticket_id,hours\n{rows}".encode()])
        helpdesk.before, helpdesk.after = batch_of.before, batch_of.after
        how(batch)
        return settled(batch)

    batch_of.before = batch_of.after = lambda request: None
    return batch_of


def test_eight_rows_run_at_once_and_those_of_one_record_keep_their_order(run, helpdesk):
    tickets, expected = [*range(1001, 1009), 1001, 1001, 1002, 1009], []
    hours = {ticket["id"]: ticket["hours"] for ticket in helpdesk.tickets}
    for position, ticket in enumerate(tickets):
        hours[ticket] = hours[ticket] * 2 + position
        expected.append(hours[ticket])
    together, arrived = threading.Barrier(8), []

    def meet(request):
        arrived.append(request)
        if len(arrived) <= 8:
            together.wait(20)

    run.before = meet
    assert [row.result for row in run(tickets).rows.all()] == expected and not together.broken


def test_the_user_can_choose_one_at_a_time(run, helpdesk):
    paths = []
    run.before = lambda request: paths.append(request.path)
    run([1001, 1002, 1003], ONE_AT_A_TIME)
    assert paths == [f"/tickets/{ticket}" for ticket in (1001, 1002, 1003) for _ in range(2)]


def test_one_429_makes_all_rows_wait_and_halves_their_number(run, helpdesk):
    times, together = [], threading.Barrier(4)

    def busy_once(request):
        times.append(time.monotonic())
        if len(times) <= 4 and together.wait(20) == 0:
            return Response({}, 429, {"Retry-After": "1"})
        return time.sleep(0.4 * (len(times) <= 4))

    run.before = busy_once
    batch = run(range(1001, 1005))
    assert (states(batch), batch.pace) == (["succeeded"] * 4, 4) and times[4] - times[3] >= 1


def test_rows_that_were_refused_together_pause_once_and_repeat_no_write(run, helpdesk, settled):
    run.before = lambda request: (
        request.method != "GET" and request.path != "/tickets/1001" and Response({}, 429, {"Retry-After": "600"})
    )
    batch = run(range(1001, 1013))
    assert (batch.status, batch.pauses_in_a_row, batch.pace, batch.counts["failed"]) == ("paused", 1, 4, 0)
    helpdesk.before = lambda request: None
    sweep_later(batch)
    assert settled(batch).counts["succeeded"] == len(helpdesk.writes) == 12


def test_after_a_stop_no_row_begins_to_write(run, helpdesk, owner, settled):
    together = threading.Barrier(8, action=lambda: control.stop(owner.batches.get()))

    def meet(request):
        if request.method == "GET":
            together.wait(20)

    run.before = meet
    batch = run(range(1001, 1013))
    # A row that was slow enough to be stored before the stop ends first.
    assert (
        batch.status == "stopped"
        and len(helpdesk.writes) == batch.counts["succeeded"] == 12 - batch.counts["pending"] <= 8
    )
    helpdesk.before = lambda request: None
    control.start(batch)
    assert settled(batch).counts["succeeded"] == len(helpdesk.writes) == 12


def test_a_row_that_waits_for_a_person_holds_up_only_its_own_record(run, helpdesk, reply, settled):
    run.after = lambda request: request.method != "GET" and request.path == "/tickets/1001" and HANG_UP
    batch = run([1001, 1002, 1001, 1003])
    assert states(batch) == ["started", "succeeded", "pending", "succeeded"]
    helpdesk.after = lambda request: None
    reply(batch.rows.first().run, text="retry")
    sweep_later(batch)
    assert states(settled(batch)) == ["succeeded"] * 4


@pytest.mark.parametrize(
    ("body", "other_row", "overlaps"),
    [
        ("return helpdesk_list_tickets()[a]", {"a": 1}, False),
        ("helpdesk_add_comment(a, text)", {"a": 3}, False),
        ("helpdesk_add_comment(a, text)", {"text": "y"}, True),
        ("id = int(str(a).strip()); helpdesk_add_comment(ticket_id=id, text=text)", {"a": 3}, False),
        ("helpdesk_add_comment(a, helpdesk_get_ticket(b)['title'])", {"a": 3}, False),
        ("helpdesk_add_comment(a, helpdesk_get_ticket(b)['title'])", {"a": 2, "b": 4}, True),
        ("workspace_write_file(text, a)", {"text": " X"}, True),
        ("workspace_write_file(text, helpdesk_list_tickets())", {"text": "y"}, False),
        ("helpdesk_add_comment(1001, text)", None, True),
        ("helpdesk_add_comment(a + 1, text)", None, True),
        ("a = b; helpdesk_add_comment(a, text)", None, True),
        ("helpdesk_add_comment(a, str(len(helpdesk_list_tickets())))", None, True),
        ("send = helpdesk_add_comment; send(a, text)", None, True),
        ("helpdesk_add_comment(**{'ticket_id': a, 'text': text})", None, True),
        ("[helpdesk_add_comment(a, text) for a in (1, 2)]", None, True),
    ],
)
def test_the_code_tells_which_rows_may_touch_the_same_record(owner, helpdesk, body, other_row, overlaps):
    parameters = [{"name": "a", "type": "int"}, {"name": "b", "type": "int"}, {"name": "text", "type": "str"}]
    tools = {name: {"server": "helpdesk", "writes": False} for name in re.findall(r"helpdesk_\w+", body)}
    flow = footprint_for(owner, FlowVersion(code=f"def f(a, b, text):\n    {body}", parameters=parameters, tools=tools))
    row = {"a": 1, "b": 2, "text": "x"}
    assert always_overlaps(flow) == (other_row is None)
    assert overlap(row_footprint(flow, row), row_footprint(flow, row | (other_row or {}))) == overlaps
