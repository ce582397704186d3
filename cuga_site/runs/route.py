"""The front door: decide how a task is done, and do it."""

from collections.abc import Sequence

from agent.models import Run
from agent.runs.assignment import Brief
from agent.runs.execution import Execution
from agent.runs.trace import Call
from agent.solver.solve import solve
from cuga_site.runs.earlier_turns import history_of, rests_on_data
from cuga_site.runs.precedents import examples_of_flows
from flows.recognition.choose import chosen_flows
from flows.replay.replay import Derailed, replay, replay_by_name
from flows.saving.as_functions import functions_for
from flows.saving.examples import works_on_data
from flows.saving.other_model import check_on_this_model
from flows.saving.repair import repair
from flows.saving.save import save
from memory.runs import advice_for, takes_note

UPKEEP = {"repair": repair, "check_model": check_on_this_model}  # by the key that a run's request has


def route(execution: Execution) -> None:
    run = execution.run
    if run.route == Run.Route.SAVE:
        return next((work for key, work in UPKEEP.items() if key in run.request), save)(execution)
    if "scope" in run.request and execution.calls.ledger.of_other_attempts:
        execution.calls.settle_other_attempts()
    if "use" in run.request:
        return replay_by_name(execution)
    if not (uses := chosen_flows(execution)):
        return _solve(execution)
    try:
        return replay(execution, uses)
    except Derailed as derailed:
        return _solve(execution, derailed.writes_done)


def _solve(execution: Execution, writes_done: Sequence[Call] = ()) -> None:
    run = execution.run
    run.route, run.flow, run.flow_version_id, run.arguments = Run.Route.AGENT, "", None, None
    execution.journal.leave_replay_queue()
    if takes_note(execution):
        return
    written = [*execution.calls.ledger.made_by_other_attempts, *writes_done]
    (history, previous), functions = history_of(execution), functions_for(execution)
    advice = advice_for(execution, [each.name for each in functions], examples_of_flows(run.owner, functions))
    brief = Brief(run.task, advice.guidelines, functions, history, previous, written, advice.examples)
    solution = solve(execution, brief)
    run.result, run.answer = solution.trace.result, solution.answer
    run.details |= {"used_tools": works_on_data(solution.trace)}
    run.details |= {"own_words": not rests_on_data(run), "in_words": bool(solution.answer) and run.result is None}
