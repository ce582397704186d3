import os
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agent.errors import Conflict
from agent.models import Conversation, Run, Step, Write
from agent.tools.builtin.workspace import find_file, list_files, store_file
from cuga_site.batches.models import Batch, Row
from cuga_site.runs.start import start_save
from cuga_site.upkeep.expiry import CHUNK, expire
from flows.models import FlowExample
from tests.cuga_site.browsing import visit

LONG_AGO = timezone.now() - timedelta(days=31)
ALL_BUT_WRITES = dict.fromkeys(["steps_days", "runs_days", "chats_days", "batches_days", "uploads_days"], 30)


def age():
    Run.objects.update(created_at=LONG_AGO)
    Run.objects.filter(status__in=Run.ENDED).update(ended_at=LONG_AGO)
    Conversation.objects.update(updated_at=LONG_AGO)


def old_run(owner, task, writes=False, status="succeeded", state="done", **fields):
    run = Run.objects.create(owner=owner, task=task, status=status, **fields)
    Step.objects.create(run=run, number=1, kind="code", name="flow")
    Step.objects.create(run=run, number=2, kind="call", name="tool", writes=writes, state=state)
    if writes and state != "dry":
        Write.objects.create(owner=owner, run=run, step=2, scope=f"run:{run.pk}", arguments={}, state=state)
    age()
    return run


def kept():
    return {run.task: run.steps.count() for run in Run.objects.all()}


def test_nothing_expires_unless_the_operator_says_so(owner):
    old_run(owner, "read")
    expire()
    assert kept() == {"read": 2}


@pytest.mark.parametrize(
    ("setting", "left"),
    [
        ("steps_days", {"read": 0, "dry": 0, "wrote": 1, "unknown": 1}),
        ("runs_days", {"wrote": 2, "unknown": 2}),
        ("writes_days", {"read": 2, "dry": 2}),
    ],
)
def test_only_its_own_setting_touches_the_record_of_writes(owner, configure, setting, left):
    old_run(owner, "read")
    old_run(owner, "dry", writes=True, state="dry")
    old_run(owner, "wrote", writes=True)
    old_run(owner, "unknown", writes=True, state="open", status="cancelled")
    old_run(owner, "open", writes=True, status="waiting")
    old_run(owner, "saving", status="queued", source=old_run(owner, "being saved"))
    Run.objects.filter(pk=old_run(owner, "just ended").pk).update(ended_at=timezone.now())
    configure(retention={setting: 30})
    expire()
    assert kept() == left | dict.fromkeys(["open", "saving", "being saved", "just ended"], 2)


def test_a_flow_keeps_its_evidence_and_still_replays(longest, configure, ask, helpdesk):
    evidence = list(FlowExample.objects.values())
    age()
    configure(retention={**ALL_BUT_WRITES, "writes_days": 30})
    expire()
    assert not Run.objects.exists() and list(FlowExample.objects.values()) == evidence
    assert ask("get the longest 3 tickets").result == helpdesk.longest(3)


def test_a_run_without_its_steps_is_still_shown_but_cannot_be_saved(ask, model, helpdesk, configure, owner):
    model.codes("leave a remark", "result = helpdesk_add_comment(ticket_id=1001, text='hi')['text']")
    run = ask("leave a remark", approve_writes=True)
    age()
    configure(retention={"steps_days": 30})
    expire()
    run.refresh_from_db()
    assert [step.name for step in run.steps.all()] == ["helpdesk_add_comment"]
    assert visit(owner).get(f"/runs/{run.pk}/").status_code == 200
    with pytest.raises(Conflict, match="expired"):
        start_save(run, [])


def test_an_idle_chat_goes_but_not_its_writes_nor_a_chat_that_waits(owner, configure):
    idle, waiting = (Conversation.objects.create(owner=owner, title=title) for title in ("idle", "waiting"))
    old_run(owner, "read", conversation=idle)
    old_run(owner, "wrote", writes=True, conversation=idle)
    old_run(owner, "asks", status="waiting", conversation=waiting)
    old_run(owner, "no chat")
    Conversation.objects.create(owner=owner, title="new")
    configure(retention={"chats_days": 30})
    expire()
    assert {chat.title for chat in Conversation.objects.all()} == {"waiting", "new"}
    assert kept().keys() == {"wrote", "asks", "no chat"}


def test_a_batch_stays_while_it_or_one_of_its_rows_is_under_way(owner, configure):
    for name, status, state in [
        ("done", "finished", "failed"),
        ("on", "paused", "pending"),
        ("asks", "stopped", "started"),
    ]:
        batch = Batch.objects.create(owner=owner, flow=name, status=status, created_at=LONG_AGO)
        Row.objects.create(batch=batch, line=2, cells=[], state=state, run=old_run(owner, name))
    configure(retention=ALL_BUT_WRITES)
    expire()
    assert {row.batch.flow for row in Row.objects.all()} == {"on", "asks"} and Batch.objects.count() == 2
    assert kept() == {"asks": 2}


def test_old_uploads_go_unless_they_are_shared_or_their_user_is_at_work(owner, teammate, configure, home):
    (home / "cuga_workspace/shared.txt").write_text("for all")
    for user, name in [(owner, "old/a.txt"), (owner, "new.txt"), (teammate, "needed.txt")]:
        store_file(user, name, [b"text"])
    for user, name in [(owner, "old/a.txt"), (owner, "shared.txt"), (teammate, "needed.txt")]:
        os.utime(find_file(user, name), (0, LONG_AGO.timestamp()))
    old_run(teammate, "asks", status="waiting", due_at=timezone.now())
    configure(retention=ALL_BUT_WRITES)
    expire()
    assert [file.name for file in list_files(owner)] == ["new.txt", "shared.txt"]
    assert [file.name for file in list_files(teammate)] == ["needed.txt", "shared.txt"]


def test_many_runs_go_a_chunk_at_a_time(owner, configure):
    Run.objects.bulk_create(Run(owner=owner, status="failed") for _ in range(2 * CHUNK + 1))
    age()
    configure(retention={"runs_days": 30})
    with CaptureQueriesContext(connection) as queries:
        expire()
    assert not Run.objects.exists()
    assert sum(query["sql"] == "COMMIT" for query in queries) == 3


def test_a_rows_writes_outlive_their_runs_until_the_batch_is_deleted(owner):
    kept, gone = (Batch.objects.create(owner=owner) for _ in range(2))
    for batch in (kept, gone):
        Write.objects.create(owner=owner, step=1, scope=Row(batch=batch, line=12).scope, arguments={})
    gone.delete()
    expire()
    assert Write.objects.get().scope.startswith(kept.scope)
