"""Have the agent solve an example without making its writes."""

import ast
from dataclasses import replace

from agent.errors import RunError
from agent.runs.assignment import Brief
from agent.runs.execution import Execution
from agent.solver.solve import solve
from agent.values import shorten
from flows.programs.syntax import free_names
from flows.saving.as_functions import as_function, library_for, writers
from flows.saving.examples import Evidence, refuse_verdicts


def solve_dry(execution: Execution, task: str, precedent: Evidence | None) -> Evidence:
    """On today's data, following the program of a like task."""
    dry = Execution(execution.journal, dry=True, samples=(precedent and precedent.calls) or ())
    return _solved(dry, _brief(execution, task, precedent))


def solve_again(execution: Execution, task: str, earlier: Evidence, instruction: str) -> Evidence:
    """At the time of an earlier solution and on its replies, since its writes may have changed the data."""
    dry = Execution(execution.journal, dry=True, samples=earlier.calls or ())
    dry.go_back(earlier.moment, earlier.calls or ())
    return _solved(dry, replace(_brief(execution, task, earlier), instruction=instruction))


def _brief(execution: Execution, task: str, precedent: Evidence | None) -> Brief:
    library = library_for(execution.run.owner, free_names(ast.parse(precedent.program)) if precedent else ())
    functions = [as_function(flow.version) for flow in library.flows]
    return Brief(task, functions=functions, precedent=precedent.as_precedent if precedent else None)


def _solved(dry: Execution, brief: Brief) -> Evidence:
    task = shorten(brief.task, 120)
    dry.journal.note(f'Solving "{task}" in a dry run')
    try:
        trace = solve(dry, brief).trace
        evidence = Evidence.of_trace(trace, writers(dry.run.owner, dry.toolbox))
        refuse_verdicts(trace, evidence, dry.toolbox)
    except RunError as error:
        raise RunError(f'The example "{task}" was not solved, so nothing was saved. {error}') from error
    return evidence
