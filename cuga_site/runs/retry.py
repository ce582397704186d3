"""Do a task again after a run that did not end well, without repeating the writes that it made."""

from dataclasses import asdict
from datetime import timedelta
from uuid import uuid4

from django.db import transaction
from django.db.models import Q
from django.dispatch import Signal
from django.utils import timezone

from agent.config import config
from agent.errors import Conflict
from agent.models import Conversation, Run, Write
from agent.models.deletion import still_there
from agent.runs import ledger
from agent.runs.approval import LEFT_OUT
from agent.runs.assignment import checked_task
from agent.runs.judgments import AFTER
from agent.values import Json
from cuga_site.runs.cancel import cancel_run
from cuga_site.runs.worker import enqueue
from cuga_site.server.rate_limits import admit_run
from flows.recognition.choose import uses_of
from flows.recognition.wordings import decline
from memory.corrections.remarks import MEANT

RUNS_LOOKED_BACK = 5
retrying = Signal()  # whatever started a `run` may amend the `fields` of its next attempt, or refuse it


def retry_run(run: Run) -> Run:
    """Unless they are old, the new run sees the time and the replies that this one saw."""
    if run.status not in Run.BROKEN_OFF or run.route == Run.Route.SAVE:
        raise Conflict("Only a task or a flow that failed or was stopped can be tried again.")
    if "batch" in run.request:
        raise Conflict("This run is a row of a batch. Try it again on the batch's page.")
    admit_run(run.owner)
    with transaction.atomic():
        _require_no_sequel(run, "This task has already been tried again.")
        fields = {"task": run.task, "conversation_id": run.conversation_id, "dry": run.dry, **carried_on(run, True)}
        kept = {name: run.request[name] for name in ("use", "agent", ledger.REWORDED) if name in run.request}
        kept |= {LEFT_OUT: run.details[LEFT_OUT]} if LEFT_OUT in run.details else {}
        fields["request"] = kept | fields["request"]
        fields |= {"id": uuid4(), "source": run, "approve_writes": run.approve_writes}
        retrying.send(None, run=run, fields=fields)
        return enqueue(run.owner, **fields)


def reject_replay(run: Run, meant: str = "") -> Run:
    """Take "That was not what I meant": the match is stopped, and the task goes to the agent."""
    if run.route != Run.Route.REPLAY or "use" in run.request or not (uses := uses_of(run)):
        raise Conflict("Only a replay that was recognised from a task can be rejected.")
    task = checked_task(f"{run.task}\nWhat I meant: {meant}") if meant.strip() else run.task
    admit_run(run.owner)
    if run.status not in Run.ENDED:
        cancel_run(run)
    with transaction.atomic():
        _require_no_sequel(run, "This task has already gone to the agent.")
        for use in uses:
            decline(run.owner, use)
        request = {"agent": True} | carried_on(run, False)["request"]
        request |= {MEANT: checked_task(meant)} if meant.strip() else {}
        return enqueue(
            run.owner, source=run, request=request, task=task, conversation_id=run.conversation_id, dry=run.dry
        )


def carried_on(run: Run, same_work: bool, scope: str = "") -> dict[str, Json]:
    """The fields of a run that goes on from this one's writes.

    The same work also sees this one's time and reads, unless they are old. So it comes to the same writes.
    """
    request: dict[str, Json] = {"scope": scope or ledger.scope_of(run), AFTER: str(run.pk)}
    writes = Write.objects.filter(owner=run.owner_id, scope=request["scope"]).perhaps_made()
    if not writes.exists():
        return {"request": request}
    long_ago = timezone.now() - timedelta(minutes=config().limits.approval_minutes)
    outdated = writes.filter(Q(created_at__lt=long_ago) | Q(run__created_at__gt=run.created_at)).exists()
    if outdated or not same_work or run.request.get(ledger.FRESH_READS) or run.details.get("steps_expired"):
        return {"request": request | {ledger.FRESH_READS: True}}
    ledger.keep_reads(run)
    return {"request": request, **asdict(run.moment)}


def after_unfinished_run(conversation: Conversation, task: str) -> dict[str, Json]:
    """The fields for a new message. After a run that broke off, it is most often that task again, in whatever words."""
    if (unfinished := _unfinished_run(conversation)) is None:
        return {}
    fields = carried_on(unfinished, task == unfinished.task)
    if task != unfinished.task or ledger.REWORDED in unfinished.request:
        fields["request"][ledger.REWORDED] = True
    return fields


def _unfinished_run(conversation: Conversation) -> Run | None:
    """The run that broke off lately, unless one after it has dealt with its task or come to a write."""
    done = set()
    for run in conversation.runs.filter(dry=False).exclude(route=Run.Route.SAVE)[:RUNS_LOOKED_BACK]:
        if run.status in Run.BROKEN_OFF:
            return None if run.task in done else run
        if run.steps.filter(writes=True).exists():
            break
        done.add(run.task)
    return None


def _require_no_sequel(run: Run, otherwise: str) -> None:
    still_there(Run.objects.select_for_update().filter(pk=run.pk).values("pk"))  # a second click must not redo it
    if run.sequels.exclude(route=Run.Route.SAVE).exists():
        raise Conflict(otherwise)
