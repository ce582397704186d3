"""Run the agent on a brief, with a real journal and without the router."""

from agent.background import Queue
from agent.execution import Execution
from agent.journal import Journal
from agent.leases import claim, lease_end
from agent.models import Run
from agent.solve import solve


def solved(user, brief):
    run = Run.objects.create(owner=user, task=brief.task, queue=Queue.AGENT, approve_writes=True, due_at=lease_end())
    with claim(str(run.pk), Queue.AGENT) as lease:
        return solve(Execution(Journal(lease)), brief)
