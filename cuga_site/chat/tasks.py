"""Work on a run, and sweep up the runs that were dropped."""

import logging
from collections.abc import Collection
from typing import Any

from django.contrib.auth.models import User
from django.db import Error, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from agent import wakeups
from agent.answers import answer_from
from agent.background import Queue, chore, job, served_until, submit
from agent.execution import Execution
from agent.journal import Journal, with_doubts
from agent.leases import claim, lease_end
from agent.models import Conversation, Run, Step
from agent.refusals import Refused
from agent.stops import Declined, Handover, LeaseLost, RunError, Waiting
from cuga_site.chat.route import route
from memory.runs import remembering

log = logging.getLogger(__name__)

MAX_RECOVERIES = 10


def enqueue(owner: User, **fields: Any) -> Run:
    run = Run.objects.create(owner=owner, due_at=lease_end(), **fields)
    if run.conversation_id:
        Conversation.objects.filter(pk=run.conversation_id).update(updated_at=run.created_at)
        wakeups.run_changed(run)
    dispatch(run)
    return run


def enqueue_save(owner: User, task: str, request: dict[str, Any], **fields: Any) -> Run:
    return enqueue(owner, task=task, route=Run.Route.SAVE, queue=Queue.AGENT, request=request, **fields)


def dispatch(run: Run) -> None:
    submit(Queue(run.queue), work, str(run.pk), run.queue)


@job
def work(run_id: str, queue: str) -> None:
    with claim(run_id, queue) as lease:
        if lease is None:
            return
        try:
            wakeups.run_changed(lease.run)
            _attempt(Journal(lease))
        except LeaseLost:
            log.info("Run %s was stopped or taken over", run_id)


def _attempt(journal: Journal) -> None:
    run = journal.run
    try:
        route(Execution(journal))
    except Waiting as waiting:
        journal.wait(waiting.question)
    except Handover as handover:
        journal.hand_over(handover.queue)
        dispatch(run)
    except Declined as declined:
        journal.end(Run.Status.CANCELLED, str(declined))
    except (RunError, Refused) as error:
        with remembering(journal, error):
            journal.end(Run.Status.FAILED, str(error))
    except (LeaseLost, Error):  # after a database error the lease runs out, and the sweep resumes the run
        raise
    except Exception as error:
        log.exception("Run %s failed", run.pk)
        journal.end(Run.Status.FAILED, f"An internal error ({type(error).__name__}) ended the run. See the server log.")
    else:
        run.answer = run.answer or answer_from(run.result)
        with remembering(journal):
            _succeed(journal)


def _succeed(journal: Journal) -> None:
    run = journal.run
    if not (drifted := run.details.pop("drifted", None)):
        return journal.end(Run.Status.SUCCEEDED)
    with transaction.atomic():
        task, request = f"Repair {drifted['name']}", {"repair": drifted["id"]}
        repairing = enqueue_save(run.owner, task, request, source=run, conversation_id=run.conversation_id)
        run.details["repair_run"] = str(repairing.pk)
        return journal.end(Run.Status.SUCCEEDED)


@chore(seconds=1)
def sweep(queues: Collection[Queue] = tuple(Queue)) -> None:
    """Resume runs whose worker or wake-up was lost, and end those whose question has expired."""
    lost = ~Q(status=Run.Status.QUEUED)
    for queue in queues:
        lost |= Q(queue=queue, due_at__lt=served_until(queue))
    due = Run.objects.filter(lost, due_at__lt=timezone.now(), queue__in=queues)
    for run in due.order_by("due_at").defer("result")[:200]:
        unchanged = Run.objects.filter(pk=run.pk, status=run.status, due_at=run.due_at)
        if run.status == Run.Status.WAITING:
            error = "The question expired unanswered (limits.question_hours). Send the task again."
            _give_up(run, unchanged, Run.Status.CANCELLED, error)
        elif run.status == Run.Status.RUNNING and run.recoveries >= MAX_RECOVERIES:
            error = f"The run's worker was lost {MAX_RECOVERIES + 1} times. See the server log, then send it again."
            _give_up(run, unchanged, Run.Status.FAILED, error)
        else:
            recoveries = F("recoveries") + int(run.status == Run.Status.RUNNING)
            if unchanged.update(status=Run.Status.QUEUED, lease=None, due_at=lease_end(), recoveries=recoveries):
                dispatch(run)


def _give_up(run: Run, unchanged: QuerySet[Run], status: Run.Status, error: str) -> None:
    error = with_doubts(error, run.steps.filter(writes=True, state=Step.State.OPEN))
    unchanged.update(status=status, error=error, lease=None, due_at=None, question=None, ended_at=timezone.now())
    wakeups.run_settled(run)
