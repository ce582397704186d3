import hashlib
import hmac
import json
from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client
from standardwebhooks.webhooks import Webhook

from agent.models import Run
from cuga_site.triggers import control, form
from cuga_site.triggers.arguments import taken_from
from cuga_site.triggers.models import Trigger
from tests.cuga_site.browsing import post, visit
from tests.support.triggers import deliver, made, note_flow, quiet


@pytest.fixture
def hook(api, owner, helpdesk):
    note_flow(owner)
    usual = {"arguments": {"text": "Thanks"}, "from_payload": {"ticket_id": "ticket.id"}, "approve_writes": True}
    return lambda **given: made(api(owner), flow="note", webhook=True, **usual | given)


def about(ticket_id, **more):
    return {"ticket": {"id": ticket_id}, **more}


def states(trigger):
    return list(trigger.events.reverse().values_list("state", flat=True))


def test_a_delivery_that_is_sent_again_runs_once_and_a_renewed_address_runs_nothing(hook, helpdesk, api, owner):
    trigger = hook()
    for number, header in enumerate(["webhook-id", "X-GitHub-Delivery", "X-Gitea-Delivery", "Idempotency-Key"]):
        replies = [deliver(trigger, about(1001 + number), **{header: f"id {number}"}) for _ in range(2)]
        assert [reply.status_code for reply in replies] == [202, 200]
    assert helpdesk.writes == [(f"/tickets/{1001 + number}/comments", {"text": "Thanks"}) for number in range(4)]
    old, new = trigger.path, api(owner).post(f"/api/v1/triggers/{trigger.pk}/renew/").data["url"]
    assert [Client().post(url, about(1009), "application/json").status_code for url in (old, new)] == [404, 202]
    assert new.rpartition("/")[2] not in str(list(Trigger.objects.values()))


def test_a_signed_webhook_takes_three_kinds_of_signature_and_nothing_else(hook, helpdesk):
    secret, body, now = control.new_signing_secret(), json.dumps(about(1001)).encode(), datetime.now(UTC)
    trigger, digest = hook(secret=secret), hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()

    def standard(at):
        signature = Webhook(secret).sign("one", at, body)
        return {"webhook-id": "one", "webhook-timestamp": str(int(at.timestamp())), "webhook-signature": signature}

    for headers in [{}, {"X-Gitea-Signature": "é" * 64}, standard(now - timedelta(hours=1))]:
        assert deliver(trigger, body, **headers).status_code == 401
    assert deliver(trigger, body + b" ", **{"X-Gitea-Signature": digest}).status_code == 401
    assert not trigger.events.exists() and "signature" in trigger.refusal
    for headers in [standard(now), {"X-Hub-Signature-256": f"sha256={digest}"}, {"X-Gitea-Signature": digest}]:
        assert deliver(trigger, body, **headers).status_code == 202
    assert len(helpdesk.writes) == 3 and not trigger.refusal


def test_a_payload_is_only_data_and_one_that_does_not_fit_is_kept_for_later(hook, helpdesk, owner):
    trigger = hook(from_payload={"ticket_id": "ticket.id", "text": "says"}, condition="action == 'opened'")
    sly = "')\nhelpdesk_create_ticket(title='x') # ${HOME} {{ 7 }} <b>"
    deliver(trigger, about(1001, action="opened", says=sly, approve_writes=False, flow="other"))
    deliver(trigger, about(1002, action="closed"))
    deliver(trigger, about("1003; 1004", action="opened"))
    deliver(trigger, {"action": "opened", "number": 1005})
    assert states(trigger) == ["succeeded", "ignored", "invalid", "invalid"]
    assert helpdesk.writes == [("/tickets/1001/comments", {"text": sly})] and owner.notices.get().count == 2

    client, address, last = visit(owner), trigger.get_absolute_url(), trigger.events.first()
    assert 'data-path="number"' in client.get(address).text
    control.change(trigger, from_payload={"ticket_id": "number"})
    post(client, f"{address}try/", delivery=last.pk)
    assert Run.objects.get(dry=True).arguments["ticket_id"] == 1005 and len(helpdesk.writes) == 1
    post(client, f"{address}run/", delivery=last.pk)
    quiet(trigger)
    assert helpdesk.writes[1] == ("/tickets/1005/comments", {"text": "Thanks"})


def test_each_field_that_the_page_offers_leads_to_its_value():
    payload = {"a b": [{'c"d': 1}], "ü": {"3": 2}, "plain": [[3]]}
    trigger = Trigger(from_payload={path: path for path, _ in form.fields_in(payload)})
    assert list(taken_from(trigger, payload).values()) == [1, 2, 3]


def test_size_rate_and_backlog_are_limited_and_a_pause_keeps_what_came(hook, helpdesk, configure, api, owner):
    configure(triggers={"payload_kb": 1, "deliveries_per_minute": 3, "backlog": 2})
    trigger = hook()
    control.pause(trigger)
    sent = [about(1001, more="x" * 1024), b"{broken", about(1001), about(1002), about(1003)]
    assert [deliver(trigger, payload).status_code for payload in sent] == [413, 400, 202, 202, 429]
    assert not helpdesk.writes
    api(owner).post(f"/api/v1/triggers/{trigger.pk}/resume/")
    assert [deliver(quiet(trigger), about(id)).status_code for id in (1003, 1004)] == [202, 429]
    assert [path.split("/")[2] for path, _ in helpdesk.writes] == ["1001", "1002", "1003"]


def test_a_delivery_that_waits_for_its_owner_does_not_hold_up_the_next(hook, helpdesk):
    trigger = hook(approve_writes=False)
    for ticket_id in (1001, 1002):
        deliver(trigger, about(ticket_id))
    assert [run.status for run in Run.objects.all()] == ["waiting"] * 2
    control.delete(trigger)
    assert [run.status for run in Run.objects.all()] == ["cancelled"] * 2 and not helpdesk.writes


@pytest.mark.parametrize("tells_text", [True, False])
def test_a_flow_that_sets_off_its_own_webhook_is_stopped_and_a_busy_one_is_not(hook, helpdesk, configure, tells_text):
    configure(triggers={"rounds": 3})
    trigger = hook()
    for ticket_id in range(1010, 1015):
        deliver(trigger, about(ticket_id, before=ticket_id - 1))
    assert len(helpdesk.writes) == 5 and not trigger.paused

    def echo(request):
        payload = about(1001, **request.json) if tells_text else about(1001)
        Client().post(trigger.path, payload, "application/json")

    helpdesk.after = echo
    deliver(trigger, about(1001))
    assert len(helpdesk.writes) == 5 + 3 and "set it off" in trigger.paused and states(trigger)[-1] == "pending"
