"""Sweep up the runs that were dropped."""

from collections.abc import Collection

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from agent.background import Queue, chore, served_until
from agent.models import Run
from agent.runs import lifecycle, wakeups
from agent.runs.ledger import with_unknown_writes
from cuga_site.runs.worker import dispatch

MAX_RECOVERIES = 10
EXPIRED = "The question expired unanswered (limits.question_hours). Send the task again."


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
            _give_up(run, unchanged, lifecycle.CANCEL, EXPIRED)
        elif run.status == Run.Status.RUNNING and run.recoveries >= MAX_RECOVERIES:
            error = f"The run's worker was lost {MAX_RECOVERIES + 1} times. See the server log, then send it again."
            _give_up(run, unchanged, lifecycle.FAIL, error)
        else:
            recoveries = F("recoveries") + int(run.status == Run.Status.RUNNING)
            if lifecycle.move(unchanged, lifecycle.REQUEUE, recoveries=recoveries):
                dispatch(run)


def _give_up(run: Run, unchanged: QuerySet[Run], transition: lifecycle.Transition, error: str) -> None:
    lifecycle.move(unchanged, transition, error=with_unknown_writes(error, run))
    wakeups.run_settled(run)
