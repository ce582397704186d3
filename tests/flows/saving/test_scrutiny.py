"""A flow has to be right on the values and days that it was not taught."""

import json
from datetime import date

import pytest

from agent.errors import Refused
from cuga_site.runs.start import start_flow, start_repair
from flows.files import changes
from flows.language.parameters import Example
from flows.models import FlowVersion, SavedFlow
from flows.saving.audit import examine_flows
from flows.saving.verify import Unverified
from flows.saving.versions import activate, define_flow
from tests.support.teaching import LONGEST, flow_of

UPDATE = "result = helpdesk_update_ticket(ticket_id={}, hours={})['hours']"
DUE = "result = helpdesk_create_ticket(title={!r}, due={!r})['due']"


@pytest.fixture
def on(configure):
    return lambda day: configure(clock={"fixed_at": f"{day}T10:00:00Z", "time_zone": "UTC"})


def test_rival_readings_are_put_to_the_user_as_one_concrete_case(teach, reply, ask, helpdesk):
    saving = teach({f"book {n} against {n}": UPDATE.format(n, n) for n in (1001, 1002)})
    assert saving.question["text"] == "You ask: “book 1007 against 1009”. Which is right?"
    [meant] = [key for key, text in saving.question["choices"].items() if "hours = 1007" in text]
    flow_of(reply(saving, text=meant))
    assert ask("book 3 against 1005", approve_writes=True).route == "replay"
    assert helpdesk.writes[-1] == ("/tickets/1005", {"hours": 3})


def test_a_typed_date_is_sent_back_once_and_then_taken_from_the_clock(teach, owner, settled, on, model):
    on("2026-06-01")
    flow = flow_of(
        teach({f"plan {what} from this month": DUE.format(what, "2026-06-01") for what in ("Paint", "Roof")})
    )
    assert "Compute 2026-06-01 from date.today()" in model.prompts[1]
    assert {"code": "period_start('month').isoformat()", "source": "clock"} in flow.version.sources
    on("2027-03-17")
    run = settled(start_flow(owner, flow, {"title": "windows"}, approve_writes=True))
    assert (run.route, run.result, run.arguments) == ("replay", "2027-03-01", {"title": "Windows"})


@pytest.mark.parametrize(
    ("task", "due", "fault"),
    [
        ("list last month", "'2026-05'", "2026-05 is frozen"),
        ("list this month", "str(date.today())", "where the period has"),
        ("list last month", "f'{date.today().year}-{date.today().month - 1:02}'", "takes 2028-00"),
        ("list a bit", "str(date.today().replace(month=date.today().month - 1))", "the code fails"),
    ],
)
def test_code_that_goes_wrong_on_another_day_is_refused(owner, helpdesk, on, task, due, fault):
    on("2026-06-01")
    code = f"from datetime import date\ndef due():\n    return helpdesk_list_tickets(assignee={due})"
    with pytest.raises(Unverified, match=fault):
        define_flow(owner, "due", code, [Example(task, {}, date(2026, 6, 1))])


def test_today_may_stand_beside_the_start_of_a_period_on_its_first_day(owner, helpdesk, on):
    on("2026-06-01")
    test = "t['due'].startswith(f'{date.today():%Y-%m}') and t['due'] < str(date.today())"
    code = f"from datetime import date\ndef late():\n    return [t for t in helpdesk_list_tickets() if {test}]"
    flow = define_flow(owner, "late", code, [Example("list what ran late this month", {}, date(2026, 6, 1))])
    assert "its dates move with the clock" in flow.version.checks[-1]


def test_a_file_with_a_frozen_period_is_imported_and_set_aside(owner, helpdesk, tmp_path):
    code, example = "def due():\n    return helpdesk_list_tickets(assignee='2026-05')", {"task": "list last month"}
    document = {"format_version": 1, "name": "due", "code": code, "examples": [example | {"today": "2026-06-10"}]}
    (tmp_path / "due.json").write_text(json.dumps(document))
    changes.apply(*changes.changes_from([tmp_path / "due.json"], owner))
    assert "2026-05 is frozen" in owner.flows.get().drift


def test_a_value_that_would_change_a_query_is_refused_before_any_call(teach, owner):
    program = "result = helpdesk_list_tickets(assignee=\"owner:'{}'\")"
    flow = flow_of(teach({f"search for {name}": program.format(name) for name in ("Moreno", "Weber")}))
    with pytest.raises(Refused, match='owner is "O\'Dwyer", but may not hold'):
        start_flow(owner, flow, {"owner": "O'Dwyer"})


