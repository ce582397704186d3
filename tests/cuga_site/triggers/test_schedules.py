from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from agent.models import Run, Write
from cuga_site.runs.retry import retry_run
from cuga_site.runs.start import start_flow
from cuga_site.triggers import ticks
from cuga_site.triggers.models import Event, Trigger
from cuga_site.upkeep.expiry import expire
from flows.saving.curation import Edit, store_edit, verify_edit
from tests.cuga_site.browsing import look_up_flow, post, visit
from tests.support.loopback import Response
from tests.support.triggers import NAG, flow_from, made, nag_flow, quiet, tick, wake

DAILY = {"cron": "0 9 * * *"}
NAGGING = {"flow": "nag", "arguments": {"n": 2, "text": "stale"}, **DAILY}
LOOKING = {"flow": "look_up", "arguments": {"ticket_id": 1001}, **DAILY}

pytestmark = pytest.mark.usefixtures("helpdesk")


def commented(helpdesk):
    return [int(path.split("/")[2]) for path, _ in helpdesk.writes]


def change_code(flow):
    store_edit(flow, verify_edit(flow, Edit(NAG.replace("urgent", "high"), new_results=True)))


def kinds(user):
    return sorted(user.notices.values_list("kind", flat=True))


def test_a_trigger_that_could_never_run_is_refused_with_the_cause(api, owner):
    nag_flow(owner)
    hook = {"flow": "nag", "webhook": True, "arguments": {"n": 1, "text": "x"}}
    for body, cause in [
        ({**NAGGING, "cron": "61 * * * *"}, "cannot be read"),
        ({**NAGGING, "time_zone": "Mars/Olympus"}, "no time zone"),
        ({**NAGGING, "flow": "other"}, "no flow"),
        ({**NAGGING, "arguments": {"n": "many", "text": "x"}}, "whole number"),
        ({**NAGGING, "arguments": {"n": 1}}, "text is missing"),
        ({**NAGGING, "webhook": True}, "either"),
        ({**NAGGING, "from_payload": {"n": "n"}}, "no payload"),
        ({**NAGGING, "last_success": "text"}, "is no date or time"),
        ({**hook, "from_payload": {"count": "n"}}, "no parameter"),
        ({**hook, "from_payload": {"n": "a..b"}}, "no JMESPath"),
        ({**hook, "condition": " | ".join(["[@, @][]"] * 8)}, "multiply"),
        ({**hook, "condition": "unknown(a)"}, "no JMESPath"),
    ]:
        reply = api(owner).post("/api/v1/triggers/", body)
        assert reply.status_code == 400 and cause in reply.data["detail"], reply.data
    assert not Trigger.objects.exists()


def test_after_downtime_one_run_catches_up_however_many_processes_tick(api, owner):
    look_up_flow(owner)
    trigger = made(api(owner), **LOOKING | {"cron": "* * * * *"})
    Trigger.objects.update(next_at=timezone.now() - timedelta(days=2))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: (ticks.tick(), connection.close()), range(4)))
    assert quiet(trigger).next_at > timezone.now() - timedelta(seconds=30)
    [run] = api(owner).get("/api/v1/runs/?flow=look_up").data["results"]
    assert (run["status"], run["answer"], run["model_calls"]) == ("succeeded", "Ticket 1", 0)
    assert (
        kinds(owner) == ["missed"]
        and api(owner).get("/api/v1/triggers/").data["results"][0]["last_status"] == "succeeded"
    )


def test_writes_wait_for_the_owner_and_no_run_overlaps_the_one_before(api, owner, helpdesk, reply):
    nag_flow(owner)
    trigger = made(api(owner), **NAGGING)
    first = tick(trigger)
    assert first.status == "waiting" and not first.question["may_remember"] and not helpdesk.writes
    assert tick(trigger, timedelta(hours=1)) == first
    ticks.report_held_up()
    ticks.report_held_up()
    assert [(each.count, "still open" in each.text) for each in owner.notices.all()] == [(1, True)]
    assert reply(first, approve=True).status == "succeeded"
    quiet(trigger)
    ticks.tick()
    assert quiet(trigger).events.first().run.status == "waiting" and Run.objects.count() == 2


