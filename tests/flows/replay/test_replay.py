import pytest

from agent.errors import Conflict, Refused
from agent.models.runs import current_day
from agent.tools.builtin.workspace import store_file
from cuga_site.runs.retry import reject_replay
from cuga_site.runs.start import start_flow
from flows.models import Allowance
from flows.recognition.recognise import recognise
from flows.saving.versions import activate, delete_flow
from tests.support.loopback import Response
from tests.support.teaching import LONGEST, flow_of


def test_a_variation_replays_on_live_data_with_no_model_call(longest, ask, helpdesk, model):
    helpdesk.tickets[5]["hours"] = 9999
    run = ask("Please get the longest four tickets.")
    assert (run.route, run.flow, run.arguments, run.model_calls) == ("replay", longest.name, {"n": 4}, 0)
    assert run.result == helpdesk.longest(4) and run.result[0] == 1006
    assert not any("longest four" in prompt for prompt in model.prompts)
    assert run.steps.get(kind="call").abridged
    longest.refresh_from_db()
    assert longest.replays == 1 and longest.first_seconds > 0


def test_an_outsiders_task_does_not_replay_a_private_flow(longest, ask, outsider):
    assert ask("get the longest 4 tickets", outsider).route == "agent"


def test_nothing_replays_when_save_and_reuse_is_off(longest, ask, configure):
    configure(features={"cuga_mode": "fast"})
    assert ask("get the longest 2 tickets").route == "agent"


def test_an_accepted_offer_runs_with_edited_arguments(longest, ask, reply, helpdesk):
    run = ask("show me the longest 3 tickets")
    assert (run.question["kind"], run.question["arguments"]) == ("confirm", {"n": 3})
    with pytest.raises(Refused, match="has to be a whole number"):
        reply(run, approve=True, arguments={"n": "many"})
    assert reply(run, approve=True, arguments={"n": "5"}).result == helpdesk.longest(5)


def test_an_accepted_wording_replays_from_then_on(longest, ask, reply):
    reply(ask("show me the longest 3 tickets"), approve=True)
    assert ask("show me the longest 6 tickets").status == "succeeded"


def test_a_declined_offer_goes_to_the_agent_and_is_not_made_again(longest, ask, reply, model):
    model.codes("show me the longest 3 tickets", LONGEST.format(3))
    run = reply(ask("show me the longest 3 tickets"), approve=False)
    assert (run.route, run.status) == ("agent", "succeeded")
    assert ask("show me the longest 3 tickets").status == "succeeded"


def test_a_rejected_replay_goes_to_the_agent_and_stops_that_match(longest, ask, settled, model):
    model.codes("get the longest 7 tickets", LONGEST.format(7))
    redone = settled(reject_replay(ask("get the longest 7 tickets")))
    assert (redone.route, redone.status) == ("agent", "succeeded")
    assert ask("get the longest 7 tickets").route == "agent"


def test_a_chain_replays_each_flow(longest, commenting, ask, helpdesk):
    run = ask('get the longest 3 tickets and then comment "ok" on ticket 1009', approve_writes=True)
    assert (run.result, run.model_calls) == ([helpdesk.longest(3), "ok"], 0)
    assert helpdesk.writes == [("/tickets/1009/comments", {"text": "ok"})]


def test_the_agent_builds_on_a_flow_and_that_run_is_saved(longest, teach, ask, model, helpdesk):
    program = "result = [helpdesk_get_ticket(ticket_id=id)['title'] for id in get_longest_tickets(n={})]"
    tasks = {f"get the longest {count} tickets and look up each one's title": program.format(count) for count in (2, 3)}
    combined = flow_of(teach(tasks))
    assert "get_longest_tickets(n: int" in model.prompts[-1]
    run = ask("get the longest 4 tickets and look up each one's title")
    assert (run.flow, run.result) == (combined.name, [f"Ticket {id - 1000}" for id in helpdesk.longest(4)])
    with pytest.raises(Conflict, match=f"used by {combined.name}"):
        delete_flow(longest)


def test_always_allow_is_capped_revocable_and_tied_to_user_and_version(commenting, ask, reply, team, teammate):
    task = 'comment "ok" on ticket 1009'
    assert reply(ask(task), approve=True, always=True).status == "succeeded"
    assert ask(task).writes.get().approval == "always allowed"
    commenting.groups.add(team)
    assert ask(task, teammate).status == "waiting"
    Allowance.objects.all().delete()
    assert ask(task).status == "waiting"


