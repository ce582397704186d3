"""Triggers in the test's own process, where the test says when time has passed."""

import json
from datetime import date, timedelta

from django.test import Client
from django.utils import timezone

from agent import background
from agent.models import Run
from cuga_site.runs.sweep import sweep
from cuga_site.triggers import ticks
from cuga_site.triggers.models import Trigger
from flows.language.parameters import Example
from flows.saving.versions import define_flow

NOTE = "def note(ticket_id: int, text: str):\n    return helpdesk_add_comment(ticket_id=ticket_id, text=text)['text']"
NAG = """def nag(n: int, text: str):
    stale = helpdesk_list_tickets(priority="urgent")[:n]
    return len([helpdesk_add_comment(ticket_id=ticket["id"], text=text) for ticket in stale])
"""


def flow_from(owner, code, *examples):
    """Each example is the arguments, which its task lists."""
    name = code.split()[1].partition("(")[0]
    tasks = [" with ".join([name, *map(json.dumps, arguments.values())]) for arguments in examples]
    return define_flow(
        owner, name, code, [Example(*pair, date(2030, 1, 9)) for pair in zip(tasks, examples, strict=True)]
    )


def note_flow(owner):
    return flow_from(owner, NOTE, {"ticket_id": 1001, "text": "hi"}, {"ticket_id": 1002, "text": "seen it"})


def nag_flow(owner):
    return flow_from(owner, NAG, {"n": 2, "text": "hi"}, {"n": 3, "text": "seen it"})


def made(client, **body):
    reply = client.post("/api/v1/triggers/", body)
    assert reply.status_code == 201, reply.data
    return Trigger.objects.get(pk=reply.data["id"])


def quiet(trigger):
    """The trigger, once all that it has set off has ended or waits."""
    for _ in range(2):
        background.drain()
        ticks.sweep()
    background.drain()
    trigger.refresh_from_db()
    return trigger


def tick(trigger, ago=timedelta()):
    """Make it due, and return its latest run."""
    Trigger.objects.filter(pk=trigger.pk, paused="").update(next_at=timezone.now() - ago)
    ticks.tick()
    event = quiet(trigger).events.first()
    return event and event.run


def deliver(trigger, payload, **headers):
    body = payload if isinstance(payload, bytes) else json.dumps(payload)
    reply = Client(enforce_csrf_checks=True).post(trigger.path, body, "application/json", headers=headers)
    quiet(trigger)
    return reply


def wake(run):
    """End a run's pause."""
    Run.objects.filter(pk=run.pk).update(due_at=timezone.now() - timedelta(seconds=1))
    sweep()
    background.drain()
    run.refresh_from_db()
    return run
