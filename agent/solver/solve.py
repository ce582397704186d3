"""Solve a task with the model: in one code loop, or in stages around that loop.

A run that resumes comes through here again from the top, so whatever could differ then goes through the journal.
"""

from contextlib import suppress
from dataclasses import replace

from agent.config import config
from agent.llm import client
from agent.llm.endpoint import ModelError
from agent.runs.assignment import Brief, Solution
from agent.runs.execution import Execution
from agent.solver.loop import CodeLoop
from agent.solver.prompt import Briefing, fixed_prompt
from agent.solver.stages import planning
from agent.solver.stages.pipeline import solve_in_stages
from agent.solver.stages.structured_replies import Asker
from agent.solver.tool_shortlist import FIND_TOOLS, shortlist
from agent.tools.builtin.user import ASK_USER
from agent.tools.tool import Tool, Toolbox


def solve(execution: Execution, brief: Brief) -> Solution:
    toolbox = execution.toolbox
    if brief.precedent:  # a further example is solved with nobody to ask
        execution.toolbox = replace(toolbox, withheld=toolbox.withheld | {ASK_USER}, tools=_without_asking(toolbox))
    try:
        shown = shortlist(execution, brief)
        if brief.precedent and FIND_TOOLS not in execution.toolbox.tools:
            shown = list(toolbox.tools.values())  # the same list as ever, which the endpoint has cached
        return _solve(execution, Briefing(brief, shown, toolbox.outages, execution.run.moment.today))
    finally:
        execution.toolbox = toolbox


def _solve(execution: Execution, briefing: Briefing) -> Solution:
    advanced, brief, asker = config().advanced_features, briefing.brief, Asker(execution, briefing)
    if brief.precedent or (advanced.lite_mode and not advanced.api_planner_hitl):
        return CodeLoop(execution, briefing, "lite").run()
    if advanced.lite_mode:
        return CodeLoop(execution, briefing, "lite", planning.approved_plan(asker, (), tips="lite")).run()
    return solve_in_stages(asker, config().features.cuga_mode, advanced.api_planner_hitl)


def _without_asking(toolbox: Toolbox) -> dict[str, Tool]:
    return {name: tool for name, tool in toolbox.tools.items() if name != ASK_USER}


def warm_up(toolbox: Toolbox) -> None:
    """Have the model read the part of the prompt that all tasks share, so that the first task does not pay for it."""
    few = len(toolbox.tools) <= config().advanced_features.shortlisting_tool_threshold
    with suppress(ModelError):
        client.complete(fixed_prompt(list(toolbox.tools.values()) if few else []))
