"""The stages in their order. `fast` stops at the first result; `balanced` and `accurate` review and retell it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from agent.errors import GaveUp
from agent.runs.assignment import Feedback, Solution
from agent.runs.trace import Trace, writes_made
from agent.solver.loop import CodeLoop
from agent.solver.stages import planning, reviewing
from agent.solver.stages.structured_replies import Asker


def solve_in_stages(asker: Asker, mode: str, show_plan: bool) -> Solution:
    analysis = planning.analyze(asker)
    # Any code needs an approved plan, so the model's word that there will be none does not skip that.
    notes = _prepare(asker, mode, show_plan) if analysis.needs_functions or show_plan else []
    loop = CodeLoop(asker.execution, asker.briefing, "code_agent", notes)
    solution = loop.run()
    if mode not in ("balanced", "accurate") or solution.answer:
        return solution
    solution = _reviewed(loop, solution, partial(reviewing.reflect, asker))
    if mode == "accurate" and not solution.answer:
        solution = _reviewed(loop, solution, partial(reviewing.check_result, asker, wanted=analysis.wanted))
    return replace(solution, answer=solution.answer or reviewing.compose_answer(asker, solution.trace))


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
    return [f"A possible plan:\n{planning.numbered(steps)}"] if steps else notes


def _reviewed(loop: CodeLoop, solution: Solution, review: Callable[[Trace], str]) -> Solution:
    """One more attempt if the review finds fault. Work that changed something is never redone on an opinion."""
    if not (problem := review(solution.trace)):
        return solution
    if writes_made(loop.attempt.calls):
        loop.execution.journal.note(f"A review doubts this result, but changes were made, so it stands: {problem}")
        return solution
    loop.tell("", solution.trace.blocks[-1].code, Feedback(f"A review found: {problem}\nCorrect the code."))
    try:
        return loop.run()
    except GaveUp:
        if writes_made(loop.attempt.calls):
            raise
        loop.execution.journal.note(f"A review doubts this result, and no better one was found: {problem}")
        return solution
