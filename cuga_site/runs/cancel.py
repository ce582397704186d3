"""Cancel a run."""

from agent.errors import Conflict
from agent.models import Run
from agent.runs import leases, lifecycle, wakeups


def cancel_run(run: Run, why: str = "You stopped the run.") -> None:
    if not lifecycle.move(Run.objects.filter(pk=run.pk), lifecycle.CANCEL, error=why):
        raise Conflict("The run has already ended.")
    leases.interrupt(run.pk)
    wakeups.run_settled(run)
