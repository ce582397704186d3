"""Solve a task with the model: in one code loop, or in stages around that loop.

A run that resumes comes through here again from the top, so whatever could differ then goes through the journal.
"""

from contextlib import suppress

from agent import llm
from agent.brief import PREVIOUS, STAGES, Brief, Function, Solution, Turn
from agent.briefing import Briefing, fixed_prompt
from agent.config import config
from agent.execution import Execution
from agent.loop import CodeLoop
from agent.shortlist import shortlist
from agent.tools.tool import Toolbox

__all__ = ["PREVIOUS", "STAGES", "Brief", "Function", "Solution", "Turn", "solve", "warm_up"]


def solve(execution: Execution, brief: Brief) -> Solution:
    briefing = Briefing(brief, shortlist(execution, brief), execution.toolbox.outages, execution.run.moment.today)
    return CodeLoop(execution, briefing, "lite").run()


def warm_up(toolbox: Toolbox) -> None:
    """Have the model read the part of the prompt that all tasks share, so that the first task does not pay for it."""
    few = len(toolbox.tools) <= config().advanced_features.shortlisting_tool_threshold
    with suppress(llm.ModelError):
        llm.complete(fixed_prompt(list(toolbox.tools.values()) if few else []))
