"""The stages in their order. `fast` stops at the first result; `balanced` and `accurate` review and retell it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from agent.llm.endpoint import uses_local_model
from agent.runs.assignment import Solution
from agent.runs.trace import Trace, writes_made
from agent.solver.loop import CodeLoop, GaveUp
from agent.solver.prompt import Briefing
from agent.solver.stages import planning, reviewing
from agent.solver.stages.structured_replies import Asker
from agent.words import stems


def solve_in_stages(asker: Asker, mode: str, show_plan: bool) -> Solution:
    analysis = planning.analyze(asker)
    # Any code needs an approved plan, so the model's word that there will be none does not skip that.
    notes = _prepare(asker, mode, show_plan) if analysis.needs_functions or show_plan else []
    loop = CodeLoop(asker.execution, asker.briefing, "code_agent", notes)
    solution = loop.run()
    if mode not in ("balanced", "accurate") or not solution.trace.blocks:
        return solution
    solution = _reviewed(loop, solution, partial(reviewing.reflect, asker))
    if mode == "accurate":
        solution = _reviewed(loop, solution, partial(reviewing.check_result, asker, wanted=analysis.wanted))
    return replace(solution, answer=reviewing.compose_answer(asker, solution.trace))


def _prepare(asker: Asker, mode: str, show_plan: bool) -> list[str]:
    notes = []
    if len(parts := planning.decompose(asker)) > 1:
        notes.append(f"The task has these parts:\n{planning.numbered(parts)}")
    if functions := planning.choose_functions(asker, notes):
        notes.append(f"Likely functions: {', '.join(functions)}")
    if mode == "accurate" and (thoughts := planning.reason(asker, notes)):
        notes.append(f"Thoughts: {thoughts}")
    if show_plan:
        return planning.approved_plan(asker, notes)
    steps = planning.plan(asker, notes)
    if uses_local_model() and _would_mislead(steps, asker.briefing):
        return []
    return [f"A possible plan:\n{planning.numbered(steps)}"] if steps else notes


def _would_mislead(steps: Sequence[str], briefing: Briefing) -> bool:
    """The local model follows its own plan against a hint, and even where it is stray code or about something else."""
    text = " ".join(steps)
    names_functions = any(tool.name in text for tool in briefing.tools)
    return bool(briefing.hints) or names_functions or not stems(text) & stems(briefing.brief.task)


def _reviewed(loop: CodeLoop, solution: Solution, review: Callable[[Trace], str]) -> Solution:
    """One more attempt if the review finds fault. Work that changed something is never redone on an opinion."""
    if not (problem := review(solution.trace)):
        return solution
    if writes_made(loop.calls):
        loop.execution.journal.note(f"A review doubts this result, but changes were made, so it stands: {problem}")
        return solution
    loop.send_back(f"A review found: {problem}")
    try:
        return loop.run()
    except GaveUp:
        if writes_made(loop.calls):
            raise
        return solution
