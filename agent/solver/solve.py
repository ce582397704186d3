"""Solve a task with the model: in one code loop, or in stages around that loop.

A run that resumes comes through here again from the top, so whatever could differ then goes through the journal.
"""

from contextlib import suppress
from dataclasses import replace

from agent.assist.small_model import assisted
from agent.config import config
from agent.llm.client import Prompt, complete
from agent.llm.endpoint import ModelError, find_endpoint
from agent.llm.local import prefix_cache
from agent.models.runs import current_moment
from agent.runs.assignment import Brief, Solution
from agent.runs.execution import Execution
from agent.solver.loop import CodeLoop
from agent.solver.prompt import Briefing
from agent.solver.shortlist.choice import shortlist
from agent.solver.stages import planning
from agent.solver.stages.pipeline import solve_in_stages
from agent.solver.stages.structured_replies import Asker
from agent.tools.builtin.user import ASK_USER
from agent.tools.tool import Toolbox


def solve(execution: Execution, brief: Brief) -> Solution:
    toolbox = execution.toolbox
    try:
        shown = shortlist(execution, brief)
        if brief.precedent:  # a further example is solved with nobody to ask
            tools = {name: tool for name, tool in execution.toolbox.tools.items() if name != ASK_USER}
            execution.toolbox = replace(toolbox, tools=tools, withheld=toolbox.withheld | {ASK_USER})
        return _solve(execution, Briefing(assisted(brief, shown, toolbox), shown, toolbox, execution.moment))
    finally:
        execution.toolbox = toolbox


def _solve(execution: Execution, briefing: Briefing) -> Solution:
    advanced, brief, asker = config().advanced_features, briefing.brief, Asker(execution, briefing)
    if brief.precedent or (advanced.lite_mode and not advanced.api_planner_hitl):
        return CodeLoop(execution, briefing, "lite").run()
    if advanced.lite_mode:
        return CodeLoop(execution, briefing, "lite", planning.approved_plan(asker, (), tips="lite")).run()
    return solve_in_stages(asker, config().features.cuga_mode, advanced.api_planner_hitl)


def warm_up(toolbox: Toolbox) -> None:
    """Have the model read the part of the prompt that all tasks share, so that the first task does not pay for it."""
    few = len(toolbox.tools) <= config().advanced_features.shortlisting_tool_threshold
    tools = list(toolbox.tools.values()) if few else []
    with suppress(ModelError):
        briefing = Briefing(assisted(Brief(""), tools, toolbox), tools, toolbox, current_moment())
        complete(Prompt(briefing.prefix(), max_tokens=1))
        if (endpoint := find_endpoint(lambda: None)).local:
            prefix_cache.save(endpoint.base_url, endpoint.api_key)
