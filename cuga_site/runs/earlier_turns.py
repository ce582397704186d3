"""What came before a run in its conversation."""

from collections import defaultdict

from django.db.models import Q

from agent.models import Run, Step
from agent.runs.approval import LEFT_OUT
from agent.runs.assignment import Turn
from agent.runs.earlier_runs import MOST_TURNS, earlier_runs, last_with_result
from agent.runs.execution import Execution
from agent.runs.trace import AGENT, Call, listed
from agent.solver.shortlist.choice import FIND_TOOLS
from agent.values import Json


def history_of(execution: Execution) -> tuple[list[Turn], Json]:
    """The earlier tasks, oldest first, and the last result that any of them had."""
    run = execution.run
    if not run.conversation_id:
        return [], None
    ended = earlier_runs(run)
    ids = execution.journal.decide("history", lambda: list(ended.values_list("pk", flat=True)[:MOST_TURNS]))
    turns, programs = Run.objects.filter(pk__in=ids), defaultdict(list)
    blocks = Step.objects.filter(run__in=ids, kind=Step.Kind.CODE, name=AGENT, state=Step.State.DONE)
    for run_id, code in blocks.values_list("run", "input"):
        programs[run_id].append(str(code))
    history = [
        Turn(turn.task, _outcome(turn), "\n".join(programs[turn.pk]))
        for turn in turns.reverse().only("task", "answer", "error", "details")
    ]
    return history, (last := last_with_result(turns)) and last.result


def _outcome(run: Run) -> str:
    said = f"The task was not done. {run.error}" if run.error else run.answer
    left_out = listed([Call(**call) for call in run.details.get(LEFT_OUT, ())])
    return "\n".join([said, "The user left these out, so they were not made:", *left_out]) if left_out else said


def rests_on_data(run: Run) -> bool:
    """Whether a tool was called for the run, or earlier in its conversation."""
    runs = Q(run__conversation=run.conversation_id, run__created_at__lte=run.created_at)
    calls = Step.objects.filter(runs if run.conversation_id else Q(run=run), kind=Step.Kind.CALL)
    return calls.exclude(name=FIND_TOOLS).exists()