def test_a_flow_that_is_unshared_while_a_run_waits_does_not_go_on(commenting, ask, reply, team, teammate, helpdesk):
    commenting.groups.add(team)
    waiting = ask('comment "ok" on ticket 1009', teammate)
    commenting.groups.clear()
    assert "unshared" in reply(waiting, approve=True).error and not helpdesk.writes


def test_always_allow_asks_again_beyond_its_cap(teach, ask, reply, configure, helpdesk):
    configure(limits={"always_allow_writes": 3})
    program = "result = len([helpdesk_add_comment(t['id'], 'ping') for t in helpdesk_list_tickets()[:{}]])"
    flow_of(teach({f"ping the first {count} tickets": program.format(count) for count in (2, 3)}))
    reply(ask("ping the first 2 tickets"), approve=True, always=True)
    helpdesk.writes.clear()
    run = ask("ping the first 5 tickets")
    assert (len(helpdesk.writes), len(run.question["calls"])) == (3, 2)


def test_a_dry_run_tries_a_variation_without_writing(commenting, owner, settled, helpdesk):
    run = settled(start_flow(owner, commenting, {"text": "x", "ticket_id": "1003"}, dry=True))
    assert (run.status, run.steps.get(writes=True).state, helpdesk.writes) == ("succeeded", "dry", [])


def test_an_outage_is_reported_and_the_flow_kept(longest, ask, helpdesk, model):
    helpdesk.before = lambda request: Response({"detail": "expired"}, 401)
    run = ask("get the longest 3 tickets")
    assert (run.status, run.model_calls) == ("failed", 0) and "is unchanged" in run.error
    helpdesk.before = lambda request: None
    assert ask("get the longest 3 tickets").status == "succeeded"


def test_arguments_that_find_nothing_go_to_the_agent_and_keep_the_flow(commenting, ask, model):
    model.codes("on ticket 9999", "result = len(helpdesk_list_tickets())")
    run = ask('comment "ok" on ticket 9999', approve_writes=True)
    assert run.route == "agent" and "found nothing for these arguments" in run.details["derailed"]
    commenting.refresh_from_db()
    assert (commenting.drift, commenting.failures) == ("", 1)


def test_a_vanished_field_is_drift_even_if_the_code_would_not_fail(teach, ask, helpdesk, owner, settled):
    flow = flow_of(teach({"total the hours": "result = sum(t.get('hours', 0) for t in helpdesk_list_tickets())"}))
    helpdesk.renamed = {"hours": "effort"}
    run = settled(start_flow(owner, flow, {}))
    assert run.status == "failed" and "no longer gives hours" in run.error