def test_an_approval_covers_so_many_writes_of_one_version(api, owner, helpdesk, reply):
    flow = nag_flow(owner)
    trigger = made(api(owner), **NAGGING | {"arguments": {"n": 3, "text": "x"}}, approve_writes=True, max_writes=2)
    run = tick(trigger)
    assert len(helpdesk.writes) == 2 and len(run.question["calls"]) == 1 and "allows" in run.question["text"]
    assert reply(run, approve=True).result == len(helpdesk.writes) == 3
    change_code(flow)
    assert len(tick(quiet(trigger)).question["calls"]) == 3
    assert api(owner).get(f"/api/v1/triggers/{trigger.pk}/").data["approve_writes"] is False


def test_a_repeat_is_left_out_whatever_its_text_until_its_window_has_passed(api, owner, helpdesk, reply):
    nag_flow(owner)
    client, trigger = api(owner), made(api(owner), **NAGGING, approve_writes=True, skip_repeats=True, skip_hours=48)
    tick(trigger)
    helpdesk.tickets[0]["priority"] = "urgent"
    later = {"arguments": {"n": 4, "text": "stale for 2 days"}, "approve_writes": False}
    client.patch(f"/api/v1/triggers/{trigger.pk}/", later)
    asking = tick(trigger)
    assert [call["arguments"]["ticket_id"] for call in asking.question["calls"]] == [1001, 1008]
    assert reply(asking, approve=True).details["skipped_repeats"] == 2
    assert commented(helpdesk) == [1002, 1005, 1001, 1008]
    assert "2 changes were left out" in visit(owner).get(f"/runs/{asking.pk}/").text

    Write.objects.filter(arguments__icontains="1002").update(created_at=timezone.now() - timedelta(hours=49))
    assert [call["arguments"]["ticket_id"] for call in tick(quiet(trigger)).question["calls"]] == [1002]


def test_dates_are_counted_at_each_run_and_a_parameter_takes_the_last_success(api, owner, configure, settled):
    code = "def span(day: str, since: str):\n    return [day, since, helpdesk_get_ticket(1001)['title']]"
    examples = [{"day": f"2030-01-0{n}", "since": f"2029-12-0{n}T08:00:00Z"} for n in (1, 2)]
    flow = flow_from(owner, code, *examples)
    given = {"arguments": {"day": "yesterday", "since": "2020-01-01T00:00:00Z"}, "last_success": "since"}
    trigger = made(api(owner), flow="span", time_zone="Pacific/Auckland", **given, **DAILY)
    configure(clock={"fixed_at": "2031-03-01T20:00:00Z"})
    first = tick(trigger)
    assert first.result[:2] == ["2031-03-01", "2020-01-01T00:00:00Z"]
    configure(clock={"fixed_at": "2031-03-05T20:00:00Z"})
    assert tick(trigger).result[:2] == ["2031-03-05", f"{first.created_at:%Y-%m-%dT%H:%M:%SZ}"]

    asked = settled(start_flow(owner, flow, {"day": "2031-03-04", "since": "x"}))
    Run.objects.filter(pk=asked.pk).update(task="span yesterday")
    assert 'value="yesterday"' in visit(owner).get(f"/flows/span/trigger/?run={asked.pk}").text


def test_an_outage_is_waited_out_with_growing_pauses_from_the_step_that_failed(api, owner, helpdesk):
    nag_flow(owner)
    trigger = made(api(owner), **NAGGING, approve_writes=True)
    helpdesk.before = lambda request: Response({}, 502, {"Retry-After": "0"})
    run = tick(trigger)
    assert run.status == "queued" and "goes on from there" in visit(owner).get(f"/runs/{run.pk}/").text
    helpdesk.before = lambda request: "1005" in request.path and Response({}, 429)
    pauses = [round((wake(run).due_at - timezone.now()).total_seconds() / 10) * 10 for _ in range(3)]
    assert pauses == [10, 20, 40] and commented(helpdesk) == [1002]
    helpdesk.before = lambda request: request.method == "GET" and Response({}, 400)
    assert wake(run).status == "succeeded" and commented(helpdesk) == [1002, 1005] and Run.objects.count() == 1


def test_an_outage_that_outlasts_its_hours_fails_and_a_retry_repeats_no_write(api, owner, helpdesk, configure, settled):
    configure(triggers={"retry_hours": 0.001})
    nag_flow(owner)
    trigger = made(api(owner), **NAGGING, approve_writes=True)
    helpdesk.before = lambda request: "1005" in request.path and Response({}, 429)
    failed = wake(tick(trigger))
    assert failed.status == "failed" and quiet(trigger).failures_in_a_row == 1 and kinds(owner) == ["failure"]
    helpdesk.before = lambda request: None
    again = settled(retry_run(failed))
    assert again.status == "succeeded" and commented(helpdesk) == [1002, 1005]
    assert quiet(trigger).failures_in_a_row == 0 and Event.objects.get().run == again