@pytest.mark.parametrize(("count", "check"), [(8, "Agrees with the agent"), (3, "gave no usable answer")])
def test_the_agent_solves_a_fresh_example(teach, model, count, check):
    model.codes("get the longest 8 tickets", LONGEST.format(count))
    flow = flow_of(teach({f"get the longest {n} tickets": LONGEST.format(n) for n in (1, 3)}))
    assert check in flow.version.checks[-1]


def test_a_difference_from_the_agent_is_shown_and_never_saved_silently(teach, model, reply):
    model.codes("get the longest 8 tickets", LONGEST.format(5))
    saving = teach({f"get the longest {n} tickets": LONGEST.format(n) for n in (1, 3)})
    assert [text[:15] for text in saving.question["choices"].values()] == ["The flow gives ", "The agent gives"]
    assert not SavedFlow.objects.exists()
    assert "you chose the flow's outcome" in flow_of(reply(saving, text="1")).version.checks[-1]


def test_the_first_replay_into_an_untried_part_asks_even_under_always_allow(teach, ask, reply):
    program = (
        "hours = helpdesk_get_ticket({0})['hours']\nif hours > 100:\n    helpdesk_update_ticket({0}, priority='high')\n"
    )
    program += "result = helpdesk_add_comment({0}, 'Seen')['text']"
    flow = flow_of(teach({f"triage ticket {id}": program.format(id) for id in (1001, 1002)}))
    assert flow.version.untried[0]["text"] == "No example met the case that hours > 100 holds."
    reply(ask("triage ticket 1002"), approve=True, always=True)
    assert ask("triage ticket 1001").status == "succeeded"
    entering = ask("triage ticket 1003")
    assert entering.question["untried"] == [part["text"] for part in flow.version.untried]
    assert reply(entering, approve=True).status == ask("triage ticket 1004").status == "succeeded"


def test_a_field_that_no_example_showed_is_guarded_by_the_description(teach, helpdesk, owner, settled):
    program = "result = [helpdesk_add_comment(t['id'], {!r}) for t in helpdesk_list_tickets() if t.get('hours', 0) < 9]"
    tickets, helpdesk.tickets, described = helpdesk.tickets, [], helpdesk.document()
    flow = flow_of(teach({f'tell the short ones "{text}"': program.format(text) for text in ("hi", "go")}))
    helpdesk.tickets, helpdesk.renamed, helpdesk.document = tickets, {"hours": "effort"}, lambda: described
    run = settled(start_flow(owner, flow, {"text": "x"}, approve_writes=True))
    assert "no longer gives hours" in run.error and not helpdesk.writes


def test_a_stored_flow_with_a_coincidence_is_set_aside_unchanged_and_repaired(teach, longest, settled, reply):
    flow = flow_of(teach({f"book {n + 1} hours on {n}": UPDATE.format(n, n + 1) for n in (1001, 1005)}))
    code = f"def {flow.name}(ticket_id: int):\n    {UPDATE.format('ticket_id', 'ticket_id + 1')}\n    return result\n"
    taught = [each | {"arguments": {"ticket_id": each["arguments"]["ticket_id"]}} for each in flow.version.taught]
    flow.versions.update(code=code, taught=taught, parameters=[{"name": "ticket_id", "type": "int"}])
    FlowVersion.objects.update(examined=False)
    examine_flows()
    faulty = FlowVersion.objects.get(flow=flow)
    assert "says 1002 in words of its own" in settled(flow).drift and faulty.code == code
    assert settled(longest).status == "in use" and not FlowVersion.objects.filter(examined=False).exists()

    offer = settled(start_repair(flow))
    assert "hours=hours" in offer.question["diff"] and flow_of(reply(offer, approve=True)).status == "in use"
    activate(flow, faulty)
    assert flow.status == "set aside"


def test_a_stored_flow_that_does_not_escape_is_repaired_by_escaping(owner, helpdesk, settled):
    code = "def find(name: str):\n    return helpdesk_list_tickets(assignee=f\"name eq '{name}'\")"
    flow = define_flow(owner, "find", code, [Example("find Ada", {"name": "Ada"}, date(2026, 6, 1))])
    flow.versions.update(examined=False, parameters=[{"name": "name", "type": "str"}])
    examine_flows()
    assert "name goes into the quotes of a filter as it is" in settled(flow).drift
    assert "escaped(name, 'odata')" in settled(start_repair(flow)).question["diff"]