@pytest.mark.parametrize(
    ("read", "now", "status"),
    [
        ("t.get('hours', 0)", {"effort": 1}, "set aside"),
        ("t['hours']", {}, "set aside"),
        ("t.get('hours', 0)", {}, "in use"),
    ],
)
def test_a_field_that_the_description_does_not_require_drifts_if_it_is_renamed_or_needed(
    teach, helpdesk, owner, settled, read, now, status
):
    described = helpdesk.document()
    reply = described["paths"]["/tickets"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    del reply["properties"]["items"]["items"]["required"]
    helpdesk.document = lambda: described
    flow = flow_of(teach({"total the hours": f"result = sum({read} for t in helpdesk_list_tickets())"}))
    helpdesk.after = lambda request: {"items": [{"id": 1, **now}], "total": 1}
    settled(start_flow(owner, flow, {}))
    assert settled(flow).status == status


def test_a_search_that_finds_nothing_is_said_plainly(teach, helpdesk, owner, settled):
    program = "result = next(t['id'] for t in helpdesk_list_tickets() if t['hours'] == {})"
    flow = flow_of(teach({f"find the ticket of {hours} hours": program.format(hours) for hours in (37, 74)}))
    assert "arguments. No record fits." in settled(start_flow(owner, flow, {"hours": 999})).error


def test_one_odd_record_does_not_set_a_flow_aside(teach, helpdesk, owner, settled):
    flow = flow_of(teach({f"time ticket {id}": f"result = helpdesk_get_ticket({id})['hours']" for id in (1001, 1002)}))
    helpdesk.before = lambda request: request.path == "/tickets/1003" and Response({"detail": "Deleted"}, 410)
    helpdesk.tickets[3]["hours"] = "unknown"
    assert {settled(start_flow(owner, flow, {"ticket_id": id})).status for id in (1003, 1004)} == {"failed"}
    assert settled(flow).status == "in use"


def test_a_write_that_one_record_does_not_allow_does_not_set_a_flow_aside(commenting, helpdesk, owner, settled):
    helpdesk.before = lambda request: Response({"detail": "The ticket is locked"}, 405)
    run = settled(start_flow(owner, commenting, {"text": "x", "ticket_id": 1003}, approve_writes=True))
    assert "The ticket is locked" in run.error and settled(commenting).status == "in use"


def test_a_teammates_file_does_not_set_a_shared_flow_aside(teach, owner, teammate, team, settled):
    store_file(owner, "sales.csv", [b"amount,who\n1,a\n2,b\n"])
    store_file(teammate, "sales.csv", [b"total,who\n3,c\n"])
    program = "result = sum(row.get('amount', 0) for row in workspace_read_table('sales.csv'))"
    flow = flow_of(teach({"add up sales.csv": program}))
    flow.groups.add(team)
    assert "no longer gives amount" in settled(start_flow(teammate, flow, {})).error
    assert settled(flow).status == "in use"
    store_file(owner, "sales.csv", [b"total,who\n3,c\n"], "replace")
    settled(start_flow(owner, flow, {}))
    assert settled(flow).status == "set aside"


def test_a_failed_write_whose_reply_no_database_stores_is_still_put_to_a_person(commenting, ask, helpdesk):
    helpdesk.after = lambda request: Response(b"bad\x00gateway", 502)
    run = ask('comment "ok" on ticket 1009', approve_writes=True)
    assert run.question["kind"] == "unknown_outcome" and "bad\ufffdgateway" in run.steps.get(writes=True).error


def test_on_drift_the_agent_finishes_and_a_repair_is_offered(longest, ask, reply, helpdesk, model, owner):
    helpdesk.renamed = {"hours": "effort"}
    model.codes("get the longest 5 tickets", LONGEST.format(5).replace("hours", "effort"))
    model.codes("get the longest ticket", LONGEST.format(1).replace("hours", "effort"))
    run = ask("get the longest 5 tickets")
    assert (run.route, run.result) == ("agent", helpdesk.longest(5))
    longest.refresh_from_db()
    assert longest.drift == "helpdesk_list_tickets no longer gives hours."

    offer = run.sequels.get()
    assert "+    tickets = sorted(helpdesk_list_tickets(), key=lambda t: t['effort']" in offer.question["diff"]
    assert "Gives the same values as before the drift on 2 of 2 examples" in offer.question["checks"]
    repaired = flow_of(reply(offer, approve=True))
    assert (repaired.version.number, repaired.drift, repaired.version.evidence.count()) == (2, "", 3)
    assert ask("get the longest 6 tickets").result == helpdesk.longest(6)

    helpdesk.renamed = {}
    activate(repaired, repaired.versions.get(number=1))
    assert ask("get the longest 7 tickets").flow_version_id == repaired.versions.get(number=1).pk


def test_a_write_made_before_the_drift_is_not_repeated(teach, ask, helpdesk, model):
    program = "helpdesk_add_comment({0}, 'Checking')\nresult = helpdesk_get_ticket({0})['hours']"
    flow_of(teach({f"check ticket {id}": program.format(id) for id in (1001, 1002)}))
    helpdesk.writes.clear()
    helpdesk.renamed = {"hours": "effort"}
    model.codes("check ticket 1003", program.format(1003).replace("hours", "effort"))
    run = ask("check ticket 1003", approve_writes=True)
    assert (run.result, helpdesk.writes) == (111, [("/tickets/1003/comments", {"text": "Checking"})])
    assert "helpdesk_add_comment(ticket_id=1003" in model.prompts[-1]
    assert "helpdesk_add_comment" in run.sequels.get().question["diff"]


def test_a_teammate_cannot_tell_which_values_the_tools_returned_to_the_owner(teach, helpdesk, owner, teammate, team):
    for ticket, name in zip(helpdesk.tickets, ["Ana", "Bo", "McKay"], strict=False):
        ticket["assignee"] = name
    program = "result = len([t for t in helpdesk_list_tickets() if t['assignee'] == {!r}])"
    flow = flow_of(teach({f"count the tickets of {name}": program.format(name) for name in ("Ana", "Bo")}))
    flow.groups.add(team)
    [name] = [parameter.name for parameter in flow.version.signature]
    for user, learns in [(owner, True), (teammate, False)]:
        matched = recognise(user, "count the tickets of mckay", current_day())
        assert ("McKay" in repr(matched)) == learns
        assert (start_flow(user, flow, {name: "mckay"}).arguments == {name: "McKay"}) == learns
