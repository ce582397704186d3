"""The front door: decide how a task is done, and do it."""

from agent.execution import Execution
from agent.solve import Brief, solve


def route(execution: Execution) -> None:
    run = execution.run
    execution.journal.leave_replay_queue()
    solution = solve(execution, Brief(run.task))
    run.result, run.answer = solution.trace.result, solution.answer