def test_a_teammates_new_code_runs_only_once_it_is_accepted(api, owner, teammate, team, helpdesk):
    flow = nag_flow(owner)
    flow.groups.add(team)
    client, trigger = api(teammate), made(api(teammate), **NAGGING, approve_writes=True)
    change_code(flow)
    assert tick(trigger) is None and "Accept version 2" in trigger.paused and kinds(teammate) == ["paused"]
    assert "high" in visit(teammate).get(trigger.get_absolute_url()).context["diff"]
    client.patch(f"/api/v1/triggers/{trigger.pk}/", {"approve_writes": True})
    assert client.post(f"/api/v1/triggers/{trigger.pk}/resume/").status_code == 409
    assert client.post(f"/api/v1/triggers/{trigger.pk}/resume/", {"version": 2}).data["next_at"]
    ticks.tick()
    run = quiet(trigger).events.get().run
    assert (run.owner, run.status, helpdesk.writes) == (teammate, "waiting", [])


def test_what_is_wrong_pauses_a_trigger_with_the_reason_and_never_calls_the_agent(
    api, owner, teammate, team, helpdesk, model, configure
):
    configure(triggers={"failures": 2})
    flow = look_up_flow(owner)
    flow.groups.add(team)
    failing = made(api(owner), **LOOKING | {"arguments": {"ticket_id": 7}})
    drifting, left, shared = (made(api(user), **LOOKING) for user in (owner, owner, teammate))
    assert tick(failing).status == tick(failing).status == "failed" and "2 runs in a row" in failing.paused
    assert owner.notices.get(kind="failure").count == 2
    ticks.follow_flows()
    assert not quiet(shared).paused
    flow.groups.clear()
    ticks.follow_flows()
    assert "no longer shared" in quiet(shared).paused and not quiet(left).paused
    helpdesk.renamed["title"] = "subject"
    assert tick(drifting).status == "failed" and "set aside" in drifting.paused and not drifting.next_at
    assert "/flows/look_up/" in owner.notices.get(kind="drift").text and not model.prompts
    owner.is_active = False
    owner.save()
    assert "deactivated" in quiet(left).paused


def test_routine_runs_expire_by_default_while_writes_failures_and_other_runs_stay(api, owner, settled):
    flow, client = look_up_flow(owner), api(owner)
    nag_flow(owner)
    routine = made(client, **LOOKING)
    tick(routine)
    kept = [tick(made(client, **NAGGING, approve_writes=True)), settled(start_flow(owner, flow, {"ticket_id": 1001}))]
    kept.append(tick(made(client, **LOOKING | {"arguments": {"ticket_id": 7}})))
    long_ago = timezone.now() - timedelta(days=15)
    Run.objects.update(created_at=long_ago, ended_at=long_ago)
    Event.objects.update(created_at=long_ago)
    kept.append(tick(routine))
    expire()
    assert set(Run.objects.all()) == set(kept) and Event.objects.count() == 3


def test_the_form_makes_and_changes_a_schedule_and_says_it_back(owner):
    nag_flow(owner)
    client, timing = visit(owner), {"repeat": "weekdays", "time": "08:30", "time_zone": "Europe/Berlin"}
    said = client.get("/triggers/preview/", timing).json()
    assert said["words"] == "At 08:30 on Monday through Friday (Europe/Berlin)" and len(said["times"]) == 3
    filled = {**timing, "version": 1, "argument.n": "two", "argument.text": "<b>", "max_writes": 5, "skip_days": 2}
    address = post(client, "/flows/nag/trigger/create/", **filled, skip_repeats="on").json()["go"]
    trigger = Trigger.objects.get()
    assert (trigger.arguments, trigger.skip_hours, trigger.approve_writes) == ({"n": 2, "text": "<b>"}, 48, False)
    page = client.get(address).text
    assert said["times"][2] in page and "<b>" not in page
    assert post(client, f"{address}change/", **filled | {"version": 7}, approve_writes="on").status_code == 409
    post(client, f"{address}change/", **filled, approve_writes="on")
    assert quiet(trigger).approve_writes and trigger.arguments == {"n": 2, "text": "<b>"}
    assert Run.objects.get(pk=post(client, f"{address}try/").json()["go"].split("/")[2]).dry
