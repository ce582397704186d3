"""Cancel a run."""

from django.utils import timezone

from agent.errors import Conflict
from agent.models import Run
from agent.runs import leases, wakeups


def cancel_run(run: Run, why: str = "You stopped the run.") -> None:
    ending = {"lease": None, "due_at": None, "question": None, "ended_at": timezone.now()}
    open_run = Run.objects.filter(pk=run.pk).exclude(status__in=Run.ENDED)
    if not open_run.update(status=Run.Status.CANCELLED, error=why, **ending):
        raise Conflict("The run has already ended.")
    leases.interrupt(run.pk)
    wakeups.run_settled(run)
