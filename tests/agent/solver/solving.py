"""Run the agent on a brief, with a real journal and without the router."""

from agent.background import Queue
from agent.models import Run
from agent.runs.execution import Execution
from agent.runs.journal import Journal
from agent.runs.leases import claim
from agent.runs.lifecycle import lease_end
from agent.solver.solve import solve


def solved(user, brief):
    run = Run.objects.create(owner=user, task=brief.task, queue=Queue.AGENT, approve_writes=True, due_at=lease_end())
    with claim(str(run.pk), Queue.AGENT) as lease:
        return solve(Execution(Journal(lease.run, lease)), brief)
