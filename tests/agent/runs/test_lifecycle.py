import pytest

from agent.models import Run
from agent.runs import lifecycle

LEGAL = {
    "CLAIM": {"queued": "running"},
    "REQUEUE": {"queued": "queued", "running": "queued"},
    "ASK": {"running": "waiting"},
    "ANSWER": {"waiting": "queued"},
    "SUCCEED": {"running": "succeeded"},
    "FAIL": {"running": "failed"},
    "CANCEL": {"queued": "cancelled", "running": "cancelled", "waiting": "cancelled"},
}


@pytest.mark.parametrize("name", LEGAL)
def test_a_transition_moves_only_the_runs_that_it_is_legal_for(owner, name):
    Run.objects.bulk_create(Run(owner=owner, task=status, status=status) for status in Run.Status.values)
    lifecycle.move(Run.objects.all(), getattr(lifecycle, name), error="moved")
    moved = Run.objects.filter(error="moved")
    assert {run.task: run.status for run in moved} == LEGAL[name]
    assert all(bool(run.ended_at) == (run.status in Run.ENDED) != bool(run.due_at) for run in moved)
